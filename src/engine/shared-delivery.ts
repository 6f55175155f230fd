import { hash } from 'node:crypto';
import type { Verdict } from '../core/commands/settle.js';
import { causeOf } from '../core/finish.js';
import type { Gate } from '../services/gate.js';
import type { Delivered } from '../services/parcel.js';
import type { Outcome, Pending, Trouble } from '../services/service.js';
import { excerpt } from '../value/excerpt.js';
import { Fault } from '../value/fault.js';
import { describeType, type Json } from '../value/json.js';
import { measure } from '../value/measure.js';
import { toText } from '../value/stringify.js';
import type { Batching, ItemOutcomes, Work } from './action.js';
import { Delivery, type DeliveryHost, verdictOf } from './delivery.js';
import type { Content } from './live-call.js';
import type { Task } from './task.js';

/** Large items go in smaller calls, so that a request stays within what servers and memory take. */
const sharedBytesMax = 16 * 1024 * 1024;

/** One call for the tasks of several documents. It takes members until it is full or the gate lets it go. */
export class SharedDelivery extends Delivery {
  readonly #batching: Batching;
  #content: Content | undefined;
  #bytes = 0;
  #gatheredCost = 0;
  #started = false;
  /** It, or the call that it is half of, has failed in a way that may pass. */
  #failedBefore = false;
  #cancelWait: (() => void) | undefined;
  #onSeal: (() => void) | undefined;

  constructor(host: DeliveryHost, gate: Gate, work: Work, tasks: Task[], onSeal?: () => void) {
    super(host, gate, work, tasks);
    this.#batching = work.batching as Batching;
    this.#onSeal = onSeal;
  }

  /** Gives false, and takes no more, if the task does not fit. */
  admit(task: Task): boolean {
    const { size, costMax, waitMs } = this.#batching;
    const bytes = this.#bytes + measure(task.request as Json);
    const cost = this.#gatheredCost + (task.cost ?? 0);
    const fits = bytes <= sharedBytesMax && cost <= Math.min(costMax, this.gate.rates?.costMax ?? cost);
    if (this.tasks.length > 0 && !fits) {
      this.#dispatch();
      return false;
    }
    this.tasks.push(task);
    task.holder = this;
    this.#bytes = bytes;
    this.#gatheredCost = cost;
    if (this.#started) this.cost = cost;
    if (this.tasks.length >= size) this.#dispatch();
    else if (!this.#started) this.#cancelWait ??= this.host.clock.after(waitMs, () => this.start());
    return true;
  }

  override start(): void {
    if (this.#started) return;
    this.#started = true;
    this.#cancelWait?.();
    super.start();
  }

  /** Once the request is made, a member that leaves is still in it; its result is then dropped. */
  override remove(task: Task): void {
    const position = this.tasks.indexOf(task);
    // One that was sifted out may be aborted before its turn to be settled.
    if (position === -1) return;
    if (!this.#content) this.tasks.splice(position, 1);
    if (this.tasks.some((other) => !other.aborted)) return;
    this.#seal();
    this.#cancelWait?.();
    super.remove(task);
  }

  override whyWaiting(): string {
    return this.#started ? super.whyWaiting() : `${this.gate.service.name}: more items for a batched call`;
  }

  protected override content(): Content {
    this.#seal();
    if (this.#content) return this.#content;
    const key = hash('sha256', this.tasks.map(({ scope }) => scope.seed).join(), 'base64url').slice(0, 32);
    const batch = this.tasks.map(({ request }) => request as Json);
    const scope = { ...(this.tasks[0] as Task).scope, batch, seed: key };
    this.#content = { request: this.work.action.prepare(scope), scope, key };
    return this.#content;
  }

  protected override sift({ outcomes }: ItemOutcomes): Outcome {
    const members = this.tasks.splice(0);
    const settled: [Task, Verdict][] = [];
    let trouble: Trouble | undefined;
    for (const [index, task] of members.entries()) {
      const outcome = outcomes[index] as Verdict | Trouble;
      if (outcome.type !== 'trouble') settled.push([task, outcome]);
      else if (!task.aborted) {
        trouble ??= outcome;
        this.tasks.push(task);
      }
    }
    if (this.tasks.length < members.length) {
      this.#content = undefined;
      // The service is at work, so what it turned away this time is not held against the rest.
      this.strikes = 0;
      this.suspect = true;
    }
    // Only now, as settling one task can abort another.
    for (const [task, verdict] of settled) this.host.settle(task, verdict, this.elapsedMs);
    return trouble ?? { type: 'output', result: undefined };
  }

  protected override conclude(outcome: Exclude<Delivered, Pending>, ms: number | undefined): void {
    const { tasks } = this;
    if (tasks.length === 0) return;
    let verdict: Verdict;
    if (outcome.type === 'output') {
      try {
        const results = this.#resultsOf(outcome.result);
        for (const [index, task] of tasks.entries())
          this.host.settle(task, { type: 'output', result: results[index] }, ms);
        return;
      } catch (error) {
        const reply = excerpt(toText(outcome.result ?? null));
        verdict = { type: 'retry', error: { ...causeOf(error), reply }, fresh: true };
      }
    } else verdict = verdictOf(outcome);

    // A refusal comes back only when this one call has met it again and again while others went through.
    const divisible = outcome.type !== 'fail' || outcome.divisible;
    const spared = outcome.type !== 'trouble' || this.gate.service.care !== 'count';
    if (tasks.length === 1 || !divisible || !spared) for (const task of tasks) this.host.settle(task, verdict, ms);
    else if (outcome.type === 'trouble' && !outcome.final && !this.#failedBefore) this.#resend([tasks]);
    else this.#resend([tasks.slice(0, tasks.length >> 1), tasks.slice(tasks.length >> 1)]);
  }

  #resultsOf(result: Json | undefined): Json[] {
    const results = this.#batching.results({ ...(this.#content as Content).scope, result });
    if (!Array.isArray(results)) {
      throw new Fault('batch', `the batched call's results are ${describeType(results)}, not a list (batch.results)`);
    }
    if (results.length !== this.tasks.length) {
      const counts = `${results.length} results for ${this.tasks.length} ${this.tasks.length === 1 ? 'item' : 'items'}`;
      throw new Fault('batch', `the batched call's reply has the wrong length: ${counts}`);
    }
    return results;
  }

  #resend(groups: Task[][]): void {
    for (const group of groups) {
      const tasks = group.filter(({ aborted }) => !aborted);
      if (tasks.length === 0) continue;
      const next = new SharedDelivery(this.host, this.gate, this.work, tasks);
      next.#failedBefore = true;
      // A document that is alone for the first time has not failed yet, so its failure can show an outage.
      next.suspect = tasks.length > 1 || groups.length === 1;
      // Only a lone document gets its full count of refusals again.
      if (tasks.length > 1) next.strikes = Math.max(0, this.strikes - 2);
      next.start();
    }
  }

  #dispatch(): void {
    this.#seal();
    this.start();
  }

  #seal(): void {
    this.#onSeal?.();
    this.#onSeal = undefined;
  }
}
