import type { JobEvent } from '../core/events.js';
import type { Json } from '../value/json.js';
import { type Database, runNode } from './database.js';
import { gathered } from './gather.js';
import { type Commit, type Journal, MissingJob, type StoredJob, type Usage, type Written } from './journal.js';
import { claimNames } from './names.js';
import { decode, PayloadEncoder, type Shelf, shelfOf, usesParts } from './payload.js';
import { lock, oneOf, type Query, type Steps, sql } from './sql.js';
import { type Encoded, type Writes, writesOf } from './writes.js';

/** Commits that add parts share this lock, and whoever deletes parts takes it alone. */
export const partsLock = 'parts';

export const readQueries = {
  entries: (ids: number[], versionMax = Number.MAX_SAFE_INTEGER) => sql`
    SELECT id, pipeline_id AS "pipelineId", batch_id AS "batchId", position, parent_id AS "parentId", owner, body
    FROM jobs JOIN journal ON job_id = id WHERE id ${oneOf(ids)} AND version <= ${versionMax} ORDER BY id, version`,
  parts: (keys: string[]) => sql`SELECT key, body FROM parts WHERE key ${oneOf(keys)}`,
  cached: (digests: string[]) =>
    sql`SELECT digest, stored_at AS "storedAt", body FROM cache WHERE digest ${oneOf(digests)}`,
  spare: (batchId: number, digest: string, after: number) => sql`
    SELECT id, body FROM spares WHERE lineage = (SELECT lineage FROM batches WHERE id = ${batchId})
    AND digest = ${digest} AND id > ${after} ORDER BY id LIMIT 1`,
  usage: (service: string, now: number) => sql`
    SELECT service, at, cost, expires_at AS "expiresAt" FROM usage
    WHERE service = ${service} AND expires_at >= ${now} ORDER BY at`,
};

type Entry = Record<'batchId' | 'position' | 'parentId' | 'owner', number | null> & {
  id: number;
  pipelineId: number;
  body: string;
};

const nobody: ReadonlyMap<number, string> = new Map();

export class SqlJournal implements Journal {
  readonly #encoder = new PayloadEncoder();
  readonly #load = gathered((ids: number[]) => this.loadMany(ids));
  readonly #cached = gathered(async (digests: string[]) => {
    const found = await this.database.all<{ digest: string; storedAt: number; body: string }>(
      readQueries.cached(digests),
    );
    return new Map(found.map((row) => [row.digest, row]));
  });

  constructor(readonly database: Database) {}

  get secret(): string {
    return this.database.secret;
  }

  get firstJobId(): number {
    return this.database.firstJobId;
  }

  get leased(): boolean {
    return this.database.leased;
  }

  async commit(commit: Commit): Promise<Written[]> {
    const encoder = this.#encoder;
    const parts = new Map<string, string>();
    const encoded: Encoded = {
      jobs: commit.jobs.map(({ events, placement }) =>
        events.length > 0 ? encoder.encode(events, parts, placement.rootId) : undefined,
      ),
      cached: commit.cached.map(({ result }) => encoder.encode([result], parts)),
      parts,
    };
    const { node } = this.database;
    try {
      const refused = await this.database.commit(function* (): Steps<ReadonlyMap<number, string>, Query | Writes> {
        const taken = commit.jobs.some(({ names }) => names) ? yield* claimNames(commit.jobs) : nobody;
        if (parts.size > 0) yield lock(partsLock, 'shared');
        yield writesOf(commit, encoded, node, taken);
        return taken;
      });
      return commit.jobs.map(({ id }, index) => {
        const namesake = refused.get(id);
        return namesake === undefined ? (encoded.jobs[index]?.bytes ?? 0) : { namesake };
      });
    } catch (error) {
      // The rollback took its new parts with it.
      encoder.forget();
      throw error;
    }
  }

  async load(id: number): Promise<StoredJob> {
    const job = await this.#load(id);
    if (!job) throw new MissingJob(id);
    return job;
  }

  /** How many commits a job has had, unless it is gone. */
  async versionOf(id: number): Promise<number | undefined> {
    const [row] = await this.database.all<{ version: number }>(
      sql`SELECT version FROM journal WHERE job_id = ${id} ORDER BY version DESC LIMIT 1`,
    );
    return row?.version;
  }

  /** Leaves out the jobs that are not there. With `versionMax`, only each job's first so many commits. */
  async loadMany(ids: number[], versionMax?: number): Promise<Map<number, StoredJob>> {
    const entries = await this.database.all<Entry>(readQueries.entries(ids, versionMax));
    const shelf = await this.#shelfFor(entries.map(({ body }) => body));
    const jobs = new Map<number, StoredJob>();
    const { node } = this.database;
    let job: StoredJob | undefined;
    for (const { id, pipelineId, batchId, position, parentId, owner, body } of entries) {
      if (job?.id !== id) {
        const place = {
          batchId: batchId ?? undefined,
          position: position ?? undefined,
          parentId: parentId ?? undefined,
        };
        job = {
          id,
          version: 0,
          pipelineId,
          ...place,
          elsewhere: node !== runNode && owner !== node,
          events: [],
          bytes: 0,
        };
        jobs.set(id, job);
        shelf.counted.clear();
      }
      shelf.bytes = body.length;
      for (const event of decode(body, shelf) as JobEvent[]) job.events.push(event);
      job.version++;
      job.bytes += shelf.bytes;
    }
    return jobs;
  }

  async cached(digest: string, storedAfter: number): Promise<Json | undefined> {
    const row = await this.#cached(digest);
    return row && row.storedAt > storedAfter ? this.#result(row.body) : undefined;
  }

  async spare(batchId: number, digest: string, after: number): ReturnType<Journal['spare']> {
    const [row] = await this.database.all<{ id: number; body: string }>(readQueries.spare(batchId, digest, after));
    return row && { id: row.id, result: (await this.#result(row.body)) as Json };
  }

  usage(service: string, now: number): Promise<Usage[]> {
    return this.database.all(readQueries.usage(service, now));
  }

  /** Whether anything in the store refers to a blob. */
  async isInUse(key: string): Promise<boolean> {
    return (await this.database.all(sql`SELECT 1 FROM uses WHERE key = ${key} LIMIT 1`)).length > 0;
  }

  /** Gives nothing where the result was deleted while it was being read. */
  async #result(body: string): Promise<Json | undefined> {
    const shelf = await this.#shelfFor([body]);
    return shelf.whole ? (decode(body, shelf) as Json[])[0] : undefined;
  }

  /** Reads the parts that some texts refer to, and those that they refer to in turn. */
  async #shelfFor(bodies: string[]): Promise<Shelf> {
    const shelf = shelfOf();
    for (let texts = bodies; texts.length > 0; ) {
      const keys = [...new Set(texts.flatMap(usesParts))].filter((key) => !shelf.texts.has(key));
      const found =
        keys.length > 0 ? await this.database.all<{ key: string; body: string }>(readQueries.parts(keys)) : [];
      shelf.whole &&= found.length === keys.length;
      for (const { key, body } of found) shelf.texts.set(key, body);
      texts = found.map(({ body }) => body);
    }
    return shelf;
  }
}
