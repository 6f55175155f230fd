import type { Database } from './database.js';
import type { BucketSettings } from './s3-blobs.js';
import { openSqlite, readSqlite } from './sqlite/database.js';
import type { LockOptions } from './sqlite/lock.js';
import { StoreError } from './store-error.js';

export const defaultDataFolder = '.millrace';
export const defaultLeaseMs = 10_000;

export interface StoreSettings {
  /** The data folder. */
  data: string;
  /** A PostgreSQL URL, in place of the data folder's own database. */
  db?: string | undefined;
  /** Where blobs go, in place of the data folder or the database. */
  bucket?: BucketSettings | undefined;
  /** How long a node may be silent before the others take its jobs. */
  leaseMs?: number | undefined;
  /** On PostgreSQL, work beside whoever else is there, as a server does. Runs take turns. */
  beside?: boolean | undefined;
  /** Only look at the data folder, whoever has it. */
  readOnly?: boolean | undefined;
  /** The database has stopped answering, or is back. */
  onNotice?: ((message: string) => void) | undefined;
}

export async function openStore(settings: StoreSettings, lock: LockOptions): Promise<Database> {
  const database = await openDatabase(settings, lock);
  if (!settings.bucket) return database;
  try {
    database.blobsOf = await (await import('./s3-blobs.js')).openBucket(settings.bucket, database, settings.onNotice);
    return database;
  } catch (error) {
    await database.close();
    throw error;
  }
}

async function openDatabase(settings: StoreSettings, lock: LockOptions): Promise<Database> {
  const { data, db: url, leaseMs = defaultLeaseMs, beside, onNotice } = settings;
  if (settings.readOnly) return readSqlite(data);
  if (url === undefined) return openSqlite(data, lock);
  const parsed = URL.parse(url);
  // A password with a bare "/", "?" or "#" in it would be read, and shown, as something else.
  if (
    !/^postgres(?:ql)?:$/.test(parsed?.protocol ?? '') ||
    `${parsed?.pathname}${parsed?.search}${parsed?.hash}`.includes('@')
  ) {
    throw new StoreError(
      '--db takes a URL such as postgres://user:password@host:5432/database, with special characters percent-encoded',
    );
  }
  const { openPostgres } = await import('./postgres/database.js');
  return openPostgres({ url, data, leaseMs, onNotice, described: describeStore(settings) }, beside ? undefined : lock);
}

/** For messages, so with no user, password or parameter. */
export function describeStore({ data, db }: StoreSettings): string {
  const url = db === undefined ? null : URL.parse(db);
  return url ? `the database ${url.host}${url.pathname}` : data;
}
