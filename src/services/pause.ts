import { formatDuration } from '../value/duration.js';
import type { Addresses } from './addresses.js';
import type { Health } from './health.js';
import type { Service } from './service.js';

/** A busy service refuses everything for moments at a time, which is not worth telling. */
const briefRefusalMs = 1500;

export interface PauseListener {
  /** The service was paused, or is back. */
  notice(message: string): void;
  /** Waiting for the service has gone on past its stated time. */
  hopeless(message: string): void;
}

export interface PauseState {
  by: 'retryAfter' | 'outage';
  reason: string;
  since?: number;
  /** In an outage, the next probe. */
  until: number;
}

/** When a whole service is left alone, and what people are told of it. */
export class Pause {
  /** Completes "waiting for". */
  reason = '';
  #askedUntil = 0;
  #probeAt = 0;
  #drainedAt = 0;
  #announced = false;

  constructor(
    private readonly service: Service,
    private readonly addresses: Addresses,
    private readonly health: Health,
    private readonly listener: PauseListener,
  ) {}

  holds(now: number): boolean {
    return this.health.outage !== undefined || this.#askedUntil > now;
  }

  get askedUntil(): number {
    return this.#askedUntil;
  }

  state(now: number): PauseState | undefined {
    const { outage } = this.health;
    if (this.#askedUntil > now) return { by: 'retryAfter', reason: this.#describe(now), until: this.#askedUntil };
    return outage && { by: 'outage', reason: this.#describe(now), since: outage.since, until: this.#probeAt };
  }

  /** The service sent Retry-After. */
  ask(ms: number, now: number): void {
    const paused = this.#askedUntil > now;
    this.#askedUntil = Math.max(this.#askedUntil, now + ms + 1);
    if (!paused) this.listener.notice(`${this.#describe(now)}; its calls wait`);
  }

  /** A service may go on working on a call that timed out, and whatever follows would time out behind it. */
  drain(ms: number, msMax: number, now: number): void {
    this.#drainedAt = Math.min(now + msMax, Math.max(this.#drainedAt, now) + ms);
  }

  /** An outage has begun, or goes on. */
  probeAfter(ms: number, now: number): void {
    const { outage } = this.health;
    this.#probeAt = now + ms;
    if (this.#announced || !outage) return;
    if (outage.kind === 'refused' && now - outage.since < briefRefusalMs) return;
    this.#announced = true;
    this.listener.notice(`${this.#describe(now)}; its calls wait`);
  }

  recovered(): void {
    if (this.#announced) this.listener.notice(`service ${this.service.name} is back`);
    this.#announced = false;
  }

  /** When to ask again, or nothing if a call may go. */
  until(now: number, probing: boolean): number | undefined {
    const { outage } = this.health;
    if (!outage && now >= this.#askedUntil) {
      if (now >= this.#drainedAt) return undefined;
      this.reason = 'it to finish the calls that timed out';
      return this.#drainedAt;
    }
    const { hopelessAt } = this.health;
    if (now >= hopelessAt || this.#askedUntil - now - 1 > this.service.outageMs) {
      const lasting = outage && now >= hopelessAt ? `, and has for ${formatDuration(now - outage.since)}` : '';
      this.listener.hopeless(`${this.#describe(now)}${lasting}`);
    }
    const until = Math.max(this.#askedUntil, outage ? this.#probeAt : 0);
    if (now >= until && !probing) return undefined;
    this.reason =
      outage && now >= this.#askedUntil
        ? `the end of an outage (${outage.error.message})`
        : 'the pause that it asked for (Retry-After)';
    return Math.min(
      until > now ? until : Number.POSITIVE_INFINITY,
      hopelessAt > now ? hopelessAt : Number.POSITIVE_INFINITY,
    );
  }

  #describe(now: number): string {
    const where = this.addresses.describe();
    const service = `service ${this.service.name}${where && where !== this.service.name ? ` at ${where}` : ''}`;
    const { outage } = this.health;
    if (!outage || this.#askedUntil > now) {
      return `${service} asks for a pause of ${formatDuration(this.#askedUntil - now - 1)} (Retry-After)`;
    }
    return `${service} ${outage.kind === 'unauthorized' ? 'rejects the credentials' : 'fails'} (${outage.error.message})`;
  }
}
