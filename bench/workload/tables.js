// Reaches into a store, to fill it far faster than Millrace would.
import { join } from 'node:path';
import Database from 'better-sqlite3';
import pg from 'pg';

function openSqlite(folder) {
  const database = new Database(join(folder, 'data', 'millrace.db'));
  return {
    either: (sqlite) => sqlite,
    run: (text) => database.exec(text),
    rows: (text) => database.prepare(text).raw().all(),
    close: () => database.close(),
  };
}

async function openPostgres(url) {
  const client = new pg.Client(url);
  await client.connect();
  await client.query('SET search_path = millrace');
  return {
    either: (_sqlite, postgres) => postgres,
    run: (text) => client.query(text),
    rows: async (text) => (await client.query({ text, rowMode: 'array' })).rows,
    // As autovacuum would have by the time that a real store was this large.
    close: () => client.query('VACUUM ANALYZE').finally(() => client.end()),
  };
}

/** Lends `use` the tables of the PostgreSQL database `db`, or else of the data folder in `folder`. */
export async function withTables(folder, db, use) {
  const { either, run, rows, close } = db ? await openPostgres(db) : openSqlite(folder);

  /**
   * Adds each row of `source`, whose columns are the table's, once for each `copy` from 1 to below `times`.
   * `changes` has SQL for the columns that differ. A row's copies stand together, or with `inRounds` a copy's rows.
   */
  async function multiply(table, times, changes, { source = table, inRounds = false } = {}) {
    await run(either('PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF', "SET maintenance_work_mem = '512MB'"));
    await run(`CREATE TEMP TABLE originals AS SELECT * FROM ${source}`);
    const columns = await rows(
      either(
        "SELECT name FROM pragma_table_info('originals')",
        "SELECT attname FROM pg_attribute WHERE attrelid = 'originals'::regclass AND attnum > 0",
      ),
    );
    const indexes = await rows(
      either(
        `SELECT name, sql FROM sqlite_schema WHERE type = 'index' AND tbl_name = '${table}' AND sql IS NOT NULL`,
        `SELECT indexname, indexdef FROM pg_indexes
          WHERE tablename = '${table}' AND indexname NOT IN (SELECT conname FROM pg_constraint)`,
      ),
    );
    for (const [name] of indexes) await run(`DROP INDEX ${name}`);
    const values = columns.map(([name]) => changes[name] ?? name);
    const copies = [...Array(times).keys()].slice(1);
    for (const some of inRounds ? copies.map((copy) => [copy]) : [copies]) {
      const copied = either(
        `originals CROSS JOIN (SELECT value AS copy FROM json_each('[${some}]'))`,
        `(SELECT *, unnest('{${some}}'::int[]) AS copy FROM originals) AS copied`,
      );
      await run(`INSERT INTO ${table} (${columns}) SELECT ${values} FROM ${copied}`);
    }
    for (const [, definition] of indexes) await run(definition);
    await run('DROP TABLE originals');
  }

  try {
    return await use({ either, run, multiply, value: async (text) => Number((await rows(text))[0][0]) });
  } finally {
    await close();
  }
}
