import { randomUUID } from 'node:crypto';
import type { Program } from '../engine/line.js';
import type { Observer, Sighting } from '../engine/observer.js';
import { Routine } from '../services/routine.js';
import type { Database } from '../store/database.js';
import { type Backlog, OutboxLog } from '../store/outbox/log.js';
import { OutboxQueue } from '../store/outbox/queue.js';
import { Sender, type SenderParts } from './sender.js';
import type { OutboxLogger, Subscription } from './subscription.js';

const tickMs = 500;
const leaseMs = 4000;
const graceMs = 3000;

/** Writes each subscription's messages into the commits that cause them, and delivers them from the store. */
export class Outbox implements Observer {
  readonly deliveries: OutboxLog;
  readonly #senders = new Map<string, Sender>();
  #byProgram = new WeakMap<Program, Sender[]>();
  readonly #parts: SenderParts;
  readonly #ticks: Routine;

  constructor(database: Database, log: OutboxLogger) {
    const lease = database.shared ? { holder: randomUUID(), ms: leaseMs } : undefined;
    this.deliveries = new OutboxLog(database);
    this.#parts = { queue: new OutboxQueue(database), log, lease };
    this.#ticks = new Routine(
      () => this.#tick(),
      (err) => log.error({ err }, 'the outbox could not be read'),
    );
  }

  get subscriptions(): Subscription[] {
    return [...this.#senders.values()].map(({ subscription }) => subscription);
  }

  get(id: string): Subscription | undefined {
    return this.#senders.get(id)?.subscription;
  }

  /** It is in force on this node from now on. */
  add(subscription: Subscription): void {
    if (this.#senders.has(subscription.id)) throw new Error(`two subscriptions are called "${subscription.id}"`);
    this.#senders.set(subscription.id, new Sender(subscription, this.#parts));
    this.#byProgram = new WeakMap();
  }

  /** Its stored messages stay. */
  async remove(id: string): Promise<void> {
    const sender = this.#senders.get(id);
    this.#senders.delete(id);
    this.#byProgram = new WeakMap();
    await sender?.stop(0);
  }

  /** A subscription's stored messages have changed. */
  wake(id: string): void {
    this.#senders.get(id)?.wake();
  }

  start(): void {
    this.#ticks.every(tickMs);
  }

  async stop(): Promise<void> {
    await this.#ticks.stop();
    await Promise.all([...this.#senders.values()].map((sender) => sender.stop(graceMs)));
  }

  /** Deletes the log of what was delivered before a time. Pending messages and dead letters stay. */
  prune(before: number): Promise<number> {
    return this.deliveries.prune(before);
  }

  /** Each subscription's pending messages and dead letters, in the whole store. */
  async backlog(): Promise<Backlog[]> {
    const counts = new Map([...this.#senders.keys()].map((id) => [id, { subscription: id, pending: 0, dead: 0 }]));
    for (const each of await this.deliveries.backlog()) counts.set(each.subscription, each);
    return [...counts.values()];
  }

  watches(program: Program): boolean {
    return this.#senders.size > 0 && this.#sendersFor(program).length > 0;
  }

  see(sighting: Sighting): void {
    for (const { subscription, wake } of this.#sendersFor(sighting.program)) {
      const messages = subscription.format(sighting);
      if (!messages?.length) continue;
      const id = `${sighting.job.key}_${sighting.sequence}`;
      for (const [index, { type, body }] of messages.entries()) {
        sighting.send({ subscription: subscription.id, messageId: index === 0 ? id : `${id}_${index}`, type, body });
      }
      sighting.afterCommit(wake);
    }
  }

  #sendersFor(program: Program): Sender[] {
    let senders = this.#byProgram.get(program);
    if (!senders) {
      senders = [...this.#senders.values()].filter(
        ({ subscription: { tenant = program.tenant, pipelines, covers } }) =>
          tenant === program.tenant && (pipelines?.includes(program.plan.name) ?? true) && (covers?.(program) ?? true),
      );
      this.#byProgram.set(program, senders);
    }
    return senders;
  }

  async #tick(): Promise<void> {
    if (this.#senders.size === 0) return;
    const busy = new Set(await this.#parts.queue.busy());
    for (const [id, sender] of this.#senders) sender.tick(busy.has(id));
  }
}
