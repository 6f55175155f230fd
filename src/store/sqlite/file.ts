import { existsSync } from 'node:fs';
import Database from 'better-sqlite3';
import { migrations } from '../migrations.js';
import { StoreError } from '../store-error.js';

/** "Mill" in ASCII. */
const applicationId = 0x4d696c6c;

/** Opens the database at the current schema. One that is newer, or is not ours, is refused before any write. */
export function openDatabase(path: string, steps: readonly string[] = migrations): Database.Database {
  if (existsSync(path) && existsSync(`${path}-wal`)) checkWithoutWriting(path, steps);
  const database = new Database(path);
  try {
    const version = checkedVersion(database, steps);
    // These take effect only before the first write. Without the second, the file never shrinks.
    if (version === 0) database.exec('PRAGMA page_size = 8192; PRAGMA auto_vacuum = INCREMENTAL');
    database.pragma('journal_mode = WAL');
    // SQLite reopens a WAL database at NORMAL, where a power cut can undo a commit.
    database.pragma('synchronous = FULL');
    database.pragma('fullfsync = ON');
    database.pragma('wal_autocheckpoint = 2000');
    database.pragma('journal_size_limit = 67108864');
    if (version < steps.length) migrate(database, steps, version);
    // A backup is in another journal mode, and has no log until it is next read.
    else hasTables(database);
    return database;
  } catch (error) {
    database.close();
    throw explainDamage(path, error);
  }
}

/** For looking at a folder that another process may be using. */
export function openToRead(path: string): Database.Database {
  if (!existsSync(path)) throw new StoreError(`there is no ${path}; name the data folder with --data`);
  checkWithoutWriting(path, migrations);
  return new Database(path, { readonly: true });
}

/** Says what to do where the error means a damaged file. Any other error is given back as it is. */
export function explainDamage(path: string, error: unknown): unknown {
  if (!/^SQLITE_(NOTADB|CORRUPT)/.test((error as { code?: string }).code ?? '')) return error;
  return new StoreError(`${path} is damaged or is not a database; restore it, or choose another folder with --data`);
}

/** A connection that may write merges a leftover log into the file as it closes. */
function checkWithoutWriting(path: string, steps: readonly string[]): void {
  const database = new Database(path, { readonly: true });
  try {
    checkedVersion(database, steps);
  } catch (error) {
    throw explainDamage(path, error);
  } finally {
    database.close();
  }
}

function checkedVersion(database: Database.Database, steps: readonly string[]): number {
  const path = database.name;
  const version = database.pragma('user_version', { simple: true }) as number;
  if (version > 0 ? database.pragma('application_id', { simple: true }) !== applicationId : hasTables(database)) {
    throw new StoreError(`${path} is not a Millrace database; choose another folder with --data`);
  }
  if (version > steps.length) {
    throw new StoreError(
      `${path} was written by a newer Millrace (schema ${version}; this one reads up to ${steps.length}); ` +
        'upgrade Millrace, or choose another folder with --data',
    );
  }
  return version;
}

function hasTables(database: Database.Database): boolean {
  return database.prepare('SELECT 1 FROM sqlite_schema').get() !== undefined;
}

/** In one transaction, so that a crash leaves the old schema whole. */
function migrate(database: Database.Database, steps: readonly string[], from: number): void {
  database.transaction(() => {
    for (const step of steps.slice(from)) database.exec(step);
    if (from === 0) database.exec("INSERT INTO meta VALUES ('secret', lower(hex(randomblob(32))))");
    database.pragma(`application_id = ${applicationId}`);
    database.pragma(`user_version = ${steps.length}`);
  })();
}
