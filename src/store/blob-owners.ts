import type { Blobs } from './blobs.js';
import type { Database } from './database.js';
import { Records } from './records.js';

// A sweep finds most tenants by their pipelines. One that has none can still be given blobs.

const ownersIn = (database: Database) => new Records<true>(database, 'blobOwner');

/** For putting a blob outside any job. */
export async function blobsToFill(database: Database, tenant: string): Promise<Blobs> {
  const owners = ownersIn(database);
  if (!(await owners.get(tenant, ''))) await owners.add(tenant, '', true);
  return database.blobsOf(tenant);
}

export async function blobOwners(database: Database): Promise<string[]> {
  return (await ownersIn(database).list()).map(({ tenant }) => tenant);
}
