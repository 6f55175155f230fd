import type { JsonObject } from '../value/json.js';
import type { JobEvent, Rewound } from './events.js';
import { fold, lineageOf, restoreJob } from './fold.js';
import type { Job } from './job.js';
import { nodesOf, type Plan } from './plan.js';

export interface Rerun {
  /** The step to run again, at its last visit. Without one, the job starts over. */
  step?: string | undefined;
  /** In place of a step: one of its tasks that led to the present, by id. The job keeps its version. */
  task?: string | undefined;
  /** In place of the job's input, where it starts over or goes back to a task. */
  input?: JsonObject | undefined;
}

/** An ended job, the version that it has, and the plan that it is to go on with. */
export interface Rewinding {
  job: Job;
  events: readonly JobEvent[];
  from: { id: number; plan: Plan };
  plan: Plan;
  at: number;
}

/**
 * The event that takes a job back to before a step, or why there is none. For a step within a fan-out that is before
 * the fan-out; across versions, before the pipeline's own step that holds it.
 */
export function rewindTo(rewinding: Rewinding, { step, task, input }: Rerun): Rewound | string {
  const { job, events, from, plan } = rewinding;
  if (task !== undefined) {
    const to = plan === from.plan ? beginningOf(events, task) : undefined;
    if (to === undefined) return `the job cannot go back to a task "${task}"`;
    return { ...rewound(rewinding, to), also: completionsAfter(events, to), input };
  }
  if (step === undefined) {
    // Going back over an earlier rerun must not bring back the input that it replaced.
    const replaced = job.input === job.created.input ? undefined : job.input;
    return { ...rewound(rewinding, 1, plan === from.plan ? undefined : 0), input: input ?? replaced };
  }
  const place = holderOf(from.plan, step);
  // After a split the steps are its copies', so the job's own events do not name them.
  const split = from.plan.steps
    .slice(0, Math.max(0, place))
    .find((top) => top.kind === 'fan' && top.mode.type === 'split');
  const holder = (split ?? from.plan.steps[place])?.id;
  const holderVisit = holder === undefined ? undefined : lastVisit(events, holder);
  if (plan === from.plan) {
    const to = lastVisit(events, step) ?? holderVisit;
    if (to === undefined || holder === undefined) return `the job never reached a step "${step}"`;
    if (!events.slice(to).some((event) => event.type === 'rewound' && event.moved)) return rewound(rewinding, to);
  }
  if (holderVisit === undefined) return rewindToNewStep(rewinding, step);
  const done = plan.steps.findIndex(({ id }) => id === holder);
  return done === -1
    ? `the newest version has no step "${holder}" among its own`
    : rewound(rewinding, holderVisit, done);
}

/** The event that takes a failed or cancelled job on to another version, at the step where it stopped. */
export function retryOn(rewinding: Rewinding): Rewound | string {
  const { job, events, from, plan } = rewinding;
  const step = job.root.open?.id ?? from.plan.steps[job.root.done]?.id;
  // Only its output was left to make.
  if (step === undefined && from.plan.steps.length > 0) return rewound(rewinding, events.length, plan.steps.length);
  const done = job.root.done === 0 ? 0 : plan.steps.findIndex(({ id }) => id === step);
  if (done === -1) return `the newest version has no step "${step}" among its own; rerun it from one that it has`;
  return rewound(rewinding, job.root.open?.ordinal ?? events.length, done);
}

/** A step that only the newer version has begins where the one before it ended. */
function rewindToNewStep(rewinding: Rewinding, step: string): Rewound | string {
  const { job, events, from, plan } = rewinding;
  const done = holderOf(plan, step);
  if (done === -1) return `the newest version has no step "${step}"`;
  const previous = from.plan.steps.findIndex(({ id }) => id === plan.steps[done - 1]?.id);
  if ((done > 0 && previous === -1) || previous >= job.root.done)
    return `the job never reached the place of step "${step}"`;
  const next = from.plan.steps[previous + 1];
  return rewound(rewinding, (next && lastVisit(events, next.id)) ?? events.length, done);
}

function rewound({ job, from, at }: Rewinding, to: number, done?: number): Rewound {
  const { generation, taskCount, eventCount, labels } = job;
  const moved = done === undefined ? undefined : { from: from.id, done };
  return { type: 'rewound', at, to, moved, kept: { generation, taskCount, eventCount, labels } };
}

/** The place of the plan's own step that is or holds a step. */
function holderOf(plan: Plan, step: string): number {
  return plan.steps.findIndex((top) => [...nodesOf(plan, [top])].some(({ node }) => node.id === step));
}

function beginningOf(events: readonly JobEvent[], task: string): number | undefined {
  const ordinal = events.findIndex((event, at) => task === (event.type === 'scheduled' ? `${event.task}` : `s${at}`));
  const event = events[ordinal];
  if (!event || !('step' in event) || !lineageOf(events).includes(event)) return undefined;
  if (events.slice(ordinal).some((later) => later.type === 'rewound' && later.moved)) return undefined;
  return events[ordinal - 1]?.type === 'given' ? ordinal - 1 : ordinal;
}

/** The later events of the tasks that were open at a point and then completed, which a rerun need not repeat. */
function completionsAfter(events: readonly JobEvent[], point: number): number[] | undefined {
  const lineage = new Set(lineageOf(events));
  const taskOf = (event: JobEvent) => (lineage.has(event) && 'task' in event ? event.task : undefined);
  const begun = new Set(events.slice(0, point).flatMap((event) => taskOf(event) ?? []));
  const completed = new Set(
    events.slice(point).flatMap((event) => (event.type === 'completed' ? (taskOf(event) ?? []) : [])),
  );
  const ordinals = events.flatMap((event, ordinal) => {
    const task = ordinal < point ? undefined : taskOf(event);
    return task !== undefined && begun.has(task) && completed.has(task) ? ordinal : [];
  });
  return ordinals.length > 0 ? ordinals : undefined;
}

/** The ordinal of the event that last opened a step. */
function lastVisit(events: readonly JobEvent[], step: string): number | undefined {
  const job = restoreJob(events.slice(0, 1));
  let visit: number | undefined;
  for (const event of lineageOf(events)) {
    if (event.type === 'ended' ? event.step === step : 'step' in event && event.step === step) {
      if (!job.blocks.get(('block' in event && event.block) || 0)?.open) visit = job.eventCount;
    }
    fold(job, event);
  }
  return visit;
}
