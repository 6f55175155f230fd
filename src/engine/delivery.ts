import type { Verdict } from '../core/commands/settle.js';
import type { Gate } from '../services/gate.js';
import { type Delivered, Parcel } from '../services/parcel.js';
import type { Outcome, Pending } from '../services/service.js';
import { formatDuration } from '../value/duration.js';
import type { Json } from '../value/json.js';
import type { ItemOutcomes, Work } from './action.js';
import { type CallHost, type Content, LiveCall } from './live-call.js';
import type { Holder, Task } from './task.js';

/** Failed polls in a row that are let pass, as the work itself goes on unharmed. */
const failedPollsMax = 3;

export interface DeliveryHost extends CallHost {
  afterCommit(consequence: () => void): void;
  settle(task: Task, verdict: Verdict, ms: number | undefined): void;
}

/** Takes one task's request to its service and back: through the gate, under the timeout, over any number of polls. */
export class Delivery extends Parcel implements Holder {
  #call: LiveCall | undefined;
  #handle: Json | undefined;
  #note: Json | undefined;
  #sentAt: number | undefined;
  #pendingUntil = 0;
  #failedPolls = 0;
  #cancelPoll: (() => void) | undefined;

  constructor(
    protected readonly host: DeliveryHost,
    protected readonly gate: Gate,
    protected readonly work: Work,
    protected readonly tasks: Task[],
  ) {
    super();
    this.timeoutMs = work.timeoutMs;
    this.resendDelayMs = work.resendDelayMs ?? 0;
  }

  get underWay(): boolean {
    return this.inFlight || this.handle !== undefined;
  }

  start(): void {
    const { attempt } = this.tasks[0] as Task;
    for (const task of this.tasks) {
      task.holder = this;
      this.cost += task.cost ?? 0;
      this.priority = Math.max(this.priority, task.created.priority ?? 0);
    }
    this.suspect ||= this.tasks.every(({ retried }) => retried);
    this.alone = attempt.after === 'connection' && this.gate.service.care === 'spare';
    if (attempt.accepted) this.#hold(attempt.accepted.handle, attempt.accepted.address);
    this.gate.submit(this);
  }

  remove(_task: Task): void {
    this.#call?.abort();
    this.#cancelPoll?.();
    this.gate.withdraw(this);
  }

  whyWaiting(): string {
    const progress = this.#call?.progress;
    if (progress) return `${this.gate.service.name}: ${progress}`;
    return this.#cancelPoll ? `${this.gate.service.name}: the work that it accepted` : this.gate.whyWaiting(this);
  }

  send(address: string | undefined): void {
    if (!this.handle) this.#sentAt = this.host.clock.elapsed();
    const call = new LiveCall(this.host, this.work, address, this.#handle, this.#note, (outcome) => {
      this.#call = undefined;
      this.gate.report(this, outcome.type === 'items' ? this.sift(outcome) : outcome);
    });
    this.#call = call;
    call.make(() => this.content());
  }

  deliver(outcome: Delivered): void {
    if (outcome.type === 'pending') {
      this.#failedPolls = 0;
      this.#poll(outcome);
    } else if (this.handle && outcome.type === 'trouble' && !outcome.final && ++this.#failedPolls <= failedPollsMax) {
      this.#poll({ type: 'pending', afterMs: 250 * 2 ** this.#failedPolls });
    } else this.#end(outcome);
  }

  protected content(): Content {
    const { request, scope, created } = this.tasks[0] as Task;
    return { request, scope, key: scope.seed, created };
  }

  /** Settles the tasks that are done with, and gives the outcome for the rest. */
  protected sift({ outcomes }: ItemOutcomes): Outcome {
    return outcomes[0] as Outcome;
  }

  protected get elapsedMs(): number | undefined {
    return this.#sentAt === undefined ? undefined : this.host.clock.elapsed() - this.#sentAt;
  }

  protected conclude(outcome: Exclude<Delivered, Pending>, ms: number | undefined): void {
    this.host.settle(this.tasks[0] as Task, verdictOf(outcome), ms);
  }

  #end(outcome: Exclude<Delivered, Pending>): void {
    this.conclude(outcome, this.elapsedMs);
    this.host.afterCommit(() => this.gate.release(this));
  }

  #hold(handle: Json, address: string | undefined): void {
    this.#handle = handle;
    this.handle = { address };
    this.#pendingUntil = this.host.clock.now() + this.work.pendingTimeoutMs;
    // The work is paid for when it is submitted.
    this.cost = 0;
  }

  /** Time is up only when the service says "not yet" too late, so an outage never costs accepted work. */
  #poll({ handle, note, afterMs }: Pending): void {
    const { clock } = this.host;
    const first = !this.handle;
    if (first) {
      this.#hold(handle ?? null, this.address?.url);
      this.tasks[0]?.accept(handle ?? null, this.address?.url);
    }
    const leftMs = this.#pendingUntil - clock.now();
    if (leftMs <= 0 && afterMs > 0) {
      const message = `timed out: the work was not done within ${formatDuration(this.work.pendingTimeoutMs)}`;
      this.#end({ type: 'retry', error: { code: 'timeout', message }, fresh: true });
      return;
    }
    this.#note = note;
    const sleep = () => {
      if (this.withdrawn) return;
      this.#cancelPoll = clock.after(Math.min(afterMs, leftMs), () => {
        this.#cancelPoll = undefined;
        this.gate.submit(this);
      });
    };
    if (first) this.host.afterCommit(sleep);
    else sleep();
  }
}

export function verdictOf(outcome: Exclude<Delivered, Pending>): Verdict {
  if (outcome.type !== 'trouble') return outcome;
  const { error, afterMs } = outcome;
  return outcome.final ? { type: 'fail', error } : { type: 'retry', error, afterMs };
}
