import { Query, type Steps, sql } from '../sql.js';
import { type Connection, Lost, type Statement, statementOf } from './connection.js';
import type { Link } from './link.js';

/** A query, whose rows are awaited, or statements that give none and so can travel with the next. */
export type Step = Query | Statement[];

const begin: Statement = { text: 'BEGIN', values: [] };
const commit: Statement = { text: 'COMMIT', values: [] };
const hurry: Statement = { text: 'SET LOCAL synchronous_commit = off', values: [] };
/** A transaction that wrote nothing needs none, as it can as well be run again. */
const receipt = `INSERT INTO receipts (connection, serial) SELECT $1, $2 WHERE pg_current_xact_id_if_assigned() IS NOT NULL
  ON CONFLICT (connection) DO UPDATE SET serial = excluded.serial, at = now()`;

/** Commits exactly once, however often the connection is lost on the way. With `once` it fails in place of that. */
export function transact<Result>(
  link: Link,
  steps: () => Steps<Result, Step>,
  { hasty = false, once = false } = {},
): Promise<Result> {
  /** COMMIT was sent, and no answer came. */
  let doubt: { connection: string; serial: number; result: Result } | undefined;

  async function attempt(connection: Connection): Promise<Result> {
    if (doubt && (await seal(connection, doubt.connection)) >= doubt.serial) return doubt.result;
    doubt = undefined;
    const unsent = hasty ? [begin, hurry] : [begin];
    const flush = async (...more: Statement[]) => {
      const statements = [...unsent.splice(0), ...more];
      const sent = connection.together(() => statements.map((statement) => connection.send(statement)));
      return (await Promise.all(sent)).at(-1) as unknown[];
    };
    try {
      const running = steps();
      let step = running.next([]);
      while (!step.done) {
        const { value } = step;
        if (!(value instanceof Query)) unsent.push(...value);
        step = running.next(value instanceof Query ? await flush(statementOf(value)) : []);
      }
      doubt = { connection: connection.id, serial: ++connection.serial, result: step.value };
      await flush({ text: receipt, values: [connection.id, connection.serial] }, commit);
      return step.value;
    } catch (error) {
      if (error instanceof Lost) throw error;
      // An error that ends the session may follow a commit, so the doubt stays unless the session lives on.
      await connection.script('ROLLBACK');
      doubt = undefined;
      throw error;
    }
  }

  return once ? link.use(attempt) : link.insist(() => link.use(attempt));
}

/**
 * Gives the last transaction that a lost connection committed. One that is still committing is waited for, and one
 * that is still on its way will fail. Transaction ids would not do: a crash of the server can give them out again.
 */
async function seal(connection: Connection, lost: string): Promise<number> {
  const [row] = await connection.ask<{ serial: number }>(sql`
    INSERT INTO receipts (connection, serial, sealed) VALUES (${lost}, 0, 0)
    ON CONFLICT (connection) DO UPDATE SET sealed = receipts.serial, at = now() RETURNING serial`);
  return row?.serial as number;
}
