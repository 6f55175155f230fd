import type { JobEvent, JobStatus } from '../core/events.js';
import type { Json } from '../value/json.js';
import { defaultTenant } from './journal.js';
import { PayloadEncoder } from './payload.js';
import { dropPins } from './pins.js';
import { dropCached, dropUses, removeFamilies } from './removal.js';
import { lock, oneOf, rows, type Steps, sql } from './sql.js';
import { partsLock, SqlJournal } from './sql-journal.js';

/** Jobs retired in one transaction, which bounds the write-ahead log and what a crash repeats. */
const retiredJobsMax = 2000;
const retiredBytesMax = 32 * 1024 * 1024;
/** Where a server may be at work too, a blob may be on its way into a job. */
const sharedBlobGraceMs = 24 * 3_600_000;

export interface Batch {
  id: number;
  pipelineId: number;
  /** Shared by the batches that supersede one another. */
  lineage: number;
  pipeline: string;
  /** Where its input was read from. */
  inputs: string;
  inputDigest: string;
  stepsDigest: string;
  /** `superseded` and `donor` batches are about to be retired; a donor leaves its results to its successor. */
  status: 'open' | 'completed' | 'superseded' | 'donor';
  createdAt: number;
}

export interface JobSummary {
  id: number;
  position: number;
  status: JobStatus;
}

export interface Definition {
  name: string;
  dialect: string;
  source: string;
}

type Keep = (events: JobEvent[]) => { digest: string; result: Json }[];

/** The batches of `run`, beside the journal. A server's batches are not among them. */
export class RunStore extends SqlJournal {
  /** Oldest first. */
  batches(): Promise<Batch[]> {
    return this.database.all(sql`
      SELECT batches.id, pipeline_id AS "pipelineId", lineage, name AS pipeline, inputs, input_digest AS "inputDigest",
        steps_digest AS "stepsDigest", status, batches.created_at AS "createdAt"
      FROM batches JOIN pipelines ON pipelines.id = pipeline_id WHERE lineage IS NOT NULL ORDER BY batches.id`);
  }

  /** Gives the predecessor its new status in the same commit. Unless that is `donor`, the spare results go. */
  createBatch(
    { name, dialect, source }: Definition,
    batch: Pick<Batch, 'inputs' | 'inputDigest' | 'stepsDigest' | 'createdAt'>,
    predecessor?: Pick<Batch, 'id' | 'lineage' | 'status'>,
  ): Promise<Batch> {
    const { inputs, inputDigest, stepsDigest, createdAt } = batch;
    return this.database.transaction(function* (): Steps<Batch> {
      const [pipeline] = yield* rows<{
        id: number;
      }>(sql`INSERT INTO pipelines (tenant, name, dialect, source, created_at)
        VALUES (${defaultTenant}, ${name}, ${dialect}, ${source}, ${createdAt}) RETURNING id`);
      const pipelineId = pipeline?.id as number;
      const [made] = yield* rows<{ id: number }>(sql`
        INSERT INTO batches (pipeline_id, status, created_at, inputs, input_digest, steps_digest)
        VALUES (${pipelineId}, 'open', ${createdAt}, ${inputs}, ${inputDigest}, ${stepsDigest}) RETURNING id`);
      const id = made?.id as number;
      const lineage = predecessor?.lineage ?? id;
      if (predecessor) yield sql`UPDATE batches SET status = ${predecessor.status} WHERE id = ${predecessor.id}`;
      if (predecessor?.status !== 'donor') yield* dropSpares(lineage);
      yield sql`UPDATE batches SET lineage = ${lineage} WHERE id = ${id}`;
      return { ...batch, id, lineage, pipelineId, pipeline: name, status: 'open' };
    });
  }

  async setBatchStatus(id: number, status: Batch['status']): Promise<void> {
    await this.database.run(sql`UPDATE batches SET status = ${status} WHERE id = ${id}`);
  }

  /** A batch's documents from a position on, in order. */
  jobsFrom(batchId: number, position: number, limit: number): Promise<JobSummary[]> {
    return this.database.all(sql`
      SELECT id, position, status FROM jobs WHERE batch_id = ${batchId} AND position >= ${position} ORDER BY position LIMIT ${limit}`);
  }

