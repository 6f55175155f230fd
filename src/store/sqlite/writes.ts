import type Database from 'better-sqlite3';
import { type WriteName, type Writes, writeColumns } from '../writes.js';

const row = (name: WriteName) => `(${writeColumns[name].map(() => '?').join()})`;
const insert = (how: string, table: string, name: WriteName) =>
  `INSERT OR ${how} INTO ${table} (${writeColumns[name].join()}) VALUES ${row(name)}`;
const equalities = (columns: readonly string[], separator: string) =>
  columns.map((each) => `${each} = ?`).join(separator);
const remove = (table: string, name: WriteName) =>
  `DELETE FROM ${table} WHERE ${equalities(writeColumns[name], ' AND ')}`;

const statements: Record<WriteName, string> = {
  newJobs: insert('ROLLBACK', 'jobs', 'newJobs'),
  standings: `UPDATE OR ROLLBACK jobs SET ${equalities(writeColumns.standings.slice(0, -1), ', ')} WHERE id = ?`,
  entries: insert('ROLLBACK', 'journal', 'entries'),
  counts: `${insert('ABORT', 'counts', 'counts')} ON CONFLICT DO UPDATE SET jobs = jobs + excluded.jobs`,
  unmarked: remove('marks', 'unmarked'),
  marked: insert('IGNORE', 'marks', 'marked'),
  withdrawn: remove('offers', 'withdrawn'),
  offered: insert('REPLACE', 'offers', 'offered'),
  parts: insert('IGNORE', 'parts', 'parts'),
  uses: insert('IGNORE', 'uses', 'uses'),
  cached: insert('REPLACE', 'cache', 'cached'),
  sparesUsed: remove('spares', 'sparesUsed'),
  usageExpired: 'DELETE FROM usage WHERE expires_at < ?',
  usage: insert('ROLLBACK', 'usage', 'usage'),
  outbox: insert('ROLLBACK', 'outbox', 'outbox'),
};

/** With OR ROLLBACK, SQLite need not journal such a statement to be able to undo half of it. */
const rowsPerInsert = 16;

/** Gives the way to run a commit's statements within a transaction. Each is prepared when it is first needed. */
export function prepareWrites(database: Database.Database): (writes: Writes) => void {
  const prepared = (Object.keys(writeColumns) as WriteName[]).map((name) => ({
    name,
    width: writeColumns[name].length,
    wide: statements[name].startsWith('INSERT OR ROLLBACK'),
    one: undefined as Database.Statement | undefined,
    many: undefined as Database.Statement | undefined,
  }));
  return (writes) => {
    for (const each of prepared) {
      const { name, width, wide } = each;
      const parameters = writes[name];
      let at = 0;
      for (const step = width * rowsPerInsert; wide && at + step <= parameters.length; at += step) {
        each.many ??= database.prepare(statements[name] + `,${row(name)}`.repeat(rowsPerInsert - 1));
        each.many.run(...parameters.slice(at, at + step));
      }
      for (; at < parameters.length; at += width) {
        each.one ??= database.prepare(statements[name]);
        each.one.run(...parameters.slice(at, at + width));
      }
    }
  };
}
