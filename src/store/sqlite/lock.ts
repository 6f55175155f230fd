import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import Database from 'better-sqlite3';

export interface LockOptions {
  /** What to tell those who wait, such as `run reviews`. */
  purpose: string;
  onWait?: ((holder: string) => void) | undefined;
  signal?: AbortSignal | undefined;
}

const retryMs = 100;

/**
 * Takes the data folder, waiting for whoever has it, and gives the way to release it. It is an OS file lock, which
 * Node.js lacks and SQLite lends, so it ends with its process however that ends.
 */
export async function lockFolder(folder: string, { purpose, onWait, signal }: LockOptions): Promise<() => void> {
  const holderPath = join(folder, 'lock.holder');
  const lock = new Database(join(folder, 'lock'), { timeout: 0 });
  try {
    let told: string | undefined;
    while (!tryLock(lock)) {
      await sleep(retryMs, undefined, { signal });
      const holder = readHolder(holderPath);
      if (holder !== told) onWait?.(holder);
      told = holder;
    }
    writeFileSync(holderPath, `process ${process.pid} (${purpose}, since ${new Date().toISOString()})`);
  } catch (error) {
    lock.close();
    throw error;
  }
  return () => lock.close();
}

function tryLock(lock: Database.Database): boolean {
  try {
    lock.pragma('journal_mode = MEMORY');
    lock.exec('BEGIN IMMEDIATE');
    return true;
  } catch (error) {
    if ((error as { code?: string }).code === 'SQLITE_BUSY') return false;
    throw error;
  }
}

function readHolder(path: string): string {
  try {
    return readFileSync(path, 'utf8') || 'another process';
  } catch {
    return 'another process';
  }
}
