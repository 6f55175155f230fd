import type { Scope } from '../value/scope.js';
import type { Cause, Failure, JobEvent } from './events.js';
import { fold } from './fold.js';
import type { Block, Job, Origin } from './job.js';
import type { ActionNode, FanNode, Node, Plan } from './plan.js';
import { scopeAt } from './scope.js';

/** All that the core may know of the world. */
export interface Moment {
  now: number;
  /** From 0 to 1. */
  jitter: number;
  /** Deadlines count from no earlier than this, so time when nothing ran is not held against a job. */
  runningSince: number;
  /** Leases count from no earlier than this, as no heartbeat could arrive before. */
  listeningSince: number;
  /** Facts are recorded, and no step goes on: the job's family is paused. */
  halted: boolean;
  /** The job has no place, and there is none free, so it must not begin. */
  crowded: boolean;
  /** Sees each event before it is folded, and what it gives is called after. */
  witness: ((event: JobEvent) => (() => void) | undefined) | undefined;
  /** Makes a bug that one job meets that job's failure, or throws it on. */
  excuse?: ((error: unknown) => Cause) | undefined;
  /** Whether a decision that began at some time has taken long enough for a loop to give way. */
  overlong?: ((since: number) => boolean) | undefined;
  /** Children are numbered from here. */
  nextJobId: number;
  /** How many more child jobs may start. */
  room: number;
}

export type Effect<Work = unknown> =
  | { type: 'send'; block: Block; node: ActionNode<Work>; task: number }
  | { type: 'abort'; task: number }
  /** `fanned` is the ordinal of the event that opened the step. */
  | (Item & { type: 'spawn'; node: FanNode<Work>; fanned: number })
  /** Takes up a child that exists. */
  | (Item & { type: 'attach'; node: FanNode<Work> })
  | (Item & { type: 'cancel' });

/** A child, which may not be in memory, and where it starts from. */
type Item = { block: Block; index: number; job: number; origin: Origin };

export interface Decision<Work = unknown> {
  readonly events: JobEvent[];
  readonly effects: Effect<Work>[];
  /** When the job needs a `wake` command, if nothing else happens. */
  readonly wakeAt: number;
  /** Why a message from outside changed nothing. */
  readonly refusal: Refusal | undefined;
  /** It would have started more children, given room. */
  readonly cramped: boolean;
}

export type Refusal = {
  /** `stale`: the task or step is not open. `conflict`: the job's state does not allow it. */
  code: 'stale' | 'conflict' | 'repeat' | 'ignored';
  message: string;
};

/** How far a step or a block has come. */
export type Progress = { type: 'waiting' | 'done' } | { type: 'failed'; error: Failure } | Stopped;

export type Stopped = {
  type: 'stopped';
  step: string;
  status: 'completed' | 'dropped';
  block: Block;
  reason?: string | undefined;
};

export const waiting: Progress = { type: 'waiting' };
export const done: Progress = { type: 'done' };

/** Handed to the nodes that hold other steps. */
export type AdvanceBlock = (turn: Turn, block: Block, steps: Node[]) => Progress;

/** One decision in the making. */
export class Turn implements Decision {
  readonly events: JobEvent[] = [];
  readonly effects: Effect[] = [];
  wakeAt = Number.POSITIVE_INFINITY;
  refusal: Refusal | undefined;
  cramped = false;
  /** Calls and children that were under way before the job was loaded need their effects again. */
  resuming = false;
  started = 0;

  constructor(
    readonly plan: Plan,
    readonly job: Job,
    readonly moment: Moment,
  ) {}

  emit(event: JobEvent): void {
    const seen = this.moment.witness?.(event);
    fold(this.job, event);
    this.events.push(event);
    seen?.();
  }

  refuse(code: Refusal['code'], message: string): void {
    this.refusal = { code, message };
  }

  /** Emits an event of the step that a block stands at. */
  emitAt(block: Block, step: string, event: StepEventBody): void {
    const located = event as JobEvent & { step: string; block?: number; at: number };
    located.step = step;
    located.at = this.moment.now;
    if (block.number !== 0) located.block = block.number;
    this.emit(located);
  }

  scope(block: Block): Scope {
    return scopeAt(this.job, block, this.moment.now);
  }

  /** Whether the time has come. If not, the job is woken then. */
  reached(time: number): boolean {
    if (time <= this.moment.now) return true;
    this.wakeAt = Math.min(this.wakeAt, time);
    return false;
  }

  overdue(startedAt: number, timeoutMs: number | undefined): boolean {
    if (timeoutMs === undefined) return false;
    const { job, moment } = this;
    return this.reached(Math.max(startedAt, job.begun ? job.startedAt : moment.now, moment.runningSince) + timeoutMs);
  }
}

type StepEventBody<Event = JobEvent> = Event extends { step: string } ? Omit<Event, 'step' | 'block' | 'at'> : never;
