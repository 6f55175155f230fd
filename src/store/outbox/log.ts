import { setImmediate as nextTurn } from 'node:timers/promises';
import { either, joined, oneOf, type Query, type Sql, sql } from '../sql.js';
import { withSubscriptions } from './queue.js';

export const deliveryStatuses = ['pending', 'delivered', 'dead'] as const;
export type DeliveryStatus = (typeof deliveryStatuses)[number];

const statesOf = { pending: ['ready', 'waiting', 'behind'], delivered: ['delivered'], dead: ['dead'] };

/** Small enough that no commit of the engine waits long behind one statement. */
const rowsPerWrite = 500;

export interface Delivery {
  position: number;
  messageId: string;
  type: string;
  status: DeliveryStatus;
  createdAt: number;
  attempts: number;
  triedAt: number | null;
  dueAt: number | null;
  replyStatus: number | null;
  error: string | null;
}

/** Which of a subscription's messages are meant. */
export interface Selection {
  subscription: string;
  status?: DeliveryStatus | undefined;
  jobId?: number | undefined;
  messageId?: string | undefined;
  /** By when they were written. */
  since?: number | undefined;
}

export interface Backlog {
  subscription: string;
  pending: number;
  dead: number;
}

const columns = sql`id AS position, message_id AS "messageId", type, created_at AS "createdAt", attempts,
  CASE WHEN state IN ('delivered', 'dead') THEN state ELSE 'pending' END AS status,
  tried_at AS "triedAt", due_at AS "dueAt", reply_status AS "replyStatus", error`;

/** The outbox as operators see it: what is pending, what was delivered and what was given up. */
export class OutboxLog {
  constructor(private readonly database: Sql) {}

  /** Newest first. */
  list(selection: Selection, limit: number, before = Number.MAX_SAFE_INTEGER): Promise<Delivery[]> {
    const page = pageOf(selection, sql`id < ${before}`, sql`ORDER BY id DESC LIMIT ${limit}`);
    return this.database.all(sql`SELECT ${columns} FROM outbox WHERE id IN (${page}) ORDER BY id DESC`);
  }

  async get(selection: Selection): Promise<(Delivery & { body: string }) | undefined> {
    const one = pageOf(selection, sql`id > 0`, sql`ORDER BY id LIMIT 1`);
    const [found] = await this.database.all<Delivery & { body: string }>(
      sql`SELECT ${columns}, body FROM outbox WHERE id IN (${one})`,
    );
    return found;
  }

  /** Has messages sent again, oldest first, each with its whole time for retries. Gives how many. */
  async replay(selection: Selection): Promise<number> {
    // Were later ones included, a busy subscription would never let this end.
    const [newest] = await this.list(selection, 1);
    let count = 0;
    for (let after = 0; newest && after < newest.position; await nextTurn()) {
      const range = sql`id > ${after} AND id <= ${newest.position}`;
      const page = await this.database.all<{ id: number }>(
        pageOf(selection, range, sql`ORDER BY id LIMIT ${rowsPerWrite}`),
      );
      // The others are on their way already.
      const again = statesFor(selection).filter((state) => state !== 'ready' && state !== 'behind');
      await this.database.run(sql`UPDATE outbox SET state = 'ready', due_at = NULL, failing_since = NULL
        WHERE id ${oneOf(page.map(({ id }) => id))} AND state ${oneOf(again)}`);
      count += page.length;
      after = page.at(-1)?.id ?? newest.position;
    }
    return count;
  }

  /** Deletes dead letters. */
  discard(selection: Selection): Promise<number> {
    const dead = pageOf({ ...selection, status: 'dead' }, sql`id > 0`, sql`ORDER BY id LIMIT ${rowsPerWrite}`);
    return this.#remove(sql`id IN (${dead}) AND ${stillIn('dead')}`);
  }

  /** Deletes what was delivered before a time, and nothing that was not. Gives how many went. */
  prune(before: number): Promise<number> {
    return this.#removeDelivered(sql`tried_at < ${before}`);
  }

  /** Deletes all but the newest of a subscription's delivered messages. */
  async trim(subscription: string, kept: number): Promise<number> {
    const [surplus] = await this.database.all<{ id: number }>(sql`SELECT id FROM outbox
      WHERE subscription = ${subscription} AND state = 'delivered' ORDER BY id DESC LIMIT 1 OFFSET ${kept}`);
    return surplus ? this.#removeDelivered(sql`subscription = ${subscription} AND id <= ${surplus.id}`) : 0;
  }

  /** Deletes all that a subscription has. */
  async purge(subscription: string): Promise<number> {
    const own = sql`subscription = ${subscription}`;
    await this.database.run(sql`DELETE FROM outbox_leases WHERE ${own}`);
    return this.#remove(sql`id IN (SELECT id FROM outbox WHERE ${own} LIMIT ${rowsPerWrite})`);
  }

  async subscriptions(): Promise<string[]> {
    const found = await this.database.all<{ name: string }>(
      sql`${withSubscriptions} SELECT name FROM found WHERE name IS NOT NULL`,
    );
    return found.map(({ name }) => name);
  }

  /** For the named subscriptions, or all that have any message. */
  backlog(subscriptions?: readonly string[]): Promise<Backlog[]> {
    const count = sql`SELECT count(*) FROM outbox WHERE subscription = found.name`;
    return this.database.all(sql`${withSubscriptions} SELECT name AS subscription,
      (${count} AND state IN ('ready', 'waiting', 'behind')) AS pending, (${count} AND state = 'dead') AS dead
      FROM found WHERE name ${subscriptions ? oneOf(subscriptions) : sql`IS NOT NULL`}`);
  }

  #removeDelivered(where: Query): Promise<number> {
    return this.#remove(sql`${stillIn('delivered')}
      AND id IN (SELECT id FROM outbox WHERE state = 'delivered' AND ${where} LIMIT ${rowsPerWrite})`);
  }

  async #remove(some: Query): Promise<number> {
    for (let count = 0; ; await nextTurn()) {
      const removed = await this.database.run(sql`DELETE FROM outbox WHERE ${some} RETURNING 1`);
      count += removed.length;
      if (removed.length < rowsPerWrite) return count;
    }
  }
}

/** A replay may come between choosing rows and deleting them. Written so that no index on the state is used for it. */
function stillIn(state: string): Query {
  return sql`state || '' = ${state}`;
}

function statesFor({ status }: Selection): string[] {
  return status ? statesOf[status] : Object.values(statesOf).flat();
}

/** The ids of a page. Each state is read in order from its own part of the index, so a page costs only its length. */
function pageOf(selection: Selection, range: Query, order: Query): Query {
  const { subscription, jobId, messageId, since } = selection;
  const terms = [sql`subscription = ${subscription}`, range];
  if (messageId !== undefined) terms.push(sql`message_id = ${messageId}`);
  if (since !== undefined) terms.push(sql`created_at >= ${since}`);
  const where = joined(terms, ' AND ');
  const states = statesFor(selection);
  if (jobId !== undefined) {
    return sql`SELECT id FROM outbox ${either(sql`INDEXED BY outbox_by_job`, sql``)}
      WHERE job_id = ${jobId} AND ${where} AND state ${oneOf(states)} ${order}`;
  }
  const parts = states.map(
    (state) => sql`SELECT id FROM (SELECT id FROM outbox WHERE ${where} AND state = ${state} ${order}) AS part`,
  );
  return sql`SELECT id FROM (${joined(parts, ' UNION ALL ')}) AS parts ${order}`;
}
