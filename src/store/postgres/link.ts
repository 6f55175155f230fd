import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';
import { sql } from '../sql.js';
import { StoreError } from '../store-error.js';
import { Connection, classified, Lost } from './connection.js';

const retryMs = { first: 20, max: 500 };
/** A deadlock, or a failure to serialize. */
const conflictStates = ['40P01', '40001'];

const types = new pg.TypeOverrides();
types.setTypeParser(pg.types.builtins.INT8, Number);
types.setTypeParser(pg.types.builtins.NUMERIC, Number);

/** What all of a process's connections have in common. */
export interface Site {
  url: string;
  /** As `pg_stat_activity` shows it; unique to this process. */
  name: string;
  leaseMs: number;
  /** Called when the database stops answering, with the reason, and when it is back. */
  onReach(trouble: string | undefined): void;
}

export interface LinkOptions {
  connections: number;
  /** Run on each new connection. */
  setup?: string;
  /** For one use of a connection, after which it is taken for dead. */
  timeoutMs?: number;
  onNotification?(payload: string): void;
}

/** A pool of connections, and the patience to wait for one that works. */
export class Link {
  readonly #pool: pg.Pool;
  readonly #connections = new Map<pg.PoolClient, Connection>();
  #closed = false;

  constructor(
    private readonly site: Site,
    private readonly options: LinkOptions,
  ) {
    this.#pool = new pg.Pool({
      ...{ connectionString: withLibpqModes(site.url), types, pipeline: true, max: options.connections },
      ...{ connectionTimeoutMillis: site.leaseMs, idleTimeoutMillis: 0 },
      ...{ keepAlive: true, keepAliveInitialDelayMillis: site.leaseMs },
    });
    // Whoever uses the connection hears of it too.
    this.#pool.on('error', () => {});
    this.#pool.on('connect', (client) => client.on('error', () => {}));
    this.#pool.on('remove', (client) => this.#connections.delete(client));
  }

  /** One try. */
  async use<Result>(work: (connection: Connection) => Promise<Result>): Promise<Result> {
    if (this.#closed) throw new StoreError('the database has been closed');
    const client = await this.#pool.connect().catch((error) => Promise.reject(classified(error)));
    const known = this.#connections.get(client);
    const connection = known ?? new Connection(client);
    const { timeoutMs, setup = '', onNotification } = this.options;
    const timeout = timeoutMs && setTimeout(() => connection.cut(), timeoutMs);
    let usable = known !== undefined;
    try {
      if (!known) {
        this.#connections.set(client, connection);
        client.on('notification', ({ payload = '' }) => onNotification?.(payload));
        // A standby would answer reads, with rows that are out of date.
        const [server] = await connection.ask<{ standby: boolean }>(sql`SELECT pg_is_in_recovery() AS standby`);
        if (server?.standby) throw new Lost('it is a standby');
        await connection.script(settingsOf(this.site) + setup);
        usable = true;
      }
      return await work(connection);
    } catch (error) {
      usable &&= !(error instanceof Lost);
      throw error;
    } finally {
      clearTimeout(timeout);
      if (!usable) connection.cut();
      client.release(!usable);
    }
  }

  /** Tries until the database has answered, or the link is closed. */
  async insist<Result>(attempt: () => Promise<Result>): Promise<Result> {
    let lost = false;
    for (let waitMs = retryMs.first; ; waitMs = Math.min(retryMs.max, waitMs * 2)) {
      try {
        const result = await attempt();
        if (lost) this.site.onReach(undefined);
        return result;
      } catch (error) {
        if (!(error instanceof Lost) && !conflictStates.includes((error as pg.DatabaseError).code ?? '')) throw error;
        // Once is a connection that had gone stale.
        if (error instanceof Lost && waitMs > retryMs.first && !this.#closed) {
          lost = true;
          this.site.onReach(error.message);
        }
      }
      await sleep(waitMs * (0.5 + Math.random() / 2));
    }
  }

  /** For when the way to the database has fallen silent: what is under way is tried again on new connections. */
  cut(): void {
    for (const connection of this.#connections.values()) connection.cut();
  }

  async close(): Promise<void> {
    if (this.#closed) return;
    this.#closed = true;
    const patience = setTimeout(() => this.cut(), this.site.leaseMs / 10);
    await this.#pool.end();
    clearTimeout(patience);
  }
}

/** Left to itself, the driver takes these for `verify-full`, and prints a warning. */
function withLibpqModes(url: string): string {
  return /[?&]sslmode=(?:prefer|require|verify-ca)(?:&|$)/.test(url) ? `${url}&uselibpqcompat=true` : url;
}

/**
 * A frozen process must lose its locks before its lease ends. The planner's figures for tables that work as queues are
 * always stale, so it is told to use their indexes regardless, and to plan with the values at hand.
 */
function settingsOf({ name, leaseMs }: Site): string {
  return `
    SET search_path = millrace; SET application_name = '${name}'; SET client_min_messages = error;
    SET default_transaction_isolation = 'read committed'; SET lock_timeout = 0; SET statement_timeout = 0;
    SET idle_in_transaction_session_timeout = ${Math.ceil(leaseMs / 2)};
    SET tcp_keepalives_idle = ${Math.ceil(leaseMs / 1000)}; SET tcp_keepalives_interval = 2; SET tcp_keepalives_count = 3;
    SET jit = off; SET enable_seqscan = off; SET random_page_cost = 1.1; SET plan_cache_mode = force_custom_plan;
    SET max_parallel_workers_per_gather = 0;
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off';`;
}
