import type { Verdict } from '../core/commands/settle.js';
import type { CallRecord, Created } from '../core/events.js';
import type { Attempt, Block } from '../core/job.js';
import type { ActionNode } from '../core/plan.js';
import { scopeOfCall } from '../core/scope.js';
import type { Json } from '../value/json.js';
import type { Scope } from '../value/scope.js';
import type { Work } from './action.js';
import type { HeldJob, JobHost } from './held-job.js';
import type { Holder, Task } from './task.js';

/** A task as its job sees it: where its result goes. */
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
    private readonly host: JobHost,
    private readonly held: HeldJob,
    private readonly block: Block,
    private readonly node: ActionNode<Work>,
    readonly number: number,
  ) {
    this.work = node.work;
    this.attempt = block.open?.attempt as Attempt;
    this.scope = scopeOfCall(held.job, block, this.attempt);
    this.retried = held.job.generation > 0 || this.attempt.failures > 0;
  }

  get handsOver(): boolean {
    return this.node.awaits !== undefined;
  }

  get created(): Created {
    return this.held.family.root.job.created;
  }

  /** Its result may come through the inbox before its own call has returned. */
  get open(): boolean {
    return this.block.open?.attempt?.task === this.number;
  }

  settle(verdict: Verdict, call: CallRecord): boolean {
    const { held, block, node, number: task } = this;
    held.takeTask(task);
    return this.host.apply(held, { type: 'settle', block, node, task, verdict, call })?.events[0]?.type === 'completed';
  }

  accept(handle: Json, address: string | undefined): void {
    const { held, block, node, number: task } = this;
    if (this.handsOver) held.takeTask(task);
    this.host.apply(held, { type: 'accept', block, node, task, handle, address });
  }
}
