import { setTimeout as sleep } from 'node:timers/promises';
import type { OutboxQueue } from '../store/outbox/queue.js';
import { laneLengthMax } from './lanes.js';
import { Shift } from './shift.js';
import type { OutboxLogger, Subscription } from './subscription.js';

/** Outcomes gather for at least this long, so that one write serves many. */
const turnGapMs = 5;

export interface SenderParts {
  queue: OutboxQueue;
  log: OutboxLogger;
  /** Where other nodes may send too. */
  lease: { holder: string; ms: number } | undefined;
}

/** Moves one subscription's messages between the store and the shift that sends them, one turn at a time. */
export class Sender {
  /** For as long as there is anything to send, and this node is the one to send it. */
  #shift: Shift | undefined;
  #turning: Promise<void> | undefined;
  #wanted = false;
  /** The store failed, or another node is sending, so only the next tick is worth a turn. */
  #resting = false;
  #stopping = false;

  constructor(
    readonly subscription: Subscription,
    private readonly parts: SenderParts,
  ) {}

  /** There are new messages. */
  readonly wake = (): void => {
    if (!this.#resting && this.#shift?.lanes.room !== 0) this.#request();
  };

  /** Called twice a second, to retry, probe and renew the lease. @param busy The store has something for it. */
  tick(busy: boolean): void {
    this.#resting = false;
    if (busy || this.#shift) this.#request();
  }

  /** Lets what is in flight finish for at most `graceMs`, and records it. */
  async stop(graceMs: number): Promise<void> {
    this.#stopping = true;
    await this.#turning;
    const shift = this.#shift;
    if (!shift) return;
    await shift.finish(graceMs);
    await this.#turn();
  }

  readonly #request = (): void => {
    this.#wanted = true;
    if (!this.#stopping) this.#turning ??= this.#turnWhileWanted();
  };

  async #turnWhileWanted(): Promise<void> {
    await new Promise(setImmediate);
    while (this.#wanted && !this.#stopping && !this.#resting) {
      this.#wanted = false;
      await this.#turn();
      await sleep(turnGapMs);
    }
    this.#turning = undefined;
  }

  async #turn(): Promise<void> {
    const { queue, lease, log } = this.parts;
    const { id } = this.subscription;
    const held = this.#shift !== undefined;
    const shift = this.#shift ?? new Shift(this.subscription, log, this.#request);
    const { lanes, health } = shift;
    const startedAt = performance.now();
    const now = Date.now();
    const last = this.#stopping;
    const room = last ? 0 : lanes.room;
    const pardon = room > 0 ? health.pardon(now, lanes.hasIdle) : undefined;
    const { cleared, ...report } = lanes.report();
    try {
      const result = await queue.turn(id, {
        ...{ ...report, now, room, pardon, last, lease: lease && { ...lease, held } },
        cleared: { jobIds: cleared, count: laneLengthMax },
        choose: (candidates) => lanes.choose(candidates),
      });
      if (!result || result.done) return this.#end(shift, !result);
      this.#shift = shift;
      if (result.taken.length > 0) lanes.add(await queue.read(result.taken));
      const morePardons = pardon && health.pardoned(pardon, result.pardoned);
      shift.sendUntil(lease ? startedAt + lease.ms * 0.8 : Number.POSITIVE_INFINITY);
      if ((result.more || morePardons) && lanes.room > 0) this.#wanted = true;
    } catch (error) {
      // Whether the store took the report is not known, so the next shift starts from what it has.
      this.#end(shift, true);
      log.error({ err: error, subscription: id }, 'the outbox could not use the store, and will try again');
    }
  }

  #end(shift: Shift, rest: boolean): void {
    shift.abandon();
    this.#shift = undefined;
    this.#resting = rest;
  }
}
