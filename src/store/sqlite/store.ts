import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import type Database from 'better-sqlite3';
import { FileBlobs } from '../file-blobs.js';
import type { Batch, Batches, Definition, JobSummary, Store } from '../store.js';
import { explainDamage, openDatabase } from './database.js';
import { SqliteJournal } from './journal.js';
import { type LockOptions, lockFolder } from './lock.js';
import { openWriter, type Writer, writeQueries } from './writes.js';

/** Jobs retired in one transaction, which bounds the write-ahead log and what a crash repeats. */
const retiredJobsMax = 2000;
const retiredBytesMax = 64 * 1024 * 1024;

const setStatus = 'UPDATE batches SET status = ? WHERE id = ?';
const dropSpares = 'DELETE FROM spares WHERE lineage = ?';

export function databasePath(folder: string): string {
  return join(folder, 'millrace.db');
}

export async function openSqliteStore(folder: string, lock: LockOptions): Promise<Store> {
  await mkdir(folder, { recursive: true, mode: 0o700 });
  const unlock = await lockFolder(folder, lock);
  const path = databasePath(folder);
  let database: Database.Database | undefined;
  let writer: Writer | undefined;
  try {
    database = openDatabase(path);
    writer = await openWriter(database);
    return new SqliteStore(database, writer, await FileBlobs.open(join(folder, 'blobs')), unlock);
  } catch (error) {
    await writer?.close();
    database?.close();
    unlock();
    throw explainDamage(path, error);
  }
}

class SqliteStore extends SqliteJournal implements Store {
  readonly #jobsFrom: Database.Statement;

  constructor(
    database: Database.Database,
    writer: Writer,
    readonly blobs: FileBlobs,
    private readonly unlock: () => void,
  ) {
    super(database, writer);
    this.#jobsFrom = database.prepare(
      'SELECT id, position, status FROM jobs WHERE batch_id = ? AND position >= ? ORDER BY position LIMIT ?',
    );
  }

  async batches(): Promise<Batch[]> {
    const columns = `batches.id, pipeline_id AS pipelineId, lineage, name AS pipeline, inputs,
      input_digest AS inputDigest, steps_digest AS stepsDigest, status, created_at AS createdAt`;
    const sql = `SELECT ${columns} FROM batches JOIN pipelines ON pipelines.id = pipeline_id ORDER BY batches.id`;
    return this.database.prepare(sql).all() as Batch[];
  }

  async createBatch(
    definition: Definition,
    batch: Parameters<Batches['createBatch']>[1],
    predecessor?: Parameters<Batches['createBatch']>[2],
  ): Promise<Batch> {
    return this.database.transaction((): Batch => {
      const insert = (sql: string, values: object) => Number(this.#run(sql, values).lastInsertRowid);
      const pipelineId = insert('INSERT INTO pipelines VALUES (NULL, :name, :dialect, :source)', definition);
      const id = insert(
        "INSERT INTO batches VALUES (NULL, :pipelineId, 0, :inputs, :inputDigest, :stepsDigest, 'open', :createdAt)",
        { ...batch, pipelineId },
      );
      const lineage = predecessor?.lineage ?? id;
      if (predecessor) this.#run(setStatus, predecessor.status, predecessor.id);
      if (predecessor?.status !== 'donor') this.#run(dropSpares, lineage);
      this.#run('UPDATE batches SET lineage = ? WHERE id = ?', lineage, id);
      return { ...batch, id, lineage, pipelineId, pipeline: definition.name, status: 'open' };
    })();
  }

  async setBatchStatus(id: number, status: Batch['status']): Promise<void> {
    this.#run(setStatus, status, id);
  }

  async jobsFrom(batchId: number, position: number, limit: number): Promise<JobSummary[]> {
    return this.#jobsFrom.all(batchId, position, limit) as JobSummary[];
  }

  async retireBatch(batch: Batch, keep?: Parameters<Batches['retireBatch']>[1]): Promise<void> {
    const { database } = this;
    const someJobs = database.prepare('SELECT id FROM jobs WHERE batch_id = ? ORDER BY position LIMIT ?').pluck();
    const putSpare = database.prepare('INSERT INTO spares VALUES (NULL, ?, ?, ?, ?)');
    const putPart = database.prepare(writeQueries.parts);
    const dropEntries = database.prepare('DELETE FROM journal WHERE job_id = ?');
    const dropJob = database.prepare('DELETE FROM jobs WHERE id = ?');
    const retire = database.transaction((ids: number[]) => {
      const parts = new Map<string, string>();
      let bytes = 0;
      for (const id of ids) {
        const job = keep && this.loadNow(id);
        for (const { digest, result } of job ? keep(job.events) : []) {
          const { refs, body } = this.codec.encode([result], parts);
          putSpare.run(batch.lineage, digest, refs, body);
        }
        dropEntries.run(id);
        dropJob.run(id);
        bytes += job?.bytes ?? 0;
        if (bytes > retiredBytesMax) break;
      }
      for (const part of parts) putPart.run(...part);
    });
    for (;;) {
      const ids = someJobs.all(batch.id, retiredJobsMax) as number[];
      if (ids.length === 0) break;
      retire(ids);
    }
    database.transaction(() => {
      this.#run('DELETE FROM batches WHERE id = ?', batch.id);
      this.#run('DELETE FROM spares WHERE lineage = :lineage AND :lineage NOT IN (SELECT lineage FROM batches)', batch);
      this.#run('DELETE FROM pipelines WHERE id NOT IN (SELECT pipeline_id FROM batches)');
    })();
  }

  async hasSpares(lineage: number): Promise<boolean> {
    return this.database.prepare('SELECT 1 FROM spares WHERE lineage = ?').get(lineage) !== undefined;
  }

  async dropSpares(lineage: number): Promise<void> {
    this.#run(dropSpares, lineage);
  }

  async dropCache(now: number, which: 'expired' | 'all'): Promise<number> {
    return this.#run('DELETE FROM cache WHERE ? OR expires_at <= ?', Number(which === 'all'), now).changes;
  }

  async sweep(): Promise<void> {
    const { database } = this;
    const refsOf = (table: string) => `SELECT value FROM ${table}, json_each(refs) WHERE refs IS NOT NULL`;
    this.codec.forget();
    database.exec(`
      CREATE TEMP TABLE in_use (key TEXT PRIMARY KEY) WITHOUT ROWID;
      INSERT OR IGNORE INTO in_use ${['journal', 'cache', 'spares'].map(refsOf).join(' UNION ALL ')};
      DELETE FROM parts WHERE key NOT IN in_use;`);
    const inUse = database.prepare('SELECT 1 FROM in_use WHERE key = ?');
    await this.blobs.keepOnly((key) => inUse.get(key) !== undefined);
    database.exec('DROP TABLE in_use');
    // In steps, so that shrinking needs little free disk itself.
    while ((database.pragma('freelist_count', { simple: true }) as number) > 0) {
      database.exec('PRAGMA incremental_vacuum(1000)');
    }
    database.pragma('wal_checkpoint(TRUNCATE)');
  }

  async close(): Promise<void> {
    try {
      await this.writer.close();
      this.database.close();
    } finally {
      this.unlock();
    }
  }

  #run(sql: string, ...values: unknown[]): Database.RunResult {
    return this.database.prepare(sql).run(...values);
  }
}
