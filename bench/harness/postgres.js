import { randomUUID } from 'node:crypto';
import pg from 'pg';
import { startServer, stopAtExit, stopServer } from '../../scripts/services/servers.js';
import { cpuSecondsOf } from './usage.js';

/** Lends `use` a PostgreSQL server of its own, so that all it spends is the scenario's. */
export async function withPostgres(use) {
  const server = await startServer('postgres', { onSpawn: stopAtExit });
  const client = new pg.Client(server.url);
  const one = async (text, values) => Number((await client.query({ text, values, rowMode: 'array' })).rows[0][0]);
  try {
    await client.connect();
    return await use({
      async createDatabase() {
        const name = `bench_${randomUUID().replaceAll('-', '')}`;
        await client.query(`CREATE DATABASE ${name}`);
        return {
          url: new URL(name, server.url).href,
          bytes: () => one('SELECT pg_database_size($1)', [name]),
          drop: () => client.query(`DROP DATABASE ${name} WITH (FORCE)`),
        };
      },
      walBytes: () => one("SELECT pg_current_wal_lsn() - '0/0'"),
      cpuSeconds: () => cpuSecondsOf(server.pid),
    });
  } finally {
    await client.end();
    await stopServer(server);
  }
}
