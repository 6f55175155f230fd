import { randomBytes } from 'node:crypto';
import { forPostgres } from '../schema/dialects.js';
import { lock, sql } from '../sql.js';
import { StoreError } from '../store-error.js';
import type { ColumnType } from './arrays.js';
import type { Connection } from './connection.js';

export interface Layout {
  secret: string;
  /** By `table.column`. */
  types: Map<string, ColumnType>;
}

/** Brings the schema `millrace` up to date, in one transaction. Of nodes that start together, one does the work. */
export async function migrate(connection: Connection, steps: readonly string[]): Promise<Layout> {
  await connection.script('BEGIN');
  await connection.ask(lock('migrations'));
  const [server] = await connection.ask<{ version: number; encoding: string; schema: boolean }>(sql`
    SELECT current_setting('server_version_num')::int AS version, current_setting('server_encoding') AS encoding,
      EXISTS (SELECT FROM pg_namespace WHERE nspname = 'millrace') AS schema`);
  if (!server || server.version < 140_000) throw new StoreError('Millrace needs PostgreSQL 14 or later');
  if (server.encoding !== 'UTF8') throw new StoreError(`its encoding is ${server.encoding}, and must be UTF8`);
  if (!server.schema) await connection.script('CREATE SCHEMA millrace');

  const version = await versionOf(connection);
  if (version > steps.length) {
    throw new StoreError(
      `it was written by a newer Millrace (schema ${version}; this one reads up to ${steps.length}); upgrade Millrace`,
    );
  }
  for (const step of steps.slice(version)) await connection.script(forPostgres(step));
  if (version === 0) {
    await connection.ask(sql`INSERT INTO meta VALUES ('secret', ${randomBytes(32).toString('hex')}), ('schema', '')`);
  }
  if (version < steps.length)
    await connection.ask(sql`UPDATE meta SET value = ${`${steps.length}`} WHERE key = 'schema'`);

  const [secret] = await connection.ask<{ value: string }>(sql`SELECT value FROM meta WHERE key = 'secret'`);
  const columns = await connection.ask<{ name: string; type: ColumnType }>(sql`
    SELECT table_name || '.' || column_name AS name, udt_name AS type
    FROM information_schema.columns WHERE table_schema = 'millrace'`);
  await connection.script('COMMIT');
  return { secret: secret?.value as string, types: new Map(columns.map(({ name, type }) => [name, type])) };
}

async function versionOf(connection: Connection): Promise<number> {
  const tables = await connection.ask<{ name: string }>(
    sql`SELECT tablename AS name FROM pg_tables WHERE schemaname = 'millrace'`,
  );
  if (tables.length === 0) return 0;
  const ours = ['meta', 'journal'].every((table) => tables.some(({ name }) => name === table));
  const [row] = ours ? await connection.ask<{ value: string }>(sql`SELECT value FROM meta WHERE key = 'schema'`) : [];
  if (!row) throw new StoreError('its schema "millrace" holds tables that are not Millrace\'s');
  return Number(row.value);
}
