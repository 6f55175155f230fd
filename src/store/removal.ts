import { lock, oneOf, type Query, rows, type Steps, sql } from './sql.js';
import { partsLock } from './sql-journal.js';
import { Counts } from './writes.js';

/** Rows in this node's name take deleted jobs off the counts. */
const removalNode = 0;

type Counted = { id: number; batchId: number | null; pipelineId: number; child: number; status: string };

/** Deletes jobs with their children, and gives the holders whose parts `dropUses` must now let go of. */
export function* removeFamilies(rootIds: number[]): Steps<string[]> {
  const remove = (where: Query) =>
    rows<Counted>(sql`DELETE FROM jobs WHERE ${where}
      RETURNING id, batch_id AS "batchId", pipeline_id AS "pipelineId", child, status`);
  const roots = oneOf(rootIds);
  yield lock('removal');
  const jobs = [...(yield* remove(sql`id ${roots}`)), ...(yield* remove(sql`root_id ${roots}`))];
  const ids = oneOf(jobs.map(({ id }) => id));
  yield sql`DELETE FROM journal WHERE job_id ${ids}`;
  yield sql`DELETE FROM offers WHERE job_id ${ids}`;
  yield sql`DELETE FROM names WHERE job_id ${roots}`;
  yield sql`DELETE FROM marks WHERE root_id ${roots}`;
  const counts = new Counts(removalNode);
  for (const { batchId, pipelineId, child, status } of jobs) counts.add(batchId, pipelineId, child, status, -1);
  for (const cells = counts.rows(); cells.length > 0; ) {
    const [batchId, pipelineId, child, status, node, change] = cells.splice(0, 6);
    yield sql`INSERT INTO counts VALUES (${batchId}, ${pipelineId}, ${child}, ${status}, ${node}, ${change})
      ON CONFLICT (batch_id, pipeline_id, child, status, node) DO UPDATE SET jobs = counts.jobs + excluded.jobs`;
  }
  return jobs.map(({ id }) => `j${id}`);
}

/** Lets go of what some holders referred to, and deletes the parts that nobody else refers to. */
export function* dropUses(holders: string[]): Steps<void> {
  const used = yield* rows<{ key: string }>(sql`DELETE FROM uses WHERE holder ${oneOf(holders)} RETURNING key`);
  if (used.length === 0) return;
  yield lock(partsLock);
  yield sql`DELETE FROM parts WHERE key ${oneOf([...new Set(used.map(({ key }) => key))])}
    AND NOT EXISTS (SELECT 1 FROM uses WHERE uses.key = parts.key)`;
}

/** Gives how many cached results went. */
export function* dropCached(where: Query): Steps<number> {
  const dropped = yield* rows<{ digest: string }>(sql`DELETE FROM cache WHERE ${where} RETURNING digest`);
  yield* dropUses(dropped.map(({ digest }) => `c${digest}`));
  return dropped.length;
}
