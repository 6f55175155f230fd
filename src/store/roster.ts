import type { JobStatus } from '../core/events.js';
import { idOfKey } from '../core/key.js';
import type { Database } from './database.js';
import { gathered } from './gather.js';
import { bearersOf } from './names.js';
import { either, oneOf, type Query, rows, skipLocked, sql } from './sql.js';

/** Timers that fall due together become ready this many at a time. */
const timersMax = 2000;

export interface Whereabouts {
  id: number;
  key: string;
  rootId: number;
  pipelineId: number;
  status: JobStatus;
}

/** Makes the jobs that some nodes hold due. @param nodes A list of node numbers, or a SELECT of them. */
export function releaseJobsOf(nodes: Query): Query {
  return sql`UPDATE jobs SET owner = NULL, wake_at = CASE WHEN ended_at IS NULL THEN 0 END,
    step = coalesce(step, (SELECT step FROM journal WHERE job_id = jobs.id ORDER BY version DESC LIMIT 1))
    WHERE owner IN (${nodes})`;
}

/** A node's number, in a statement that must fail if the node has been given up. */
function fenced(node: number): Query {
  return either(sql`${node}`, sql`(SELECT fence(${node}))`);
}

/** From here on the job's step is in its journal alone. */
function heldBy(node: number): Query {
  return sql`owner = ${fenced(node)}, wake_at = NULL, step = CASE WHEN ended_at IS NOT NULL THEN step END`;
}

/** Which node has which job, and which jobs are due. A job and its children are held together, under its id. */
export class Roster {
  constructor(private readonly database: Database) {}

  readonly locate = gathered(async (ids: number[]) => {
    const found = await this.database.all<Whereabouts>(sql`
      SELECT id, key, coalesce(root_id, id) AS "rootId", pipeline_id AS "pipelineId", status FROM jobs WHERE id ${oneOf(ids)}`);
    return new Map(found.map((job) => [job.id, job]));
  });

  /** Only the whole key proves that a job is the one meant. */
  async find(key: string): Promise<Whereabouts | undefined> {
    const id = idOfKey(key);
    const found = id === undefined ? undefined : await this.locate(id);
    return found?.key === key ? found : undefined;
  }

  /** Takes a job unless another node has it. Gives the node that has it now, or null if it is changing hands. */
  readonly acquire = gathered((ids: number[]) => {
    const { node, shared } = this.database;
    const acquire = function* () {
      yield sql`UPDATE jobs SET ${heldBy(node)}
        WHERE id IN (SELECT id FROM jobs WHERE id ${oneOf(ids)} AND owner IS NULL ${skipLocked})`;
      const owners = yield* rows<{ id: number; owner: number | null }>(
        sql`SELECT id, owner FROM jobs WHERE id ${oneOf(ids)}`,
      );
      return new Map(owners.map(({ id, owner }) => [id, owner]));
    };
    return this.database.transaction(acquire, { hasty: !shared });
  });

  /** The key of the job that bears a name. */
  readonly named = gathered(async (names: string[]) => {
    const found = await this.database.all<{ name: string; key: string }>(bearersOf(names));
    return new Map(found.map(({ name, key }) => [name, key]));
  });

  /** The keys of the jobs that await a reply key, oldest first. */
  readonly awaiting = gathered(async (marks: string[]) => {
    const found = await this.database.all<{ mark: string; key: string }>(
      sql`SELECT mark, key FROM marks JOIN jobs ON id = job_id WHERE mark ${oneOf(marks)} ORDER BY marks.created_at, job_id`,
    );
    const keys = new Map(found.map(({ mark }) => [mark, [] as string[]]));
    for (const { mark, key } of found) keys.get(mark)?.push(key);
    return keys;
  });

  /** Makes the jobs whose time has come ready. Gives the pipelines that have ready jobs, and the next such time. */
  survey(now: number): Promise<{ ready: number[]; nextAt: number }> {
    const survey = function* () {
      yield sql`UPDATE jobs SET wake_at = 0 WHERE id IN (
        SELECT id FROM jobs WHERE wake_at > 0 AND wake_at <= ${now} ORDER BY wake_at LIMIT ${timersMax} ${skipLocked})`;
      const [next] = yield* rows<{ at: number | null }>(sql`SELECT min(wake_at) AS at FROM jobs WHERE wake_at > 0`);
      // One step through the index for each pipeline, however many jobs are ready.
      const ready = yield* rows<{ id: number }>(sql`
        WITH RECURSIVE ready (id) AS (
          SELECT min(pipeline_id) FROM jobs WHERE wake_at = 0
          UNION ALL SELECT (SELECT min(pipeline_id) FROM jobs WHERE wake_at = 0 AND pipeline_id > ready.id)
          FROM ready WHERE ready.id IS NOT NULL)
        SELECT id FROM ready WHERE id IS NOT NULL`);
      return { ready: ready.map(({ id }) => id), nextAt: next?.at ?? Number.POSITIVE_INFINITY };
    };
    return this.database.transaction(survey, { hasty: true });
  }

  /** Takes a pipeline's first ready jobs: as many as fit, and at least one. */
  takeReady(pipelineId: number, jobsMax: number, bytesMax: number): Promise<{ ids: number[]; more: boolean }> {
    const { node, shared } = this.database;
    const take = function* () {
      const first = yield* rows<{ id: number; bytes: number }>(sql`
        SELECT id, bytes FROM jobs WHERE wake_at = 0 AND pipeline_id = ${pipelineId}
        ORDER BY priority DESC, created_at, id LIMIT ${jobsMax + 1} ${skipLocked}`);
      const ids: number[] = [];
      let bytes = 0;
      for (const job of first.slice(0, jobsMax)) {
        if (ids.length > 0 && bytes >= bytesMax) break;
        ids.push(job.id);
        bytes += job.bytes;
      }
      if (ids.length > 0) yield sql`UPDATE jobs SET ${heldBy(node)} WHERE id ${oneOf(ids)}`;
      return { ids, more: first.length > ids.length };
    };
    return this.database.transaction(take, { hasty: !shared });
  }

  /** How many jobs of some pipelines wait for room, counting no further than `most`. */
  async countReady(pipelineIds: number[], most: number): Promise<number> {
    const [row] = await this.database.all<{ jobs: number }>(sql`SELECT count(*) AS jobs
      FROM (SELECT 1 FROM jobs WHERE wake_at = 0 AND pipeline_id ${oneOf(pipelineIds)} LIMIT ${most}) AS ready`);
    return row?.jobs ?? 0;
  }
}