  /** Deletes a batch. Whatever `keep` finds in its journals passes to the lineage as spare results. */
  async retireBatch({ id, lineage, pipelineId }: Batch, keep?: Keep): Promise<void> {
    const { database } = this;
    for (;;) {
      const roots = await database.all<Sized>(sql`
        SELECT id, bytes FROM jobs WHERE batch_id = ${id} AND position >= 0 ORDER BY position LIMIT ${retiredJobsMax}`);
      if (roots.length === 0) break;
      const rootIds = firstIdsOf(roots);
      for (;;) {
        const children = await database.all<Sized>(
          sql`SELECT id, bytes FROM jobs WHERE root_id ${oneOf(rootIds)} LIMIT ${retiredJobsMax}`,
        );
        await this.#retire(children.length > 0 ? firstIdsOf(children) : rootIds, lineage, keep);
        if (children.length === 0) break;
      }
    }
    await database.transaction(function* () {
      yield sql`DELETE FROM batches WHERE id = ${id}`;
      yield dropPins(id);
      yield sql`DELETE FROM counts WHERE pipeline_id = ${pipelineId}`;
      yield sql`DELETE FROM pipelines WHERE id = ${pipelineId}`;
      if ((yield sql`SELECT 1 FROM batches WHERE lineage = ${lineage}`).length === 0) yield* dropSpares(lineage);
    });
  }

  async hasSpares(lineage: number): Promise<boolean> {
    return (await this.database.all(sql`SELECT 1 FROM spares WHERE lineage = ${lineage} LIMIT 1`)).length > 0;
  }

  dropSpares(lineage: number): Promise<void> {
    return this.database.transaction(() => dropSpares(lineage));
  }

  /** Drops the cached results that have expired, or all of them. */
  dropCache(now: number, which: 'expired' | 'all'): Promise<number> {
    return this.database.transaction(() => dropCached(which === 'all' ? sql`1 = 1` : sql`expires_at <= ${now}`));
  }

  /** Frees whatever nothing refers to. No job of this process may be running. */
  async sweep(): Promise<void> {
    const { database } = this;
    await database.transaction(function* () {
      const spent = yield* rows<{ holder: string }>(sql`
        SELECT DISTINCT holder FROM uses WHERE holder > 's' AND holder NOT IN (SELECT 's' || id FROM spares)`);
      yield* dropUses(spent.map(({ holder }) => holder));
    });
    const served = await database.all(sql`SELECT 1 FROM pipelines WHERE version IS NOT NULL LIMIT 1`);
    const spareFrom = database.shared || served.length > 0 ? Date.now() - sharedBlobGraceMs : undefined;
    await (await database.blobsOf(defaultTenant)).keepOnly((key) => this.isInUse(key), spareFrom);
    await database.shrink();
  }

  async #retire(ids: number[], lineage: number, keep: Keep | undefined): Promise<void> {
    const encoder = new PayloadEncoder();
    const parts = new Map<string, string>();
    const jobs = keep ? [...(await this.loadMany(ids)).values()] : [];
    const spares = jobs
      .flatMap(({ events }) => keep?.(events) ?? [])
      .map(({ digest, result }) => ({ digest, ...encoder.encode([result], parts, 0) }));
    await this.database.transaction(function* () {
      yield lock(partsLock);
      for (const [key, body] of parts) yield sql`INSERT INTO parts VALUES (${key}, ${body}) ON CONFLICT DO NOTHING`;
      for (const { digest, body, refs } of spares) {
        const [spare] = yield* rows<{ id: number }>(
          sql`INSERT INTO spares (lineage, digest, body) VALUES (${lineage}, ${digest}, ${body}) RETURNING id`,
        );
        for (const key of refs) yield sql`INSERT INTO uses VALUES (${`s${spare?.id}`}, ${key})`;
      }
      yield* dropUses(yield* removeFamilies(ids));
    });
  }
}

type Sized = { id: number; bytes: number };

function firstIdsOf(jobs: Sized[]): number[] {
  let bytes = 0;
  const over = jobs.findIndex((job) => {
    bytes += job.bytes;
    return bytes > retiredBytesMax;
  });
  return jobs.slice(0, over === -1 ? undefined : over + 1).map(({ id }) => id);
}

function* dropSpares(lineage: number): Steps<void> {
  const dropped = yield* rows<{ id: number }>(sql`DELETE FROM spares WHERE lineage = ${lineage} RETURNING id`);
  yield* dropUses(dropped.map(({ id }) => `s${id}`));
}
