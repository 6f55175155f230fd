import type { Verdict } from '../core/commands/settle.js';
import type { Cause } from '../core/events.js';
import { causeOf } from '../core/finish.js';
import type { Clock } from '../services/clock.js';
import type { Gate } from '../services/gate.js';
import type { Service } from '../services/service.js';
import type { Blobs } from '../store/blobs.js';
import type { CatalogWriter } from '../store/catalog/record.js';
import type { Journal } from '../store/journal.js';
import type { PinsAt } from '../store/pins.js';
import { Fault } from '../value/fault.js';
import type { Json } from '../value/json.js';
import type { Scope } from '../value/scope.js';
import type { Batching, Work } from './action.js';
import type { Committer } from './committer.js';
import { Delivery, type DeliveryHost } from './delivery.js';
import type { Gates } from './gates.js';
import type { Program } from './line.js';
import { Reuse } from './reuse.js';
import { SharedDelivery } from './shared-delivery.js';
import type { Tally } from './tally.js';
import type { Task } from './task.js';

/** What the dispatchers of all programs share. */
export interface DispatcherParts {
  journal: Journal;
  clock: Clock;
  committer: Committer;
  gates: Gates;
  crash(error: unknown): void;
  excuse?: ((error: unknown) => Cause) | undefined;
}

/** Takes a program's tasks to their results: an earlier result if there is one, else a call of their own or a shared one. */
export class Dispatcher implements DeliveryHost {
  readonly clock: Clock;
  readonly blobs: Blobs;
  readonly catalog?: CatalogWriter | undefined;
  readonly pinsAt?: PinsAt | undefined;
  readonly crash: (error: unknown) => void;
  readonly #reuse: Reuse;
  readonly #gates = new Map<Service, Gate>();
  readonly #gathering = new Map<Work, Map<string, SharedDelivery>>();

  constructor(
    private readonly parts: DispatcherParts,
    program: Program,
    private readonly tally: Tally,
  ) {
    this.clock = parts.clock;
    this.blobs = program.blobs;
    this.catalog = program.catalog;
    this.pinsAt = program.pinsAt;
    this.crash = parts.crash;
    this.#reuse = new Reuse(parts, program, (task) => this.#send(task));
  }

  get gates(): Iterable<Gate> {
    return this.#gates.values();
  }

  start(task: Task): void {
    if (this.parts.gates.closed) return;
    try {
      this.#prepare(task);
    } catch (error) {
      task.settle({ type: 'fail', error: this.causeOf(error) }, {});
      return;
    }
    this.#reuse.start(task);
  }

  /** Throws on an error that must stop the engine. */
  causeOf(error: unknown): Cause {
    const { excuse } = this.parts;
    return excuse && !(error instanceof Fault) ? excuse(error) : causeOf(error);
  }

  abort(task: Task): void {
    task.aborted = true;
    task.holder?.remove(task);
    this.#reuse.ended(task, undefined);
  }

  /** Caches a result that came through the inbox. */
  remember(work: Work, scope: Scope, result: Json | undefined): void {
    const { action } = work;
    if (work.cacheMs === 0 || !action.identify || result === undefined) return;
    this.#reuse.cache(work, this.#reuse.digest(action.identify(action.prepare(scope))), result);
  }

  afterCommit(consequence: () => void): void {
    this.parts.committer.afterCommit(consequence);
  }

  settle(task: Task, verdict: Verdict, ms: number | undefined): void {
    if (task.aborted) return;
    task.holder = undefined;
    const answered = verdict.type === 'output';
    if (answered && task.handsOver) {
      task.accept(null, undefined);
      this.#reuse.ended(task, undefined);
      return;
    }
    // A result is not all of an outcome that also changes the document.
    const whole = answered && !verdict.changes;
    const call = {
      ms: ms && Math.round(ms),
      digest: whole ? task.digest : undefined,
      cost: answered ? task.cost : undefined,
    };
    if (call.cost) this.tally.of(task.work.label).cost += call.cost;
    const taken = task.settle(verdict, call);
    this.#reuse.ended(task, taken && whole ? verdict.result : undefined);
  }

  sent(work: Work): void {
    this.parts.gates.inFlight++;
    this.tally.of(work.label).calls++;
  }

  landed(work: Work, ms: number): void {
    this.tally.of(work.label).callMs += ms;
    this.parts.gates.landed();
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
    if (this.parts.gates.closed) return;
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
    if (!gate) {
      gate = this.parts.gates.of(service);
      this.#gates.set(service, gate);
    }
    return gate;
  }
}
