import { either, oneOf, type Query, rows, type Sql, type Steps, sql } from '../sql.js';

/** How an attempt has left a message. */
export interface Settlement {
  id: number;
  state: 'ready' | 'waiting' | 'delivered' | 'dead';
  attempts: number;
  triedAt: number;
  failingSince: number | null;
  dueAt: number | null;
  replyStatus: number | null;
  error: string | null;
}

export interface Candidate {
  id: number;
  jobId: number;
  bytes: number;
  /** 1 if an earlier message of its job is set aside. */
  blocked: number;
}

export interface StoredMessage {
  id: number;
  jobId: number;
  messageId: string;
  type: string;
  body: string;
  attempts: number;
  failingSince: number | null;
}

/** Waiting messages that began to fail between two times, the latest first, and have not been tried after a third. */
export interface Pardon {
  from: number;
  to: number;
  triedBy: number;
  count: number;
}

/** All that a sender has to tell and ask the store at one time. */
export interface Turn {
  now: number;
  /** Where other nodes may send too. */
  lease: { holder: string; ms: number; held: boolean } | undefined;
  settled: Settlement[];
  /** Jobs that have nothing more under way, and so may have their next `count` messages. */
  cleared: { jobIds: number[]; count: number };
  pardon: Pardon | undefined;
  /** The messages that the sender has in hand, and how many more it could take. */
  held: number[];
  room: number;
  /** Which of the ready messages to take, and which to put behind their job's earlier ones. */
  choose(candidates: Candidate[]): { taken: number[]; behind: number[] };
  /** It is the sender's last. */
  last: boolean;
}

export interface TurnResult {
  taken: number[];
  /** Another turn would find more. */
  more: boolean;
  /** When each pardoned message began to fail. */
  pardoned: number[];
  /** Nothing is left to send, now or later, and the lease is given up. */
  done: boolean;
}

/** Nodes' clocks may differ, so leases go by the database's. */
const databaseNow = either(
  sql`CAST(unixepoch('subsec') * 1000 AS INTEGER)`,
  sql`CAST(extract(epoch FROM clock_timestamp()) * 1000 AS BIGINT)`,
);

/** The subscriptions that have any message, found with one step through the index each. */
export const withSubscriptions = sql`WITH RECURSIVE found (name) AS (
  SELECT min(subscription) FROM outbox
  UNION ALL SELECT (SELECT min(subscription) FROM outbox WHERE subscription > found.name)
  FROM found WHERE found.name IS NOT NULL)`;

/** Without statistics, SQLite would walk all of a subscription's messages in place of these few. */
const setAside = either(sql`INDEXED BY outbox_set_aside`, sql``);

/** The outbox as its senders use it. */
export class OutboxQueue {
  constructor(private readonly database: Sql) {}

  /** The subscriptions with something to send, now or later. */
  async busy(): Promise<string[]> {
    const found = await this.database.all<{ name: string }>(sql`${withSubscriptions} SELECT name FROM found
      WHERE EXISTS (SELECT 1 FROM outbox WHERE subscription = found.name AND state IN ('ready', 'waiting'))`);
    return found.map(({ name }) => name);
  }

  /** Gives nothing if another node has the lease. It is not synced: to lose it only repeats some deliveries. */
  turn(subscription: string, turn: Turn): Promise<TurnResult | undefined> {
    return this.database.transaction(() => takeTurn(subscription, turn), { hasty: true });
  }

  /** Apart from the turn, as only a read waits until the commit that wrote a message is on disk. */
  read(ids: number[]): Promise<StoredMessage[]> {
    return this.database.all(sql`
      SELECT id, job_id AS "jobId", message_id AS "messageId", type, body, attempts, failing_since AS "failingSince"
      FROM outbox WHERE id ${oneOf(ids)} ORDER BY id`);
  }
}

