import type { HeldJob } from './held-job.js';
import type { Parking } from './parking.js';

/** Tasks that wait for the same thing. */
export interface Wait {
  /** None for jobs that have left memory until their time comes. */
  step: string | undefined;
  /** Completes "waiting for". */
  reason: string;
  count: number;
}

export function countWaits(jobs: Iterable<Pick<HeldJob, 'job' | 'tasks' | 'stepPrefix'>>, parking?: Parking): Wait[] {
  const waits = new Map<string, Wait>();
  const count = (step: string | undefined, reason: string, tasks = 1) => {
    const wait = waits.get(`${step} ${reason}`) ?? { step, reason, count: 0 };
    wait.count += tasks;
    waits.set(`${step} ${reason}`, wait);
  };
  for (const { job, tasks, stepPrefix } of jobs) {
    if (job.end) continue;
    for (const { open } of job.blocks.values()) {
      if (!open || open.failure) continue;
      const step = stepPrefix + open.id;
      const task = tasks.find(({ number }) => number === open.attempt?.task);
      if (task) count(step, task.holder?.whyWaiting() ?? 'the disk');
      else if (open.attempt?.away) count(step, open.attempt.away.queue === undefined ? 'a reply' : 'a worker');
      else if (open.signal !== undefined) count(step, 'a signal');
      else if (open.attempt?.task !== undefined) count(step, 'its call');
      else if (open.attempt) count(step, `a retry after ${open.attempt.after}`);
      else if (open.sleepUntil !== undefined) count(step, 'its time');
    }
  }
  if (parking?.count) {
    count(undefined, `a retry or a wait step, the next at ${new Date(parking.soonest).toISOString()}`, parking.count);
  }
  return [...waits.values()].sort((first, second) => second.count - first.count);
}
