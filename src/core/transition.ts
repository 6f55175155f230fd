import type { Change } from '../value/change.js';
import type { Json } from '../value/json.js';
import type { Path } from '../value/path.js';
import type { Scope } from '../value/scope.js';
import type { CallRecord, Cause, Ended, JobEvent, JobStatus, StepEvent } from './events.js';
import { awayAfter, isTimeout } from './fold-attempt.js';
import type { Attempt, Away, Block, Job } from './job.js';
import { standsOf } from './open-steps.js';
import type { Node, Plan } from './plan.js';
import { scopeAt, scopeOfCall } from './scope.js';

export const taskStatuses = ['queued', 'running', 'completed', 'failed', 'timedOut', 'cancelled', 'skipped'] as const;
export type TaskStatus = (typeof taskStatuses)[number];

/** One attempt at one step, as it stood after some event. */
export type TaskRecord = {
  /** Within the job: an action's task number or, for any other step, "s" and the ordinal of its first event. */
  id: string;
  step: string;
  status: TaskStatus;
  /** From 1, within one visit to the step. */
  attempt: number;
  generation: number;
  /** The loop's turn or the item's place, from 0. */
  index?: number | undefined;
  scheduledAt: number;
  startedAt?: number | undefined;
  endedAt?: number | undefined;
  /** Where it is with a worker or on a queue. */
  away?: Away | undefined;
  signal?: string | undefined;
  /** When a wait ends, or the next attempt is due. */
  until?: number | undefined;
  call?: CallRecord | undefined;
  /** Where the plan has its input recorded: that, and the attempts before it in any generation. */
  given?: { input: Json; retries: number } | undefined;
  result?: Json | undefined;
  output?: Json | undefined;
  into?: Path | undefined;
  changes?: Change[] | undefined;
  error?: Cause | undefined;
};

export interface TaskTransition<Work = unknown> {
  of: 'task';
  task: TaskRecord;
  /** Unless the plan is not at hand. */
  node: Node<Work> | undefined;
  /** What the step's expressions saw, from which its request can be derived again. */
  scope: Scope;
  /** It brings news, and no change of status. */
  quiet: boolean;
}

export type Transition<Work = unknown> = TaskTransition<Work> | { of: 'job'; status: JobStatus };

/** What an event changes, as people see it. Ask before it is folded. History and webhooks both come from this. */
export function transitionsOf<Work>(plan: Plan<Work>, job: Job, event: JobEvent): Transition<Work>[] {
  const at = (block: Block, task: TaskRecord, quiet = false): Transition<Work> => {
    const attempt = block.open?.attempt;
    const fresh = event.type === 'scheduled' && event.call === undefined;
    let scope = scopeAt(job, block, task.scheduledAt, fresh ? `${event.task}` : undefined);
    if (attempt && !fresh) scope = scopeOfCall(job, block, attempt);
    return { of: 'task', task, node: standsOf(plan, job).find((stand) => stand.block === block)?.node, scope, quiet };
  };
  switch (event.type) {
    case 'created':
    case 'rewound':
    case 'unpaused':
      return [{ of: 'job', status: 'running' }];
    case 'reopened':
      return [
        { of: 'job', status: 'running' },
        ...reopenedBy(plan, job, event.at).map(([block, task]) => at(block, task)),
      ];
    case 'paused':
      return [{ of: 'job', status: 'paused' }];
    case 'ended':
      return [...closedBy(job, event).map(([block, task]) => at(block, task)), { of: 'job', status: event.status }];
    case 'given':
    case 'recovering':
    case 'labelled':
    case 'signalled':
    case 'signalPassed':
    case 'noted':
      return [];
  }
  const block = job.blocks.get(event.block ?? 0) as Block;
  const attempt = block.open?.attempt;
  if (event.type === 'scheduled') {
    const task = { ...stepRecord(job, block, event), id: `${event.task}`, scheduledAt: event.at };
    const queued = at(block, { ...task, status: 'queued', startedAt: undefined, attempt: ordinalOf(attempt) });
    const { node } = queued as TaskTransition<Work>;
    // When a call leaves is not on record: it is running from when the engine has it.
    if (node?.kind === 'action' && node.awaits?.queue) return [queued];
    return [queued, at(block, { ...task, startedAt: event.at, attempt: ordinalOf(attempt) })];
  }
  if (attempt?.task !== undefined) {
    const task = taskAfter(job, block, attempt, event);
    const quiet = ['accepted', 'handedOver', 'progressed'].includes(event.type);
    return [at(block, task, quiet)];
  }
  // An action's failure was told with its last attempt.
  if (attempt && event.type !== 'completed') return [];
  const task = stepAfter(stepRecord(job, block, event), event);
  return task.status === 'running' && block.open ? [] : [at(block, task)];
}

