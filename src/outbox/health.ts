import type { Pardon } from '../store/outbox/queue.js';
import type { Receipt } from './subscription.js';

const probeMs = { first: 500, max: 4000 };
const retryMs = { first: 1000, max: 3_600_000 };
const restMsMax = 300_000;
const refusalsToTrip = 5;
const pardonsPerTurn = 256;

/** As long again as the message has been failing, so the waits double however often it was used as a probe. */
export function retryDelay(failingForMs: number, jitter = Math.random()): number {
  return Math.min(retryMs.max, Math.max(retryMs.first, failingForMs)) * (1 - jitter / 5);
}

/**
 * Tells a destination's trouble from a message's. A failure is the message's own once another message has been
 * delivered since it began; it then only backs off. Until then it may be the destination's, which is probed.
 */
export class Health {
  /** The destination gets nothing but probes. */
  down = false;
  /** When the last delivered message was sent. */
  #provenAt = 0;
  #troubledAt: number | undefined;
  #refusals = 0;
  #probeAt = 0;
  #restUntil = 0;
  #pardon: Pardon | undefined;
  /** Probes go through the waiting messages in turn, as any one may be at fault itself. */
  #probeTo: number | undefined;

  /** Whatever was waiting before gets a try at once, as nothing is known of why it failed. */
  constructor(now: number) {
    this.#pardonFrom(0, now);
  }

  delivered(sentAt: number, now: number): void {
    // A message that was on its way before the trouble began proves nothing.
    if (sentAt < (this.#troubledAt ?? 0)) return;
    if (this.down) this.#pardonFrom(0, now);
    else if (now - (this.#troubledAt ?? now) > retryMs.first) this.#pardonFrom(this.#provenAt, now);
    this.#provenAt = Math.max(this.#provenAt, sentAt);
    this.#troubledAt = undefined;
    this.#probeTo = undefined;
    this.#refusals = 0;
    this.down = false;
  }

  failed({ kind, afterMs }: NonNullable<Receipt['failure']>, failingSince: number, now: number): void {
    if (kind !== 'unreachable' && failingSince < this.#provenAt) return;
    if (this.#troubledAt === undefined) {
      this.#troubledAt = now;
      this.probed(now);
    }
    if (afterMs) this.#restUntil = now + Math.min(restMsMax, afterMs);
    // Rejections slow nothing: a receiver may refuse any number of messages, and want the next.
    if (kind === 'busy') this.#refusals++;
    this.down ||= kind === 'unreachable' || this.#refusals >= refusalsToTrip;
  }

  /** Whether a message may be sent now. */
  admits(now: number): boolean {
    return now >= this.#restUntil && (!this.down || now >= this.#probeAt);
  }

  probed(now: number): void {
    const troubledMs = now - (this.#troubledAt ?? now);
    this.#probeAt = now + Math.min(probeMs.max, Math.max(probeMs.first, troubledMs));
  }

  /** The waiting messages to try ahead of their time: many after an outage, or one as a probe. */
  pardon(now: number, hasMessages: boolean): Pardon | undefined {
    if (this.#pardon && !this.down) return this.#pardon;
    if (hasMessages || this.#troubledAt === undefined || now < Math.max(this.#probeAt, this.#restUntil)) {
      return undefined;
    }
    return { from: this.#provenAt, to: this.#probeTo ?? now, triedBy: now, count: 1 };
  }

  /** Gives whether there are more to come. */
  pardoned(pardon: Pardon, failingSince: number[]): boolean {
    const reached = failingSince.length < pardon.count ? undefined : Math.min(...failingSince);
    if (pardon === this.#pardon) {
      this.#pardon = reached === undefined ? undefined : { ...pardon, to: reached };
      return reached !== undefined;
    }
    if (reached !== undefined && !this.down) this.probed(pardon.triedBy);
    this.#probeTo = reached && reached - 1;
    return false;
  }

  #pardonFrom(from: number, now: number): void {
    this.#pardon = { from: Math.min(from, this.#pardon?.from ?? from), to: now, triedBy: now, count: pardonsPerTurn };
  }
}