function* takeTurn(subscription: string, turn: Turn): Steps<TurnResult | undefined> {
  const { now, lease, settled, cleared, pardon, held, room } = turn;
  const own = sql`subscription = ${subscription}`;
  if (lease && (yield leasing(subscription, lease)).length === 0) return undefined;
  if (settled.length > 0) yield settling(settled);
  if (cleared.jobIds.length > 0) yield* releaseNext(own, cleared);
  let pardoned: number[] = [];
  if (pardon) {
    const { from, to, triedBy, count } = pardon;
    const found = yield* rows<{ since: number }>(
      readying(sql`${own} AND state = 'waiting' AND failing_since BETWEEN ${from} AND ${to} AND tried_at <= ${triedBy}
        ORDER BY failing_since DESC LIMIT ${count}`),
    );
    pardoned = found.map(({ since }) => since);
  }
  let candidates: Candidate[] = [];
  if (room > 0) {
    yield readying(sql`${own} AND state = 'waiting' AND due_at <= ${now} ORDER BY due_at LIMIT ${Math.ceil(room / 2)}`);
    candidates = yield* rows<Candidate>(sql`
      SELECT id, job_id AS "jobId", octet_length(body) AS bytes, CASE WHEN EXISTS (
        SELECT 1 FROM outbox AS earlier ${setAside} WHERE ${own} AND state IN ('waiting', 'behind')
        AND job_id = outbox.job_id AND id < outbox.id) THEN 1 ELSE 0 END AS blocked
      FROM outbox WHERE ${own} AND state = 'ready' AND NOT (id ${oneOf(held)}) ORDER BY id LIMIT ${room}`);
  }
  const { taken, behind } = turn.choose(candidates);
  if (behind.length > 0) yield sql`UPDATE outbox SET state = 'behind' WHERE id ${oneOf(behind)}`;
  const open = sql`SELECT 1 FROM outbox WHERE ${own} AND state IN ('ready', 'waiting') LIMIT 1`;
  const done = turn.last || (held.length + candidates.length === 0 && (yield open).length === 0);
  if (lease && done) yield sql`DELETE FROM outbox_leases WHERE ${own}`;
  return {
    taken,
    more: candidates.length === room || taken.length + behind.length < candidates.length,
    pardoned,
    done,
  };
}

/** A renewal fails if another node has had the lease meanwhile, even one that has since given it up. */
function leasing(subscription: string, { holder, ms, held }: NonNullable<Turn['lease']>): Query {
  const expiry = sql`${databaseNow} + ${ms}`;
  if (held) {
    return sql`UPDATE outbox_leases SET expires_at = ${expiry}
      WHERE subscription = ${subscription} AND holder = ${holder} RETURNING 1`;
  }
  return sql`INSERT INTO outbox_leases VALUES (${subscription}, ${holder}, ${expiry})
    ON CONFLICT (subscription) DO UPDATE SET holder = excluded.holder, expires_at = excluded.expires_at
    WHERE outbox_leases.holder = excluded.holder OR outbox_leases.expires_at < ${databaseNow} RETURNING 1`;
}

function settling(settled: Settlement[]): Query {
  const list = JSON.stringify(settled);
  const source = either(sql`json_each(${list})`, sql`jsonb_array_elements(CAST(CAST(${list} AS TEXT) AS jsonb))`);
  return sql`UPDATE outbox SET state = new.value ->> 'state', attempts = CAST(new.value ->> 'attempts' AS BIGINT),
    tried_at = CAST(new.value ->> 'triedAt' AS BIGINT), failing_since = CAST(new.value ->> 'failingSince' AS BIGINT),
    due_at = CAST(new.value ->> 'dueAt' AS BIGINT), reply_status = CAST(new.value ->> 'replyStatus' AS BIGINT),
    error = coalesce(new.value ->> 'error', error)
    FROM (SELECT value FROM ${source}) AS new WHERE outbox.id = CAST(new.value ->> 'id' AS BIGINT)`;
}

function* releaseNext(own: Query, { jobIds, count }: Turn['cleared']): Steps<void> {
  const behind = sql`FROM outbox ${setAside} WHERE ${own} AND state IN ('waiting', 'behind') AND state <> 'waiting'`;
  const jobs = yield* rows<{ jobId: number }>(sql`
    WITH cleared (job) AS (SELECT CAST(value AS BIGINT) FROM ${elementsOf(jobIds)})
    SELECT job AS "jobId" FROM cleared WHERE EXISTS (SELECT 1 ${behind} AND job_id = cleared.job)`);
  for (const { jobId } of jobs) {
    yield sql`UPDATE outbox SET state = 'ready'
      WHERE id IN (SELECT id ${behind} AND job_id = ${jobId} ORDER BY id LIMIT ${count})`;
  }
}

function elementsOf(ids: number[]): Query {
  return either(sql`json_each(${JSON.stringify(ids)})`, sql`unnest(CAST(${ids} AS BIGINT[])) AS value`);
}

function readying(where: Query): Query {
  return sql`UPDATE outbox SET state = 'ready', due_at = NULL WHERE id IN (SELECT id FROM outbox WHERE ${where})
    RETURNING failing_since AS since`;
}
