import type { Cause, JobStatus } from '../core/events.js';
import type { JsonObject } from '../value/json.js';
import { parse } from '../value/parse.js';
import { stringify } from '../value/stringify.js';
import type { Database } from './database.js';
import { oneOf, type Query, rows, type Sql, type Steps, sql } from './sql.js';

export interface StoredBatch {
  id: number;
  pipelineId: number;
  tenant: string;
  pipeline: string;
  version: number | null;
  /** A server's is `receiving`, `interrupted` or `received`; a run's has its own. */
  status: string;
  size: number | null;
  createdAt: number;
}

/** A record of the input that held no document. */
export interface Reject {
  position: number;
  line: number;
  error: Cause;
  original: JsonObject;
}

export interface Member {
  position: number;
  key: string;
  status: JobStatus;
  bytes: number;
}

/** The batches that arrive at a server. A run's can be read here too. */
export class Batches {
  constructor(private readonly database: Sql & Pick<Database, 'node'>) {}

  /** Makes a batch, unless one has this name. That one is receiving again if it was interrupted. */
  open(pipelineId: number, name: string | undefined, now: number): Promise<{ id: number; repeat: boolean }> {
    const { node } = this.database;
    return this.database.transaction(function* (): Steps<{ id: number; repeat: boolean }> {
      const [made] = yield* rows<{ id: number }>(sql`
        INSERT INTO batches (receiver, pipeline_id, status, created_at, request_key) VALUES (${node}, ${pipelineId}, 'receiving', ${now}, ${name})
        ON CONFLICT (request_key) DO NOTHING RETURNING id`);
      if (made) return { id: made.id, repeat: false };
      yield sql`UPDATE batches SET status = 'receiving', receiver = ${node}
        WHERE request_key = ${name} AND status IN ('interrupted', 'receiving')`;
      const [known] = yield* rows<{ id: number }>(sql`SELECT id FROM batches WHERE request_key = ${name}`);
      return { id: known?.id as number, repeat: true };
    });
  }

  async close(id: number, size: number): Promise<void> {
    await this.database.run(sql`UPDATE batches SET status = 'received', size = ${size} WHERE id = ${id}`);
  }

  /** One batch, or all that are being received. */
  async interrupt(id?: number): Promise<void> {
    const which = id === undefined ? sql`` : sql`AND id = ${id}`;
    await this.database.run(sql`UPDATE batches SET status = 'interrupted' WHERE status = 'receiving' ${which}`);
  }

  async get(id: number, tenants?: readonly string[]): Promise<StoredBatch | undefined> {
    return (await this.#select(sql`batches.id = ${id}`, tenants, 1))[0];
  }

  /** Newest first. */
  list(tenants: readonly string[] | undefined, pipeline: string | undefined, before: number, limit: number) {
    const named = pipeline === undefined ? sql`` : sql`AND pipelines.name = ${pipeline}`;
    return this.#select(sql`batches.id < ${before} ${named}`, tenants, limit);
  }

  /** How many jobs have each status, and how many records were `rejected`. */
  counts(ids: number[]): Promise<{ id: number; status: JobStatus | 'rejected'; count: number }[]> {
    return this.database.all(sql`
      SELECT batch_id AS id, status, CAST(sum(jobs) AS BIGINT) AS count FROM counts
      WHERE batch_id ${oneOf(ids)} AND child = 0 GROUP BY batch_id, status
      UNION ALL SELECT batch_id, 'rejected', count(*) FROM rejects WHERE batch_id ${oneOf(ids)} GROUP BY batch_id`);
  }

  members(id: number, from: number, limit: number): Promise<Member[]> {
    return this.database.all(sql`
      SELECT position, key, status, bytes FROM jobs WHERE batch_id = ${id} AND position >= ${from} ORDER BY position LIMIT ${limit}`);
  }

  async rejects(id: number, from: number, limit: number): Promise<Reject[]> {
    const found = await this.database.all<{ body: string }>(
      sql`SELECT body FROM rejects WHERE batch_id = ${id} AND position >= ${from} ORDER BY position LIMIT ${limit}`,
    );
    return found.map(({ body }) => parse(body) as unknown as Reject);
  }

  reject(id: number, rejects: readonly Reject[]): Promise<void> {
    return this.database.transaction(function* () {
      for (const reject of rejects) {
        yield sql`INSERT INTO rejects VALUES (${id}, ${reject.position}, ${stringify(reject)}) ON CONFLICT DO NOTHING`;
      }
    });
  }

  #select(where: Query, tenants: readonly string[] | undefined, limit: number): Promise<StoredBatch[]> {
    return this.database.all(sql`
      SELECT batches.id, pipeline_id AS "pipelineId", tenant, pipelines.name AS pipeline, version, status, size,
        batches.created_at AS "createdAt"
      FROM batches JOIN pipelines ON pipelines.id = pipeline_id
      WHERE ${where} ${tenants ? sql`AND tenant ${oneOf(tenants)}` : sql``} ORDER BY batches.id DESC LIMIT ${limit}`);
  }
}
