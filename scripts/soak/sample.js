// What is measured. Each name ends in its unit, which says how much it may grow.
import { existsSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import Database from 'better-sqlite3';

const megabytes = (bytes) => Number(bytes) / 1e6;

/** Asks the probe within the first node, which no fault ends. */
export async function readProcess(world) {
  const { process: node } = world.nodes[0].child;
  const file = join(world.folder, `probe-${node.pid}.json`);
  node.kill('SIGUSR2');
  await world.until('the first node to answer its probe', () => existsSync(file));
  const { heapUsed, external, rss, descriptors, timers, cpuSeconds } = JSON.parse(readFileSync(file, 'utf8'));
  rmSync(file);
  const measures = {
    'heap, MB': megabytes(heapUsed),
    'buffers, MB': megabytes(external),
    'resident memory, MB': megabytes(rss),
    'files and sockets, handles': descriptors,
    'timers, handles': timers,
  };
  return { measures, cpuSeconds };
}

export const readStore = (world) => (world.servers.postgres ? readPostgres(world) : readSqlite(world));

const rowsOf = (counts) => Object.fromEntries(counts.map(([table, count]) => [`${table}, rows`, Number(count)]));

function readSqlite({ folder }) {
  const data = join(folder, '.millrace');
  const sizeOf = (...path) => statSync(join(data, ...path), { throwIfNoEntry: false })?.size ?? 0;
  const database = new Database(join(data, 'millrace.db'), { readonly: true });
  try {
    const column = (text) => database.prepare(text).pluck().all();
    const tables = column("SELECT name FROM pragma_table_list WHERE type = 'table' AND name NOT LIKE 'sqlite%'");
    const [bytes] = column('SELECT page_count * page_size FROM pragma_page_count, pragma_page_size');
    const [statistics] = column("SELECT sum(pgsize) FROM dbstat WHERE name = 'activity'");
    const blobs = readdirSync(join(data, 'blobs'), { recursive: true, withFileTypes: true }).filter((each) =>
      each.isFile(),
    );
    return {
      'database, MB': megabytes(bytes - statistics),
      'statistics, MB': megabytes(statistics),
      'write-ahead log, MB': megabytes(sizeOf('millrace.db-wal')),
      ...rowsOf([
        ['blobs', blobs.length],
        ...tables.map((table) => [table, column(`SELECT count(*) FROM ${table}`)[0]]),
      ]),
    };
  } finally {
    database.close();
  }
}

async function readPostgres(world) {
  const tables = await world.query(`SELECT relname AS name, pg_total_relation_size(oid) AS bytes FROM pg_class
    WHERE relkind = 'r' AND relnamespace = 'millrace'::regnamespace`);
  const bytesOf = (some) => some.reduce((sum, { bytes }) => sum + Number(bytes), 0);
  const counts = await world.query(
    tables.map(({ name }) => `SELECT '${name}' AS name, count(*) FROM ${name}`).join(' UNION ALL '),
  );
  const [{ count }] = await world.query("SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'client backend'");
  return {
    'database, MB': megabytes(bytesOf(tables.filter(({ name }) => name !== 'activity'))),
    'statistics, MB': megabytes(bytesOf(tables.filter(({ name }) => name === 'activity'))),
    'database connections, handles': Number(count),
    ...rowsOf(counts.map(({ name, count }) => [name, count])),
  };
}