/** The task that an attempt has open. */
export function openTask(job: Job, block: Block, attempt: Attempt, away = attempt.away): TaskRecord {
  const { scheduledAt } = attempt;
  return {
    ...stepRecord(job, block, { step: block.open?.id as string, at: scheduledAt }),
    id: `${attempt.task}`,
    status: away && !away.taken ? 'queued' : 'running',
    attempt: ordinalOf(attempt),
    scheduledAt,
    startedAt: away?.queue === undefined ? scheduledAt : away.startedAt,
    away,
  };
}

function ordinalOf(attempt: Attempt | undefined): number {
  return attempt ? attempt.failures + attempt.freeFailures + 1 : 1;
}

function taskAfter(job: Job, block: Block, attempt: Attempt, event: StepEvent): TaskRecord {
  const moves = event.type !== 'completed' && event.type !== 'attemptFailed' && 'task' in event;
  const task = openTask(job, block, attempt, moves ? awayAfter(attempt.away, event) : attempt.away);
  if (event.type === 'abandoned') return { ...task, status: 'cancelled', endedAt: event.at };
  if (event.type !== 'attemptFailed') return stepAfter(task, event);
  const { call, result, retryAt: until } = event;
  return { ...failed(task, event), call, result, until };
}

function stepRecord(job: Job, { open, index, given }: Block, { step, at }: { step: string; at: number }): TaskRecord {
  const startedAt = open?.startedAt ?? at;
  return {
    id: `s${open?.ordinal ?? job.eventCount}`,
    step,
    status: 'running',
    attempt: 1,
    generation: job.generation,
    index,
    scheduledAt: startedAt,
    startedAt,
    signal: open?.signal,
    until: open?.sleepUntil,
    // On Node.js 20, each member added to a spread copy would make a new hidden class.
    endedAt: undefined,
    away: undefined,
    call: undefined,
    result: undefined,
    output: undefined,
    into: undefined,
    changes: undefined,
    error: undefined,
    given: given === undefined ? undefined : { input: given, retries: job.traces?.get(step)?.retries ?? 0 },
  };
}

function stepAfter(task: TaskRecord, event: StepEvent): TaskRecord {
  switch (event.type) {
    case 'skipped':
      return { ...task, status: 'skipped', endedAt: event.at };
    case 'slept':
      return { ...task, signal: event.signal, until: event.until };
    case 'failed':
    case 'tolerated':
      return failed(task, event);
    case 'completed': {
      const { at: endedAt, call, result, output = result, into, changes } = event;
      return { ...task, status: 'completed', endedAt, call, result, output, into, changes };
    }
    default:
      return task;
  }
}

function failed(task: TaskRecord, { error, at }: { error: Cause; at: number }): TaskRecord {
  return { ...task, status: isTimeout(error.code) ? 'timedOut' : 'failed', endedAt: at, error };
}

/** The steps that hold others go on where they stood, as the same task. */
function reopenedBy(plan: Plan, job: Job, at: number): [Block, TaskRecord][] {
  return standsOf({ ...plan, onFailure: undefined }, job).flatMap(({ block }): [Block, TaskRecord][] => {
    const { open } = block;
    if (!open || (!open.fan && open.blocks.length === 0)) return [];
    return [[block, { ...stepRecord(job, block, { step: open.id, at }), generation: job.generation + 1 }]];
  });
}

/** Waits and the steps that hold others have no event of their own when the job ends around them. */
function closedBy(job: Job, { status, at }: Ended): [Block, TaskRecord][] {
  return [...job.blocks.values()].reverse().flatMap((block): [Block, TaskRecord][] => {
    const { open } = block;
    if (!open || open.attempt || open.failure) return [];
    const stopped = (status === 'completed' || status === 'dropped') && (open.fan || open.blocks.length > 0);
    const task = stepRecord(job, block, { step: open.id, at });
    return [[block, { ...task, status: stopped ? 'completed' : 'cancelled', endedAt: at }]];
  });
}
