import type { Cell } from './counts.js';
import { dropCached, dropUses, removeFamilies } from './removal.js';
import { oneOf, type Query, rows, type Sql, skipLocked, sql } from './sql.js';

/** Small, as on SQLite the engine waits for each transaction. */
const jobsPerTransaction = 250;
const rowsPerTransaction = 1000;

/** Deletes what has had its time. Each call takes one short transaction, and gives whether there may be more. */
export class Retention {
  constructor(private readonly database: Sql) {}

  /** Walks one cell's jobs that ended before a time, oldest first. Gives how many each step deleted. */
  async *dropJobs({ pipelineId, status }: Cell, before: number): AsyncGenerator<number> {
    const spent = new Map<number | null, boolean>([[null, true]]);
    for (let after = { createdAt: 0, id: 0 }; ; ) {
      const old = await this.database.all<{ createdAt: number; id: number; batchId: number | null }>(sql`
        SELECT created_at AS "createdAt", id, batch_id AS "batchId" FROM jobs
        WHERE pipeline_id = ${pipelineId} AND child = 0 AND status = ${status}
        AND (created_at, id) > (${after.createdAt}, ${after.id}) AND created_at < ${before}
        ORDER BY created_at, id LIMIT ${jobsPerTransaction}`);
      if (old.length === 0) return;
      after = old.at(-1) as typeof after;
      for (const { batchId } of old) {
        if (!spent.has(batchId)) spent.set(batchId, await this.#endedBefore(batchId as number, before));
      }
      const ids = old.filter(({ batchId }) => spent.get(batchId)).map(({ id }) => id);
      yield await this.database.transaction(function* () {
        // Asked again here: a job that is being retried has an owner, or is no longer ended.
        const doomed = yield* rows<{
          id: number;
        }>(sql`SELECT id FROM jobs AS j WHERE id ${oneOf(ids)}
          AND ended_at < ${before} AND owner IS NULL AND NOT ${unfinishedBatch} AND NOT ${untold} ${skipLocked}`);
        if (doomed.length > 0) yield* dropUses(yield* removeFamilies(doomed.map(({ id }) => id)));
        return doomed.length;
      });
    }
  }

  /** Deletes one ended job with its children, whatever its age. Gives false if a node has it, or it is gone. */
  dropJob(id: number): Promise<boolean> {
    return this.database.transaction(function* () {
      const doomed = yield* rows(sql`SELECT id FROM jobs
        WHERE id = ${id} AND child = 0 AND ended_at IS NOT NULL AND owner IS NULL ${skipLocked}`);
      if (doomed.length > 0) yield* dropUses(yield* removeFamilies([id]));
      return doomed.length > 0;
    });
  }

  dropExpiredCache(now: number): Promise<boolean> {
    return this.#dropCache(sql`expires_at <= ${now}`);
  }

  /** Of the results that were cached with no lifetime. */
  dropOldCache(before: number): Promise<boolean> {
    return this.#dropCache(sql`expires_at IS NULL AND stored_at < ${before}`);
  }

  async #dropCache(where: Query): Promise<boolean> {
    const some = sql`digest IN (SELECT digest FROM cache WHERE ${where} LIMIT ${rowsPerTransaction} ${skipLocked})`;
    return (await this.database.transaction(() => dropCached(some))) === rowsPerTransaction;
  }

  async dropStrays(before: number): Promise<boolean> {
    const dropped = await this.database.run(sql`DELETE FROM strays WHERE at < ${before}
      AND id IN (SELECT id FROM strays ORDER BY id LIMIT ${rowsPerTransaction}) RETURNING id`);
    return dropped.length === rowsPerTransaction;
  }

  /** A server's batches that have no job left. */
  async dropEmptyBatches(before: number): Promise<void> {
    await this.database.transaction(function* () {
      const dropped = yield* rows<{
        id: number;
      }>(sql`DELETE FROM batches WHERE lineage IS NULL AND created_at < ${before}
        AND status <> 'receiving' AND NOT EXISTS (SELECT 1 FROM jobs WHERE batch_id = batches.id AND position >= 0) RETURNING id`);
      yield sql`DELETE FROM rejects WHERE batch_id ${oneOf(dropped.map(({ id }) => id))}`;
      yield sql`DELETE FROM counts WHERE batch_id ${oneOf(dropped.map(({ id }) => id))}`;
    });
  }

  /** A batch's time counts from its last job's end, or its output would have gaps as soon as it was whole. */
  async #endedBefore(batchId: number, before: number): Promise<boolean> {
    const later = await this.database.all(sql`SELECT 1 FROM jobs WHERE batch_id = ${batchId} AND position >= 0
      AND (ended_at IS NULL OR ended_at >= ${before}) ORDER BY position DESC LIMIT 1`);
    return later.length === 0;
  }
}

/** A batch's output is read from its jobs, so they stay until all of it is done. */
const unfinishedBatch = sql`(j.batch_id IS NOT NULL AND coalesce(
  (SELECT sum(jobs) FROM counts WHERE batch_id = j.batch_id AND status IN ('running', 'paused')), 0) > 0)`;

/** A receiver may ask after the job, or its blobs, when the event arrives. */
const untold = sql`EXISTS (SELECT 1 FROM outbox WHERE job_id = j.id AND state NOT IN ('delivered', 'dead'))`;
