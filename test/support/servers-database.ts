import { randomUUID } from 'node:crypto';
import pg from 'pg';
import { onTestFinished } from 'vitest';

async function administer(serverUrl, statement) {
  const client = new pg.Client(serverUrl);
  await client.connect();
  await client.query(statement).finally(() => client.end());
}

/** An empty PostgreSQL database, and the way to drop it. For a whole suite; a single test has `freshDatabase`. */
export async function createDatabase(serverUrl) {
  const name = `test_${randomUUID().replaceAll('-', '')}`;
  await administer(serverUrl, `CREATE DATABASE ${name}`);
  const url = new URL(serverUrl);
  url.pathname = name;
  return { url: url.href, drop: () => administer(serverUrl, `DROP DATABASE ${name} WITH (FORCE)`) };
}

/** The URL of an empty PostgreSQL database that lasts until the running test ends. */
export async function freshDatabase(serverUrl) {
  const { url, drop } = await createDatabase(serverUrl);
  onTestFinished(drop);
  return url;
}
