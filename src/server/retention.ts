import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod';
import { positiveDuration } from '../steps/fields.js';
import { blobOwners } from '../store/blob-owners.js';
import { countJobs } from '../store/counts.js';
import { dropUnusedPins } from '../store/pins.js';
import { Retention } from '../store/retention.js';
import { sql } from '../store/sql.js';
import type { Server } from './server.js';

const roundMs = { min: 250, max: 60_000 };
/** Listing every blob is slow, so it is done less often. */
const blobRoundMsMax = 3_600_000;

const periods = z.strictObject({
  jobs: positiveDuration.describe('How long a job is kept after it has ended'),
  failed: positiveDuration.optional().describe('The same for failed jobs, where that is to differ'),
  cache: positiveDuration.optional().describe('How long a result that was cached with no lifetime is kept'),
  blobs: positiveDuration.prefault('1d').describe('How long a blob that nothing refers to is kept after it was stored'),
});

/** `retention: 7d` is short for `retention: {jobs: 7d}`. */
export const retentionSettings = z.preprocess(
  (given) => (typeof given === 'object' ? given : { jobs: given }),
  periods,
);

/** Keeps the disk level. Without settings, only cached results that have expired are deleted. */
export function retention(server: Server): void {
  const stop = new AbortController();
  let sweeping: Promise<void> | undefined;
  server.onStart.push(() => {
    sweeping = sweepUntil(server, stop.signal);
  });
  server.onStop.push(() => {
    stop.abort();
    return sweeping;
  });
}

async function sweepUntil(server: Server, signal: AbortSignal): Promise<void> {
  const settings = server.config.retention;
  const shortest = Math.min(settings?.jobs ?? Number.POSITIVE_INFINITY, settings?.failed ?? Number.POSITIVE_INFINITY);
  const everyMs = Math.max(roundMs.min, Math.min(roundMs.max, shortest / 4));
  const store = new Retention(server.hub.database);
  for (let blobsAt = 0; !signal.aborted; ) {
    try {
      await sleep(everyMs, undefined, { signal });
      while (!signal.aborted && (await store.dropExpiredCache(Date.now())));
      if (!settings) continue;
      await sweepJobs(server, store, settings, signal);
      if (Date.now() < blobsAt) continue;
      await sweepBlobs(server, settings.blobs, signal);
      blobsAt = Date.now() + Math.min(blobRoundMsMax, settings.blobs / 2);
    } catch (error) {
      if (!signal.aborted) server.log.error({ err: error }, 'retention failed, and will try again');
    }
  }
}

async function sweepJobs(
  { hub, log, outbox }: Server,
  store: Retention,
  periodsMs: z.output<typeof periods>,
  signal: AbortSignal,
) {
  const { jobs, failed = jobs, cache = jobs } = periodsMs;
  const now = Date.now();
  // A run's batch is deleted by the run that supersedes it, or by `clean`.
  const ended = sql`child = 0 AND version IS NOT NULL AND status NOT IN ('running', 'paused')`;
  let deleted = 0;
  for (const cell of await countJobs(hub.database, ended)) {
    for await (const count of store.dropJobs(cell, now - (cell.status === 'failed' ? failed : jobs))) {
      signal.throwIfAborted();
      deleted += count;
      await new Promise(setImmediate);
    }
  }
  await outbox.prune(now - jobs);
  while (!signal.aborted && (await store.dropOldCache(now - cache)));
  await store.dropEmptyBatches(now - jobs);
  await dropUnusedPins(hub.database, now - jobs);
  while (!signal.aborted && (await store.dropStrays(now - failed)));
  if (deleted > 0) log.debug({ jobs: deleted }, 'retention has deleted jobs');
}

async function sweepBlobs({ hub }: Server, graceMs: number, signal: AbortSignal): Promise<void> {
  const spareFrom = Date.now() - graceMs;
  const inUse = (key: string) => {
    signal.throwIfAborted();
    return hub.journal.isInUse(key);
  };
  for (const tenant of new Set([...(await hub.pipelines.definitions.tenants()), ...(await blobOwners(hub.database))])) {
    await (await hub.database.blobsOf(tenant)).keepOnly(inUse, spareFrom);
  }
}
