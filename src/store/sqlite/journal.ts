import type Database from 'better-sqlite3';
import type { JobEvent } from '../../core/events.js';
import type { Json } from '../../value/json.js';
import { PayloadCodec } from '../payload.js';
import type { Commit, Journal, StoredJob, Usage } from '../store.js';
import { noWrites, type Writer } from './writes.js';

export const readQueries = {
  job: 'SELECT position FROM jobs WHERE id = ?',
  entries: 'SELECT body FROM journal WHERE job_id = ? ORDER BY version',
  part: 'SELECT body FROM parts WHERE key = ?',
  cached: 'SELECT body FROM cache WHERE digest = ? AND stored_at > ?',
  spare: `SELECT id, body FROM spares
    WHERE lineage = (SELECT lineage FROM batches WHERE id = ?) AND digest = ? AND id > ? ORDER BY id LIMIT 1`,
  usage:
    'SELECT service, at, cost, expires_at AS expiresAt FROM usage WHERE service = ? AND expires_at >= ? ORDER BY at',
} as const;

export class SqliteJournal implements Journal {
  readonly secret: string;
  readonly firstJobId: number;
  protected readonly codec: PayloadCodec;
  readonly #query: Record<keyof typeof readQueries, Database.Statement>;

  constructor(
    protected readonly database: Database.Database,
    protected readonly writer: Writer,
  ) {
    const prepared = Object.entries(readQueries).map(([name, sql]) => [name, database.prepare(sql)]);
    const query = Object.fromEntries(prepared) as Record<keyof typeof readQueries, Database.Statement>;
    for (const single of [query.entries, query.part, query.cached]) single.pluck();
    this.#query = query;
    this.secret = database.prepare("SELECT value FROM meta WHERE key = 'secret'").pluck().get() as string;
    this.firstJobId = database.prepare('SELECT coalesce(max(id), 0) + 1 FROM jobs').pluck().get() as number;
    this.codec = new PayloadCodec((key) => query.part.get(key) as string);
  }

  async commit({ at, jobs, cached, sparesUsed, usage }: Commit): Promise<number[]> {
    const writes = noWrites();
    const parts = new Map<string, string>();
    const written = jobs.map(({ id, version, placement, events, status, step }) => {
      const { pipelineId, batchId, position, parentId } = placement;
      if (version === 1) writes.newJobs.push(id, pipelineId, batchId, position, parentId, status, at);
      else if (status) writes.statuses.push(status, id);
      const { body, refs, bytes } = this.codec.encode(events, parts);
      writes.entries.push(id, version, step, refs, body);
      return bytes;
    });
    for (const { digest, result, expiresAt } of cached) {
      const { refs, body } = this.codec.encode([result], parts);
      writes.cached.push(digest, at, expiresAt && Math.ceil(expiresAt), refs, body);
    }
    for (const [key, body] of parts) writes.parts.push(key, body);
    writes.sparesUsed = sparesUsed;
    if (usage.length > 0) writes.usageExpired.push(at);
    for (const use of usage) writes.usage.push(use.service, use.at, use.cost, Math.ceil(use.expiresAt));
    try {
      await this.writer.write(writes);
    } catch (error) {
      // The rollback took its new parts with it.
      this.codec.forget();
      throw error;
    }
    return written;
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
    const row = this.#query.job.get(id) as { position: number | null } | undefined;
    if (!row) throw new Error(`job ${id} is not in the store`);
    const events: JobEvent[] = [];
    const parts = new Map<string, { value: Json; bytes: number }>();
    let bytes = 0;
    const entries = this.#query.entries.all(id) as string[];
    for (const body of entries) {
      for (const event of this.codec.decode(body, parts) as JobEvent[]) events.push(event);
      bytes += body.length;
    }
    for (const part of parts.values()) bytes += part.bytes;
    return { id, version: entries.length, position: row.position ?? undefined, events, bytes };
  }

  #result(body: string): Json {
    return (this.codec.decode(body) as Json[])[0] as Json;
  }
}
