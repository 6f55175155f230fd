import { existsSync } from 'node:fs';
import { readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { defaultDataFolder, describeStore, openStore } from '../store/open.js';
import { RunStore } from '../store/runs.js';
import { databasePath } from '../store/sqlite/database.js';
import { StoreError } from '../store/store-error.js';
import { retireSuperseded } from './choose.js';
import { removeAbandonedSpools } from './inputs.js';
import { interruptionOf } from './interruption.js';
import type { RunOptions } from './options.js';

export interface CleanOptions extends Pick<RunOptions, 'data' | 'db' | 'bucket' | 'onNotice'> {
  /** Also the batches that are unfinished or have failures, which then cannot be resumed. */
  all?: boolean | undefined;
  /** Drop only the cached results that have expired. */
  keepCache?: boolean | undefined;
}

export interface Cleaned {
  batches: number;
  /** Batches that were left, as they can be resumed. */
  kept: number;
  cached: number;
  /** Freed in the data folder. */
  bytes: number;
}

/** Frees the disk: removes the completed batches and the cache. */
export async function clean({ data = defaultDataFolder, ...options }: CleanOptions = {}): Promise<Cleaned> {
  try {
    return await cleanFolder(data, options);
  } catch (error) {
    const stopped = interruptionOf(error, data);
    if (stopped?.kind !== 'disk') throw error;
    throw new StoreError(`${stopped.message}, and cleaning needs a little room; free some and try again`);
  }
}

async function cleanFolder(data: string, { db, bucket, all, keepCache, onNotice }: CleanOptions): Promise<Cleaned> {
  if (db === undefined && !existsSync(databasePath(data))) return { batches: 0, kept: 0, cached: 0, bytes: 0 };
  const onWait = (holder: string) =>
    onNotice?.(`Waiting for ${holder}, which is using ${describeStore({ data, db })}.`);
  const store = new RunStore(await openStore({ data, db, bucket, onNotice }, { purpose: 'clean', onWait }));
  try {
    const before = await sizeOf(data);
    await retireSuperseded(store);
    const batches = await store.batches();
    const doomed = batches.filter(({ status }) => all || status === 'completed');
    // Marked first, so that a crash cannot leave half a batch to be resumed.
    for (const { id } of doomed) await store.setBatchStatus(id, 'superseded');
    await retireSuperseded(store);
    const cached = await store.dropCache(Date.now(), keepCache ? 'expired' : 'all');
    await store.sweep();
    await removeAbandonedSpools(data);
    const bytes = Math.max(0, before - (await sizeOf(data)));
    return { batches: doomed.length, kept: batches.length - doomed.length, cached, bytes };
  } finally {
    await store.database.close();
  }
}

async function sizeOf(folder: string): Promise<number> {
  let bytes = 0;
  for (const name of await readdir(folder, { recursive: true })) {
    bytes += await stat(join(folder, name)).then(
      ({ size }) => size,
      () => 0,
    );
  }
  return bytes;
}
