import { Batches, type StoredBatch } from '../store/batches.js';
import type { Hub } from './hub.js';
import { timeOf } from './views.js';

export async function batchViews(hub: Hub, stored: StoredBatch[]) {
  const counts = await new Batches(hub.database).counts(stored.map(({ id }) => id));
  return stored.map(({ id, pipeline, version, status, size, createdAt }) => {
    const all = { running: 0, paused: 0, completed: 0, dropped: 0, failed: 0, cancelled: 0, rejected: 0 };
    for (const row of counts) if (row.id === id) all[row.status] = row.count;
    const { rejected, ...jobs } = all;
    const arrived = status !== 'receiving' && status !== 'interrupted';
    return {
      ...{ id, pipeline, version: version ?? undefined },
      status: arrived ? (jobs.running + jobs.paused > 0 ? 'running' : 'ended') : status,
      ...{ createdAt: timeOf(createdAt), size: size ?? undefined, jobs, rejected },
    };
  });
}
