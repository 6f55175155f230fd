import type { Verdict } from '../core/commands/settle.js';
import { causeOf } from '../core/finish.js';
import type { Clock } from '../services/clock.js';
import { Gate, type GateHost } from '../services/gate.js';
import type { Service } from '../services/service.js';
import type { Blobs } from '../store/blobs.js';
import type { Journal } from '../store/store.js';
import { Fault } from '../value/fault.js';
import type { Batching, Work } from './action.js';
import type { Committer } from './committer.js';
import { Delivery, type DeliveryHost } from './delivery.js';
import { Reuse } from './reuse.js';
import { SharedDelivery } from './shared-delivery.js';
import type { Tally } from './tally.js';
import type { Task } from './task.js';

export interface DispatcherOptions extends Pick<GateHost, 'clock' | 'notice' | 'hopeless'> {
  journal: Journal;
  blobs: Blobs;
  committer: Committer;
  tally: Tally;
  crash(error: unknown): void;
}

/** Takes durable tasks to their results: an earlier result if there is one, else a call of their own or a shared one. */
export class Dispatcher implements DeliveryHost {
  readonly clock: Clock;
  readonly blobs: Blobs;
  readonly crash: (error: unknown) => void;
  readonly #reuse: Reuse;
  readonly #gates = new Map<Service, Gate>();
  readonly #gathering = new Map<Work, Map<string, SharedDelivery>>();
  #inFlight = 0;
  #onQuiet: (() => void) | undefined;
  #closed = false;

  constructor(private readonly options: DispatcherOptions) {
    this.clock = options.clock;
    this.blobs = options.blobs;
    this.crash = options.crash;
    this.#reuse = new Reuse(options.journal, options.committer, options.clock, (task) => this.#send(task), this.crash);
  }

  get gates(): Iterable<Gate> {
    return this.#gates.values();
  }

  get inFlight(): number {
    return this.#inFlight;
  }

  start(task: Task): void {
    if (this.#closed) return;
    try {
      this.#prepare(task);
    } catch (error) {
      task.settle({ type: 'fail', error: causeOf(error) }, {});
      return;
    }
    this.#reuse.start(task);
  }

  abort(task: Task): void {
    task.aborted = true;
    task.holder?.remove(task);
    this.#reuse.ended(task, undefined);
  }

  /** Sends nothing more, and resolves when no call is in flight. */
  close(): Promise<void> {
    this.#closed = true;
    for (const gate of this.#gates.values()) gate.close();
    return new Promise((resolve) => {
      this.#onQuiet = resolve;
      if (this.#inFlight === 0) resolve();
    });
  }

  afterCommit(consequence: () => void): void {
    this.options.committer.afterCommit(consequence);
  }

  settle(task: Task, verdict: Verdict, ms: number | undefined): void {
    if (task.aborted) return;
    task.holder = undefined;
    const answered = verdict.type === 'output';
    // A result is not all of an outcome that also changes the document.
    const whole = answered && !verdict.changes;
    const call = {
      ms: ms && Math.round(ms),
      digest: whole ? task.digest : undefined,
      cost: answered ? task.cost : undefined,
    };
    if (call.cost) this.options.tally.of(task.work.label).cost += call.cost;
    const taken = task.settle(verdict, call);
    this.#reuse.ended(task, taken && whole ? verdict.result : undefined);
  }

  sent(work: Work): void {
    this.#inFlight++;
    this.options.tally.of(work.label).calls++;
  }

  landed(work: Work, ms: number): void {
    this.options.tally.of(work.label).callMs += ms;
    this.#inFlight--;
    if (this.#inFlight === 0) this.#onQuiet?.();
  }

  #prepare(task: Task): void {
    const { work, scope } = task;
    const { action, batching } = work;
    task.cost = work.cost?.(scope);
    const costMax = task.cost ? this.#gate(work.service).rates?.costMax : undefined;
    if (costMax !== undefined && (task.cost as number) > costMax) {
      throw new Fault('limit.cost', `the call alone costs more than service ${work.service.name}'s rate of ${costMax}`);
    }
    let request: unknown;
    if (batching) {
      const item = batching.item(scope);
      task.request = item;
      request = action.prepare({ ...scope, batch: [item] });
    } else request = task.request = action.prepare(scope);
    if (work.reusable && action.identify) {
      task.digest = this.#reuse.digest((batching?.identity(scope) ?? '') + action.identify(request));
    }
  }

  #send(task: Task): void {
    if (this.#closed) return;
    const { work } = task;
    const gate = this.#gate(work.service);
    if (!work.batching) new Delivery(this, gate, work, [task]).start();
    else this.#share(task, gate, work.batching);
  }

  #share(task: Task, gate: Gate, batching: Batching): void {
    const { work } = task;
    const groups = this.#gathering.get(work) ?? new Map<string, SharedDelivery>();
    this.#gathering.set(work, groups);
    const group = batching.group(task.scope);
    if (groups.get(group)?.admit(task)) return;
    const delivery = new SharedDelivery(this, gate, work, [], () => groups.delete(group));
    groups.set(group, delivery);
    delivery.admit(task);
  }

  #gate(service: Service): Gate {
    let gate = this.#gates.get(service);
    if (gate) return gate;
    const { clock, notice, hopeless, journal, committer } = this.options;
    gate = new Gate(service, {
      clock,
      notice(message) {
        notice(message);
        // The room is resized after a commit, and a paused service causes none.
        committer.request();
      },
      hopeless,
      earlierUsage: (name) =>
        journal.usage(name, clock.now()).catch((error) => {
          this.crash(error);
          return [];
        }),
      recordUsage(usage) {
        committer.extras.usage.push(usage);
        committer.request();
      },
    });
    this.#gates.set(service, gate);
    return gate;
  }
}
