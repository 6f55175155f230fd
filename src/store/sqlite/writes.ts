import { open } from 'node:fs/promises';
import type Database from 'better-sqlite3';

export const writeQueries = {
  newJobs: 'INSERT OR ROLLBACK INTO jobs VALUES (?, ?, ?, ?, ?, ?, ?)',
  statuses: 'UPDATE jobs SET status = ? WHERE id = ?',
  entries: 'INSERT OR ROLLBACK INTO journal VALUES (?, ?, ?, ?, ?)',
  parts: 'INSERT OR IGNORE INTO parts VALUES (?, ?)',
  cached: 'INSERT OR REPLACE INTO cache VALUES (?, ?, ?, ?, ?)',
  sparesUsed: 'DELETE FROM spares WHERE id = ?',
  usageExpired: 'DELETE FROM usage WHERE expires_at < ?',
  usage: 'INSERT INTO usage VALUES (?, ?, ?, ?)',
} as const;

/** With OR ROLLBACK, SQLite need not journal such a statement to be able to undo half of it. */
const rowsPerInsert = 16;

type Name = keyof typeof writeQueries;

/** A commit as each statement's parameters, row after row. */
export type Writes = Record<Name, (string | number | null | undefined)[]>;

export function noWrites(): Writes {
  return { newJobs: [], statuses: [], entries: [], parts: [], cached: [], sparesUsed: [], usageExpired: [], usage: [] };
}

export interface Writer {
  /** On disk when it resolves. */
  write(writes: Writes): Promise<void>;
  close(): Promise<void>;
}

/**
 * In WAL mode, all that FULL adds to NORMAL is a sync of the log after each commit. The engine's commits make that
 * same sync themselves, off the main thread, so that calls go on while the disk works.
 */
export async function openWriter(database: Database.Database): Promise<Writer> {
  const commit = prepareCommit(database);
  const log = await open(`${database.name}-wal`, 'r+');
  return {
    async write(writes) {
      database.exec('PRAGMA synchronous = NORMAL');
      try {
        commit(writes);
      } finally {
        database.exec('PRAGMA synchronous = FULL');
      }
      await log.datasync();
    },
    close: () => log.close(),
  };
}

function prepareCommit(database: Database.Database): (writes: Writes) => void {
  const statements = Object.entries(writeQueries).map(([name, sql]) => ({
    name: name as Name,
    width: sql.split('?').length - 1,
    one: database.prepare(sql),
    many:
      sql.includes('OR ROLLBACK') &&
      database.prepare(sql.replace(/\(.*\)/, (row) => Array(rowsPerInsert).fill(row).join())),
  }));
  return database.transaction((writes: Writes) => {
    for (const { name, width, one, many } of statements) {
      const parameters = writes[name];
      for (let at = 0; at < parameters.length; ) {
        const statement = many && at + width * rowsPerInsert <= parameters.length ? many : one;
        const end = at + width * (statement === many ? rowsPerInsert : 1);
        statement.run(...parameters.slice(at, end));
        at = end;
      }
    }
  });
}
