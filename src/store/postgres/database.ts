import { hash, randomUUID } from 'node:crypto';
import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../value/fault.js';
import type { Json } from '../../value/json.js';
import type { BlobStore } from '../blobs.js';
import { type Database, type Peer, runNode } from '../database.js';
import { migrations } from '../migrations.js';
import { Query, type Steps, sql } from '../sql.js';
import type { LockOptions } from '../sqlite/lock.js';
import { StoreError } from '../store-error.js';
import { type Writes, writeColumns } from '../writes.js';
import { DatabaseBlobs } from './blobs.js';
import { Link, type Site } from './link.js';
import { Member } from './member.js';
import { type Layout, migrate } from './migrate.js';
import { enrol } from './nodes.js';
import { lockRuns, type RunLock } from './run-lock.js';
import { type Step, transact } from './transaction.js';
import { WriteStatements } from './writes.js';

const jobsPerNode = 2 ** 32;
const connectionsMax = 8;
/** The longest that a statement may take, however short the lease. */
const statementMsMax = 60_000;
/** A commit reaches rows by their keys alone, so one plan serves, whatever the size of the tables when it was made. */
const byKeys = `SET plan_cache_mode = force_generic_plan;
  SET enable_hashjoin = off; SET enable_mergejoin = off; SET enable_bitmapscan = off;
  SELECT set_config(name, 'lz4', false) FROM pg_settings WHERE name = 'default_toast_compression' AND 'lz4' = ANY(enumvals);`;

export interface PostgresSettings {
  url: string;
  /** For what is on its way into the database. */
  data: string;
  leaseMs: number;
  /** What messages call it. */
  described: string;
  onNotice?: ((message: string) => void) | undefined;
}

/** Without `lock` it works beside whoever else is there. */
export async function openPostgres(
  settings: PostgresSettings,
  lock?: LockOptions,
  steps: readonly string[] = migrations,
): Promise<Database> {
  const { url, leaseMs } = settings;
  const site: Site = { url, leaseMs, name: `millrace ${randomUUID()}`, onReach() {} };
  const link = new Link(site, { connections: 1 });
  const layout = await link
    .use((connection) => migrate(connection, steps))
    .catch((error) => Promise.reject(new StoreError(`cannot use ${settings.described}: ${messageOf(error)}`)))
    .finally(() => link.close());
  const database = new PostgresDatabase(settings, site.name, layout);
  if (lock) await database.takeLock(lock).catch((error) => database.close().then(() => Promise.reject(error)));
  return database;
}

class PostgresDatabase implements Database {
  readonly shared = true;
  readonly secret: string;
  node = runNode;
  #reachable = true;
  /** Its row in `nodes`, if it has one. */
  #seat = 0;
  readonly #site: Site;
  readonly #link: Link;
  /** The engine's commits wait behind nothing. */
  readonly #commits: Link;
  readonly #writes: WriteStatements;
  #member: Member | undefined;
  #lock: RunLock | undefined;

  constructor(
    private readonly settings: PostgresSettings,
    name: string,
    layout: Layout,
  ) {
    const { url, leaseMs } = settings;
    this.secret = layout.secret;
    this.#site = { url, leaseMs, name, onReach: (trouble) => this.#reached(trouble) };
    const setup = `SET statement_timeout = ${statementMsMax};`;
    const timeoutMs = statementMsMax + leaseMs;
    this.#link = new Link(this.#site, { connections: connectionsMax, setup, timeoutMs });
    this.#commits = new Link(this.#site, { connections: 1, setup: setup + byKeys, timeoutMs });
    this.#writes = new WriteStatements(layout.types);
  }

  get firstJobId(): number {
    return this.#seat * jobsPerNode;
  }

  get alone(): boolean {
    return this.#member?.post.alone ?? true;
  }

  get leased(): boolean {
    return this.#member?.leased ?? true;
  }

  async takeLock(options: LockOptions): Promise<void> {
    await mkdir(this.settings.data, { recursive: true, mode: 0o700 });
    this.#lock = await lockRuns(this.#site, this.#link, options);
    this.#seat = this.#lock.seat;
  }

  all<Row>(query: Query): Promise<Row[]> {
    const link = this.#link;
    return link.insist(() => link.use((connection) => connection.ask<Row>(query)));
  }

  run<Row>(query: Query): Promise<Row[]> {
    return this.transaction(function* () {
      return (yield query) as Row[];
    });
  }

  transaction<Result>(steps: () => Steps<Result>, { hasty = false } = {}): Promise<Result> {
    return transact(this.#link, steps, { hasty });
  }

  commit<Result>(steps: () => Steps<Result, Query | Writes>): Promise<Result> {
    const seat = this.#seat;
    const statementsOf = (writes: Writes) => {
      for (let at = 0; at < writes.newJobs.length; at += writeColumns.newJobs.length) {
        if ((writes.newJobs[at] as number) >= (seat + 1) * jobsPerNode)
          throw new Error(`node ${seat} is out of job ids`);
      }
      return this.#writes.of(writes, seat);
    };
    return transact(this.#commits, function* (): Steps<Result, Step> {
      const running = steps();
      let step = running.next([]);
      while (!step.done) step = running.next(yield step.value instanceof Query ? step.value : statementsOf(step.value));
      return step.value;
    });
  }

  async join(peer: Peer): Promise<void> {
    const before = this.#member;
    const site = this.#site;
    await before?.end();
    const node = await this.transaction(function* () {
      if (before) yield* before.resign();
      return yield* enrol(site.name, 'serve', site.leaseMs);
    });
    this.node = this.#seat = node;
    this.#member = new Member(node, site, this.#link, peer, () => {
      this.#link.cut();
      this.#commits.cut();
    });
    await this.#member.begin();
  }

  async leave(): Promise<void> {
    const member = this.#member;
    if (!member) return;
    await member.end();
    // Where the database is away, the end of the lease does the same.
    const resigned = this.transaction(() => member.resign()).catch((error) => {
      if (!(error instanceof StoreError)) throw error;
    });
    const patience = new AbortController();
    await Promise.race([resigned, sleep(this.#site.leaseMs, undefined, patience)]).finally(() => patience.abort());
  }

  async members(): Promise<number[]> {
    const found = await this.all<{ id: number }>(sql`SELECT id FROM nodes WHERE expires_at IS NOT NULL ORDER BY id`);
    return found.map(({ id }) => id);
  }

  async ask(node: number, question: Json): Promise<Json | undefined> {
    return this.#member?.post.ask(node, question);
  }

  ring(bell: string): void {
    this.#member?.post.ring(bell);
  }

  async blobsOf(tenant: string): Promise<BlobStore> {
    return new DatabaseBlobs(this, tenant, join(this.settings.data, 'partial', hash('sha256', tenant).slice(0, 32)));
  }

  async fingerprint(): Promise<string> {
    const [row] = await this.all<{ id: string }>(
      sql`SELECT current_database() || ' ' || CAST('jobs' AS regclass)::oid AS id`,
    );
    return row?.id ?? '';
  }

  /** PostgreSQL uses freed space again by itself. */
  async shrink(): Promise<void> {}

  async close(): Promise<void> {
    await Promise.all([this.#member?.end(), this.#link.close(), this.#commits.close()]);
    await this.#lock?.release();
  }

  #reached(trouble: string | undefined): void {
    if (this.#reachable === (trouble === undefined)) return;
    this.#reachable = !this.#reachable;
    const { described, onNotice } = this.settings;
    onNotice?.(this.#reachable ? `${described} is back` : `waiting for ${described} (${trouble})`);
  }
}
