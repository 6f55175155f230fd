import type { Database } from './database.js';
import { either, lock, oneOf, type Query, rows, type Steps, skipLocked, sql } from './sql.js';

/** How long a task is set aside for a claim. If the claim is not on record by then, its node has died. */
const setAsideMs = 5000;
const claimBytesMax = 32 * 1024 * 1024;

/** Checked as tasks are handed out, across all jobs and nodes. */
export interface QueueLimits {
  /** The most tasks that are claimed at once. */
  concurrency?: number | undefined;
  rate?: { limit: number; windowMs: number } | undefined;
  /** The queues that count together against these limits, under one name. By default each counts alone. */
  pool?: { name: string; includes(queue: string): boolean } | undefined;
}

export interface QueueState {
  queue: string;
  queued: number;
  running: number;
}

export type Taken = { jobId: number; job: string; task: number; bytes: number };

type Rank = { priority: number; createdAt: number; jobId: number };

/** A task that has no row yet. */
export type Candidate = Taken & Rank;

/** The worker queues. A row only says where to ask: it is the task's job that grants a claim. */
export class Offers {
  /** Until when each is set aside, where that is not in its row. */
  readonly #inHand = new Map<string, number>();

  constructor(private readonly database: Database) {}

  /** Sets aside a queue's first tasks: the highest priority, then the oldest job. */
  take(tenant: string, queue: string, max: number, now: number, limits?: QueueLimits): Promise<Taken[]> {
    const inQueue = sql`tenant = ${tenant} AND queue = ${queue}`;
    const account = JSON.stringify(['queue', tenant, limits?.pool?.name ?? queue]);
    const allowance = function* ({ concurrency, rate, pool }: QueueLimits): Steps<number> {
      yield lock(account);
      const queues = pool && concurrency ? (yield* queuesOf(tenant)).filter((each) => pool.includes(each)) : [queue];
      // A task that was set aside for too long goes back only when its own queue is polled.
      const [used] = yield* rows<{ running: number; spent: number | null }>(sql`SELECT
        (SELECT count(*) FROM offers WHERE tenant = ${tenant} AND queue ${oneOf(queues)}
          AND state > 0 AND (state = 2 OR due_at > ${now})) AS running,
        (SELECT sum(cost) FROM usage WHERE service = ${account} AND expires_at > ${now}) AS spent`);
      const { running = 0, spent } = used ?? {};
      return Math.min(max, concurrency ? concurrency - running : max, rate ? rate.limit - (spent ?? 0) : max);
    };
    const firstOf = (most: number) =>
      rows<Taken>(sql`
        SELECT job_id AS "jobId", job_key AS job, task, (SELECT bytes FROM jobs WHERE id = job_id) AS bytes 
        ${inTurn(tenant, queue, now)} LIMIT ${most} ${skipLocked}`);
    const inHand = this.#inHand;
    const isInHand = (offer: Taken) => (inHand.get(nameOf(offer)) ?? 0) > now;
    // Where nobody else hands out tasks or counts them, memory will do, which spares a quarter of the writes.
    const inMemory = !this.database.shared && !limits;
    const take = function* (): Steps<Taken[]> {
      yield sql`UPDATE offers SET state = 0 WHERE (job_id, task) IN (
        SELECT job_id, task FROM offers WHERE ${inQueue} AND state = 1 AND due_at <= ${now} ${skipLocked})`;
      const most = limits ? yield* allowance(limits) : max;
      if (most <= 0) return [];
      let first = yield* firstOf(most);
      if (inHand.size > 0 && first.some(isInHand))
        first = (yield* firstOf(most + inHand.size)).filter((each) => !isInHand(each)).slice(0, most);
      const taken = withinSize(first);
      if (taken.length === 0) return taken;
      if (inMemory) for (const each of taken) inHand.set(nameOf(each), now + setAsideMs);
      else yield setAside(taken, now);
      if (limits?.rate) {
        yield sql`DELETE FROM usage WHERE service = ${account} AND expires_at <= ${now}`;
        yield sql`INSERT INTO usage VALUES (${account}, ${now}, ${taken.length}, ${now + limits.rate.windowMs})`;
      }
      return taken;
    };
    return this.database.transaction(take, { hasty: true });
  }

  /** The first of some tasks, as far as their turn comes before that of any in the store. */
  async ahead(tenant: string, queue: string, max: number, now: number, tasks: Candidate[]): Promise<Taken[]> {
    const [first] = await this.database.all<Rank>(
      sql`SELECT priority, created_at AS "createdAt", job_id AS "jobId" ${inTurn(tenant, queue, now)} LIMIT 1`,
    );
    const earlier = first ? tasks.filter((each) => byTurn(each, first) < 0) : tasks;
    return withinSize(earlier.sort(byTurn).slice(0, max));
  }

  /** Ends a `take`. Tasks whose claims were not granted stay aside for a while, so that they do not block the rest. */
  async settle(taken: Taken[], granted: readonly boolean[]): Promise<void> {
    const refused = taken.filter((each, index) => this.#inHand.delete(nameOf(each)) && !granted[index]);
    if (refused.length > 0) await this.database.run(setAside(refused, Date.now()));
  }

  states(tenant: string): Promise<QueueState[]> {
    return this.database.all(sql`
      SELECT queue, count(*) FILTER (WHERE state < 2) AS queued, count(*) FILTER (WHERE state = 2) AS running
      FROM offers WHERE tenant = ${tenant} GROUP BY queue ORDER BY queue`);
  }
}

function inTurn(tenant: string, queue: string, now: number): Query {
  return sql`FROM offers WHERE tenant = ${tenant} AND queue = ${queue} AND state = 0 AND due_at <= ${now}
    ORDER BY priority DESC, created_at, job_id`;
}

function byTurn(one: Rank, other: Rank): number {
  return other.priority - one.priority || one.createdAt - other.createdAt || one.jobId - other.jobId;
}

function withinSize(tasks: Taken[]): Taken[] {
  let bytes = 0;
  return tasks.filter((each, index) => {
    bytes += each.bytes;
    return index === 0 || bytes <= claimBytesMax;
  });
}

/** Steps from name to name in the index, so the queues' lengths cost nothing. */
function* queuesOf(tenant: string): Steps<string[]> {
  const found = yield* rows<{ name: string }>(sql`WITH RECURSIVE names (name) AS (
      SELECT min(queue) FROM offers WHERE tenant = ${tenant}
      UNION ALL
      SELECT (SELECT min(queue) FROM offers WHERE tenant = ${tenant} AND queue > name) FROM names WHERE name IS NOT NULL
    ) SELECT name FROM names WHERE name IS NOT NULL`);
  return found.map(({ name }) => name);
}

function nameOf({ jobId, task }: Taken): string {
  return `${jobId}.${task}`;
}

function setAside(taken: Taken[], now: number): Query {
  return sql`UPDATE offers SET state = 1, due_at = ${now + setAsideMs}
    WHERE state = 0 AND (job_id, task) IN (${pairsOf(taken)})`;
}

function pairsOf(taken: Taken[]): Query {
  return either(
    sql`SELECT value ->> 0, value ->> 1 FROM json_each(${JSON.stringify(taken.map(({ jobId, task }) => [jobId, task]))})`,
    sql`SELECT * FROM unnest(${taken.map(({ jobId }) => jobId)}::bigint[], ${taken.map(({ task }) => task)}::bigint[])`,
  );
}
