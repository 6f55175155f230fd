import type { Verdict } from '../core/commands/settle.js';
import type { Command } from '../core/decide.js';
import type { CallRecord, JobEvent } from '../core/events.js';
import { type Attempt, type Block, type Job, statusOf, stepOf } from '../core/job.js';
import type { ActionNode } from '../core/plan.js';
import { scopeOfCall } from '../core/scope.js';
import type { Alarm } from '../services/clock.js';
import type { JobWrite, Placement } from '../store/store.js';
import type { Json } from '../value/json.js';
import type { Scope } from '../value/scope.js';
import type { RunnablePlan, Work } from './action.js';
import type { Writer } from './committer.js';
import type { Holder, Task } from './task.js';

export interface JobHost {
  /** Gives the events that the command led to. */
  apply(held: HeldJob, command: Command): JobEvent[];
  reweigh(held: HeldJob, bytes: number): void;
}

export interface Parent {
  held: HeldJob;
  block: Block;
  index: number;
}

/** A job while the engine has it in memory. */
export class HeldJob implements Writer {
  /** Decided, and not yet handed to the store. */
  events: JobEvent[] = [];
  /** The stored version, once the commits under way are done. */
  version = 0;
  /** Its share of the engine's memory. */
  bytes = 0;
  /** It has nothing to do for a while. */
  idle = false;
  /** It is leaving memory to wait. */
  parked = false;
  alarm: Alarm | undefined;
  /** A wake is due after the next commit. */
  waking = false;
  /** One for each branch that is at an action. */
  tasks: JobTask[] = [];

  constructor(
    readonly host: JobHost,
    readonly id: number,
    readonly job: Job,
    readonly plan: RunnablePlan,
    readonly placement: Placement,
    readonly parent: Parent | undefined,
    readonly stepPrefix: string,
  ) {}

  takeTask(number: number): JobTask | undefined {
    const task = this.tasks.find((each) => each.number === number);
    this.tasks = this.tasks.filter((each) => each !== task);
    return task;
  }

  takeWrite(): JobWrite | undefined {
    const { id, job, events, placement } = this;
    if (events.length === 0) return undefined;
    this.events = [];
    const changed = job.end || this.version === 0 || events[0]?.type === 'reopened';
    return {
      id,
      version: ++this.version,
      placement,
      events,
      status: changed ? statusOf(job) : undefined,
      step: stepOf(job),
    };
  }

  written(bytes: number): void {
    // A document's first entry is its input, which was weighed as it came in.
    if (this.version > 1 || this.parent) this.host.reweigh(this, this.bytes + bytes);
  }
}

export class JobTask implements Task {
  readonly work: Work;
  readonly scope: Scope;
  readonly attempt: Attempt;
  readonly retried: boolean;
  request: unknown;
  cost: number | undefined;
  digest: string | undefined;
  holder: Holder | undefined;
  aborted = false;

  constructor(
    private readonly held: HeldJob,
    private readonly block: Block,
    private readonly node: ActionNode<Work>,
    readonly number: number,
    readonly sparesOf: number | undefined,
  ) {
    this.work = node.work;
    this.attempt = block.open?.attempt as Attempt;
    this.scope = scopeOfCall(held.job, block, this.attempt);
    this.retried = held.job.generation > 0 || this.attempt.failures > 0;
  }

  settle(verdict: Verdict, call: CallRecord): boolean {
    const { held, block, node, number: task } = this;
    held.takeTask(task);
    return held.host.apply(held, { type: 'settle', block, node, task, verdict, call })[0]?.type === 'completed';
  }

  accept(handle: Json, address: string | undefined): void {
    this.held.host.apply(this.held, { type: 'accept', block: this.block, task: this.number, handle, address });
  }
}
