import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import pg from 'pg';
import { startServer, stopAtExit, stopServer } from '../../scripts/services/servers.js';

const ticksPerSecond = 100;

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

/** Of a process and its children, living or ended. Linux only. */
function cpuSecondsOf(pid) {
  const read = (path) => {
    try {
      return readFileSync(path, 'utf8');
    } catch {
      // It has just ended, and is counted with its parent.
      return '';
    }
  };
  const children = read(`/proc/${pid}/task/${pid}/children`).split(' ').filter(Boolean);
  const ticks = [...children, pid].flatMap(
    (each) => read(`/proc/${each}/stat`).split(') ')[1]?.split(' ').slice(11, 15) ?? [],
  );
  return ticks.reduce((sum, each) => sum + Number(each), 0) / ticksPerSecond;
}
