import type Database from 'better-sqlite3';
import type { JobEvent } from '../../core/events.js';
import type { Json } from '../../value/json.js';
import { PayloadCodec } from '../payload.js';
import type { Commit, JobWrite, Journal, StoredJob, Usage } from '../store.js';

export const journalQueries = {
  insertJob: 'INSERT INTO jobs VALUES (?, ?, ?, ?, ?, 1, ?, ?, ?, ?)',
  updateJob: 'UPDATE jobs SET version = ?, status = ?, step = ?, updated_at = ? WHERE id = ? AND version = ?',
  append: 'INSERT INTO journal VALUES (?, ?, ?, ?)',
  job: 'SELECT version, position FROM jobs WHERE id = ?',
  entries: 'SELECT body FROM journal WHERE job_id = ? ORDER BY version',
  hasPart: 'SELECT 1 FROM parts WHERE key = ?',
  putPart: 'INSERT INTO parts VALUES (?, ?)',
  part: 'SELECT body FROM parts WHERE key = ?',
  putCached: 'INSERT OR REPLACE INTO cache VALUES (?, ?, ?, ?, ?)',
  cached: 'SELECT body FROM cache WHERE digest = ? AND stored_at > ?',
  spare: `SELECT id, body FROM spares
    WHERE lineage = (SELECT lineage FROM batches WHERE id = ?) AND digest = ? AND id > ? ORDER BY id LIMIT 1`,
  dropSpare: 'DELETE FROM spares WHERE id = ?',
  putUsage: 'INSERT INTO usage VALUES (?, ?, ?, ?)',
  dropUsage: 'DELETE FROM usage WHERE expires_at < ?',
  usage:
    'SELECT service, at, cost, expires_at AS expiresAt FROM usage WHERE service = ? AND expires_at >= ? ORDER BY at',
} as const;

export class SqliteJournal implements Journal {
  readonly secret: string;
  readonly firstJobId: number;
  protected readonly codec: PayloadCodec;
  readonly #query: Record<keyof typeof journalQueries, Database.Statement>;
  readonly #commit: (commit: Commit) => number[];

  constructor(protected readonly database: Database.Database) {
    const prepared = Object.entries(journalQueries).map(([name, sql]) => [name, database.prepare(sql)]);
    const query = Object.fromEntries(prepared) as Record<keyof typeof journalQueries, Database.Statement>;
    for (const single of [query.entries, query.part, query.cached]) single.pluck();
    this.#query = query;
    this.secret = database.prepare("SELECT value FROM meta WHERE key = 'secret'").pluck().get() as string;
    this.firstJobId = database.prepare('SELECT coalesce(max(id), 0) + 1 FROM jobs').pluck().get() as number;
    this.codec = new PayloadCodec({
      put: (key, body) => void (query.hasPart.get(key) ?? query.putPart.run(key, body)),
      get: (key) => query.part.get(key) as string,
    });
    this.#commit = this.transaction((commit: Commit) => this.#write(commit));
  }

  async commit(commit: Commit): Promise<number[]> {
    return this.#commit(commit);
  }

  async load(id: number): Promise<StoredJob> {
    return this.loadNow(id);
  }

  async cached(digest: string, storedAfter: number): Promise<Json | undefined> {
    const body = this.#query.cached.get(digest, storedAfter) as string | undefined;
    return body === undefined ? undefined : this.#result(body);
  }

  async spare(batchId: number, digest: string, after: number): ReturnType<Journal['spare']> {
    const row = this.#query.spare.get(batchId, digest, after) as { id: number; body: string } | undefined;
    return row && { id: row.id, result: this.#result(row.body) };
  }

  async usage(service: string, now: number): Promise<Usage[]> {
    return this.#query.usage.all(service, now) as Usage[];
  }

  protected loadNow(id: number): StoredJob {
    const row = this.#query.job.get(id) as { version: number; position: number | null } | undefined;
    if (!row) throw new Error(`job ${id} is not in the store`);
    const events: JobEvent[] = [];
    const parts = new Map<string, { value: Json; bytes: number }>();
    let bytes = 0;
    for (const body of this.#query.entries.all(id) as string[]) {
      for (const event of this.codec.decode(body, parts) as JobEvent[]) events.push(event);
      bytes += body.length;
    }
    for (const part of parts.values()) bytes += part.bytes;
    return { id, version: row.version, position: row.position ?? undefined, events, bytes };
  }

  protected transaction<Input, Result>(work: (input: Input) => Result): (input: Input) => Result {
    const run = this.database.transaction(work);
    return (input) => {
      try {
        return run(input);
      } catch (error) {
        // The rollback took its new parts with it.
        this.codec.forget();
        throw error;
      }
    };
  }

  #result(body: string): Json {
    return (this.codec.decode(body) as Json[])[0] as Json;
  }

  #write({ at, jobs, cached, sparesUsed, usage }: Commit): number[] {
    const query = this.#query;
    const written = jobs.map((job) => this.#writeJob(job, at));
    for (const { digest, result, expiresAt } of cached) {
      const { refs, body } = this.codec.encode([result]);
      query.putCached.run(digest, at, expiresAt === undefined ? null : Math.ceil(expiresAt), refs, body);
    }
    for (const id of sparesUsed) query.dropSpare.run(id);
    if (usage.length > 0) query.dropUsage.run(at);
    for (const use of usage) query.putUsage.run(use.service, use.at, use.cost, Math.ceil(use.expiresAt));
    return written;
  }

  #writeJob({ id, version, placement, events, status, step }: JobWrite, at: number): number {
    const query = this.#query;
    if (version === 1) {
      const { pipelineId, batchId, position, parentId } = placement;
      query.insertJob.run(id, pipelineId, batchId, position, parentId, status, step, at, at);
    } else if (query.updateJob.run(version, status, step, at, id, version - 1).changes !== 1) {
      throw new Error(`job ${id} is no longer at version ${version - 1}`);
    }
    const { body, refs, bytes } = this.codec.encode(events);
    query.append.run(id, version, refs, body);
    return bytes;
  }
}
