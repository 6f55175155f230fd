import type { StepEvent, Stumble } from './events.js';
import type { Attempt, Away, Job, OpenStep } from './job.js';

type TaskEvent = Extract<StepEvent, { task: number }>;

/** The part of `fold` that follows an action's tasks. */
export function foldAttempt(job: Job, open: OpenStep, event: TaskEvent): void {
  open.attempt ??= newAttempt();
  const { attempt } = open;
  switch (event.type) {
    case 'scheduled':
      job.taskCount = attempt.task = event.task;
      attempt.scheduledAt = event.at;
      attempt.key = event.key;
      attempt.retryAt = undefined;
      if (event.call !== undefined) break;
      attempt.call = event.task;
      attempt.calledAt = event.at;
      attempt.accepted = undefined;
      break;
    case 'accepted':
      attempt.accepted = { handle: event.handle, address: event.address };
      break;
    case 'attemptFailed':
      attempt.task = attempt.away = undefined;
      attempt.retryAt = event.retryAt;
      attempt.after = event.error.code;
      attempt.fresh = event.fresh === true;
      if (event.free) attempt.freeFailures++;
      else attempt.failures++;
      if (!isTimeout(event.error.code)) job.stumbles = stumblesWith(job, open.id);
      break;
    default:
      attempt.away = awayAfter(attempt.away, event);
  }
}

function stumblesWith({ stumbles, traces }: Job, step: string): readonly Stumble[] {
  const index = traces?.get(step)?.index;
  const known = stumbles.findLast((each) => each.step === step && each.index === index && each.item === undefined);
  return known ? stumbles : [...stumbles, { step, index }];
}

/** With the step that the job failed at, which may have had no attempts. */
export function stumblesOf(job: Job): readonly Stumble[] {
  const { step, code = '', item } = job.end?.error ?? {};
  const elsewhere = item !== undefined && job.traces !== undefined;
  return step === undefined || isTimeout(code) || elsewhere ? job.stumbles : stumblesWith(job, step);
}

export function isTimeout(code: string): boolean {
  return code.startsWith('timeout');
}

export function awayAfter(before: Away | undefined, event: TaskEvent): Away | undefined {
  const { at } = event;
  if (event.type === 'handedOver') {
    const { queue, until: dueAt = at } = event;
    const taken = queue === undefined;
    const startedAt = taken ? at : undefined;
    return { queue, dueAt, taken, startedAt, claims: 0, heardAt: at, worker: undefined, progress: undefined };
  }
  if (!before) return undefined;
  const away = { ...before, heardAt: at };
  if (event.type === 'claimed') {
    return { ...away, taken: true, startedAt: away.startedAt ?? at, claims: away.claims + 1, worker: event.worker };
  }
  if ('progress' in event && event.progress !== undefined) away.progress = event.progress;
  return event.type === 'released' ? { ...away, taken: false, dueAt: event.until } : away;
}

function newAttempt(): Attempt {
  return {
    task: undefined,
    scheduledAt: 0,
    key: undefined,
    away: undefined,
    call: 0,
    calledAt: 0,
    failures: 0,
    freeFailures: 0,
    after: undefined,
    retryAt: undefined,
    fresh: false,
    accepted: undefined,
  };
}
