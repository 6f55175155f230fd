import type { JobStatus } from '../core/events.js';
import type { JobRow } from '../store/search.js';
import { type Control, type ControlAction, control } from './control.js';
import type { Hub } from './hub.js';
import { Problem } from './problem.js';
import { allJobs, type Criteria } from './search.js';

/** Each job is loaded to be told, so these bound the memory. */
const jobsAtOnce = 250;
const bytesAtOnce = 32 * 1024 * 1024;
const refusalsShown = 100;

const fitFor: Record<ControlAction, JobStatus[]> = {
  cancel: ['running', 'paused'],
  pause: ['running'],
  resume: ['paused'],
  retry: ['failed', 'cancelled'],
  rerun: ['completed', 'dropped', 'failed', 'cancelled'],
};

export interface BulkOutcome {
  /** Of the jobs found, those whose status allows the action. */
  matched: number;
  changed: number;
  refused: number;
  /** The first of those. */
  refusals: { id: string; detail: string }[];
}

/** Does one thing to every job that a search finds, each once. */
export async function controlAll(hub: Hub, criteria: Criteria, order: Control): Promise<BulkOutcome> {
  const outcome: BulkOutcome = { matched: 0, changed: 0, refused: 0, refusals: [] };
  const statuses = fitFor[order.action].filter((status) => criteria.statuses?.includes(status) ?? true);
  const tell = async ({ key }: JobRow) => {
    outcome.matched++;
    try {
      if ((await control(hub, key, order, criteria.tenants)).changed) outcome.changed++;
    } catch (error) {
      if (!(error instanceof Problem) || !hub.engine?.running || error.status === 400) throw error;
      if (outcome.refused++ < refusalsShown) outcome.refusals.push({ id: key, detail: error.message });
    }
  };
  for await (const rows of allJobs(hub, { ...criteria, statuses }, jobsAtOnce)) {
    while (rows.length > 0) {
      let bytes = 0;
      const over = rows.findIndex((row) => {
        bytes += row.bytes;
        return bytes > bytesAtOnce;
      });
      await Promise.all(rows.splice(0, over === -1 ? rows.length : over + 1).map(tell));
    }
  }
  return outcome;
}
