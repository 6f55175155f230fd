import type { JsonObject } from '../value/json.js';
import type { JobEvent } from './events.js';
import { fold, lineageOf, restoreJob } from './fold.js';
import type { Job, Origin } from './job.js';
import type { Plan } from './plan.js';
import { type TaskTransition, transitionsOf } from './transition.js';

export interface PastTask<Work = unknown> extends Omit<TaskTransition<Work>, 'of' | 'quiet'> {
  /** The document as the task left it; within a parallel step, its branch's. */
  document: JsonObject;
  /** False where a rerun went back over it. */
  current: boolean;
  /** Of the event that last changed it. */
  ordinal: number;
}

/**
 * Replays a job, and gives every task that it ever had, in the order begun.
 * @param planAt The plan in force at an event, which a rerun may have changed.
 */
export function historyOf<Work>(
  events: readonly JobEvent[],
  planAt: (ordinal: number) => Plan<Work>,
  origin?: Origin,
): { job: Job; tasks: PastTask<Work>[] } {
  const tasks = new Map<string, PastTask<Work>>();
  const lineage = events.some(({ type }) => type === 'rewound') ? new Set(lineageOf(events)) : undefined;
  let job = restoreJob(events.slice(0, 1), origin);
  for (let ordinal = 1; ordinal < events.length; ordinal++) {
    const event = events[ordinal] as JobEvent;
    if (event.type === 'rewound') {
      job = restoreJob(events.slice(0, ordinal + 1), origin);
      continue;
    }
    const transitions = transitionsOf(planAt(ordinal), job, event);
    const { lane } = job.blocks.get(('block' in event && event.block) || 0) ?? job.root;
    fold(job, event);
    const current = lineage?.has(event) ?? true;
    for (const each of transitions) {
      if (each.of === 'job') continue;
      const { task, node, scope } = each;
      // A step that holds others, and was open where a rerun went back to, is open again. Any other begins anew.
      const beginsAnew = node?.kind === 'action' || node?.kind === 'wait';
      if (!current && !beginsAnew && tasks.get(task.id)?.current) continue;
      tasks.set(task.id, { task, node, scope, document: lane.document, current, ordinal });
    }
  }
  return { job, tasks: [...tasks.values()] };
}
