import { hash } from 'node:crypto';
import { type FileHandle, mkdir, open, stat } from 'node:fs/promises';
import { join } from 'node:path';
import type Sqlite from 'better-sqlite3';
import type { BlobStore } from '../blobs.js';
import { type Database, runNode } from '../database.js';
import { FileBlobs } from '../file-blobs.js';
import { defaultTenant } from '../journal.js';
import { releaseJobsOf } from '../roster.js';
import { Query, type Steps, sql } from '../sql.js';
import type { Writes } from '../writes.js';
import { explainDamage, openDatabase, openToRead } from './file.js';
import { type LockOptions, lockFolder } from './lock.js';
import { prepareWrites } from './writes.js';

/** One engine owns a data folder, so a server is always the same node. */
const serverNode = 1;
const statementsMax = 500;

export function databasePath(folder: string): string {
  return join(folder, 'millrace.db');
}

export async function openSqlite(folder: string, lock: LockOptions): Promise<Database> {
  await mkdir(folder, { recursive: true, mode: 0o700 });
  const unlock = await lockFolder(folder, lock);
  const path = databasePath(folder);
  let file: Sqlite.Database | undefined;
  let log: FileHandle | undefined;
  try {
    file = openDatabase(path);
    log = await open(`${path}-wal`, 'r+');
    return new SqliteDatabase(folder, file, log, unlock);
  } catch (error) {
    await log?.close();
    file?.close();
    unlock();
    throw explainDamage(path, error);
  }
}

/** Takes no lock, and refuses every write. */
export function readSqlite(folder: string): Database {
  return new SqliteDatabase(folder, openToRead(databasePath(folder)), undefined, () => {});
}

class SqliteDatabase implements Database {
  readonly shared = false;
  readonly alone = true;
  readonly leased = true;
  readonly secret: string;
  node = runNode;
  firstJobId: number;
  readonly #statements = new Map<string, Sqlite.Statement>();
  readonly #write: (writes: Writes) => void;
  readonly #transact: (steps: Steps<unknown, Query | Writes>) => unknown;
  /** The last commit, until it is on disk. */
  #syncing: Promise<void> | undefined;

  constructor(
    private readonly folder: string,
    private readonly file: Sqlite.Database,
    private readonly log: FileHandle | undefined,
    private readonly unlock: () => void,
  ) {
    this.secret = file.prepare("SELECT value FROM meta WHERE key = 'secret'").pluck().get() as string;
    this.firstJobId = this.#nextJobId();
    this.#write = prepareWrites(file);
    this.#transact = file.transaction((steps: Steps<unknown, Query | Writes>) => {
      let step = steps.next([]);
      while (!step.done) {
        const { value } = step;
        if (!(value instanceof Query)) this.#write(value);
        step = steps.next(value instanceof Query ? this.#rows(value) : []);
      }
      return step.value;
    });
  }

  async all<Row>(query: Query): Promise<Row[]> {
    const rows = this.#rows(query);
    if (this.#syncing) await this.#syncing;
    return rows as Row[];
  }

  run<Row>(query: Query): Promise<Row[]> {
    return this.transaction(function* () {
      return (yield query) as Row[];
    });
  }

  async transaction<Result>(steps: () => Steps<Result>, { hasty = false } = {}): Promise<Result> {
    return hasty ? this.#withoutSync(steps) : this.commit(steps);
  }

  /**
   * In WAL mode, all that FULL adds to NORMAL is a sync of the log after each commit. Making that same sync here takes
   * it off the main thread, so that calls go on while the disk works.
   */
  async commit<Result>(steps: () => Steps<Result, Query | Writes>): Promise<Result> {
    const result = this.#withoutSync(steps);
    const syncing = this.log?.datasync();
    this.#syncing = syncing;
    try {
      await syncing;
    } finally {
      if (this.#syncing === syncing) this.#syncing = undefined;
    }
    return result;
  }

  async join(): Promise<void> {
    this.node = serverNode;
    this.firstJobId = Math.max(this.firstJobId, this.#nextJobId());
    await this.leave();
  }

  async leave(): Promise<void> {
    await this.run(releaseJobsOf(sql`${serverNode}`));
  }

  async members(): Promise<number[]> {
    return [this.node];
  }

  async ask(): Promise<undefined> {
    return undefined;
  }

  ring(): void {}

  async blobsOf(tenant: string): Promise<BlobStore> {
    const own = tenant === defaultTenant ? [] : ['tenants', hash('sha256', tenant).slice(0, 32)];
    return FileBlobs.open(join(this.folder, 'blobs', ...own));
  }

  async fingerprint(): Promise<string> {
    const { ino, birthtimeNs } = await stat(this.file.name, { bigint: true });
    return `${ino} ${birthtimeNs}`;
  }

  async shrink(): Promise<void> {
    // In steps, so that shrinking needs little free disk itself.
    while ((this.file.pragma('freelist_count', { simple: true }) as number) > 0) {
      this.file.exec('PRAGMA incremental_vacuum(1000)');
    }
    this.file.pragma('wal_checkpoint(TRUNCATE)');
  }

  async close(): Promise<void> {
    try {
      await this.log?.close();
      this.file.close();
    } finally {
      this.unlock();
    }
  }

  #withoutSync<Result>(steps: () => Steps<Result, Query | Writes>): Result {
    this.file.exec('PRAGMA synchronous = NORMAL');
    try {
      return this.#transact(steps()) as Result;
    } finally {
      this.file.exec('PRAGMA synchronous = FULL');
    }
  }

  #rows(query: Query): unknown[] {
    const parameters: unknown[] = [];
    const text = query.render('sqlite', parameters);
    let statement = this.#statements.get(text);
    if (!statement) {
      if (this.#statements.size >= statementsMax) this.#statements.clear();
      statement = this.file.prepare(text);
      this.#statements.set(text, statement);
    }
    if (statement.reader) return statement.all(parameters);
    statement.run(parameters);
    return [];
  }

  #nextJobId(): number {
    return this.file.prepare('SELECT coalesce(max(id), 0) + 1 FROM jobs').pluck().get() as number;
  }
}
