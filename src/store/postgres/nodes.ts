import { hostname } from 'node:os';
import { releaseJobsOf } from '../roster.js';
import { lock, type Query, rows, type Steps, sql } from '../sql.js';

const after = (ms: number) => sql`now() + ${ms} * interval '1 millisecond'`;

/** Gives a new node's number. @param leaseMs None for a run, which holds a lock in its place. */
export function* enrol(name: string, purpose: string, leaseMs?: number): Steps<number> {
  const holder = `process ${process.pid} on ${hostname()} (${purpose}, since ${new Date().toISOString()})`;
  const [row] = yield* rows<{ id: number }>(sql`
    INSERT INTO nodes (name, holder, expires_at) VALUES (${name}, ${holder}, ${leaseMs ? after(leaseMs) : sql`NULL`})
    RETURNING id`);
  return row?.id as number;
}

export interface Renewal {
  /** It has been in touch for long enough that any other node that lives has had time to renew too. */
  steady: boolean;
  nodes: number[];
  /** Some lease has run out. */
  overdue: boolean;
}

/** Gives a `Renewal`, or no row to a node that was given up. */
export function renewal(node: number, leaseMs: number): Query {
  const lately = after(-leaseMs / 2);
  return sql`
    UPDATE nodes SET renewed_at = now(), expires_at = ${after(leaseMs)},
      steady_since = CASE WHEN renewed_at < ${lately} THEN now() ELSE steady_since END
    WHERE id = ${node}
    RETURNING steady_since <= ${lately} AS steady, EXISTS (SELECT FROM nodes WHERE expires_at < now()) AS overdue,
      ARRAY(SELECT id::int FROM nodes WHERE expires_at IS NOT NULL) AS nodes`;
}

/** A node that froze while it was being sent rows is in no state that a timeout ends. */
export const cutOffOverdue = sql`
  SELECT pg_terminate_backend(pid) FROM pg_stat_activity JOIN nodes ON name = application_name
  WHERE expires_at < now() AND xact_start IS NOT NULL AND usename = current_user`;

export const overdueNodes = sql`id IN (SELECT id FROM nodes WHERE expires_at < now() FOR UPDATE SKIP LOCKED)`;

/** Gives up some nodes, and makes their jobs due. Gives whether there were any. */
export function* dismiss(which: Query): Steps<boolean> {
  const gone = yield* rows<{ id: number }>(sql`DELETE FROM nodes WHERE ${which} RETURNING id`);
  if (gone.length === 0) return false;
  const ids = sql`SELECT unnest(${gone.map(({ id }) => id)}::bigint[])`;
  yield releaseJobsOf(ids);
  yield sql`UPDATE batches SET status = 'interrupted' WHERE status = 'receiving' AND receiver IN (${ids})`;
  // Their counts pass to node 0, or every start would add rows for good.
  yield lock('removal');
  yield sql`WITH theirs AS (DELETE FROM counts WHERE node IN (${ids}) RETURNING *)
    INSERT INTO counts SELECT batch_id, pipeline_id, child, status, 0, sum(jobs) FROM theirs GROUP BY 1, 2, 3, 4
    ON CONFLICT (batch_id, pipeline_id, child, status, node) DO UPDATE SET jobs = counts.jobs + excluded.jobs`;
  return true;
}

/** Clears up after nodes that have no row, such as one that an operator deleted. Gives whether any had jobs. */
export function* tidy(): Steps<boolean> {
  yield sql`DELETE FROM letters WHERE node NOT IN (SELECT id FROM nodes)`;
  yield sql`DELETE FROM receipts WHERE at < now() - interval '7 days'`;
  // One step through the index for each owner, however many jobs it has.
  const strangers = yield* rows<{ id: number }>(sql`
    WITH RECURSIVE owners (id) AS (
      SELECT min(owner) FROM jobs WHERE owner > 0
      UNION ALL SELECT (SELECT min(owner) FROM jobs WHERE owner > owners.id) FROM owners WHERE id IS NOT NULL)
    SELECT id FROM owners WHERE id IS NOT NULL AND id NOT IN (SELECT id FROM nodes)`);
  for (const { id } of strangers) yield releaseJobsOf(sql`${id}`);
  return strangers.length > 0;
}
