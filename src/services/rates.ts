import { formatDuration } from '../value/duration.js';
import { type Allowance, nameOfRate } from './allowance.js';
import type { Rate } from './service.js';

/** How long after sending a request is taken to have arrived, unless its reply proves it sooner. */
const transitMs = 100;
/** The first calls also wait for the client to load, a name lookup and a handshake. */
const firstTransitMs = 1000;

export interface Spending {
  arrivedBy: number;
  readonly cost: number;
}

interface Window {
  rate: Rate;
  name: string;
  start: number;
  used: number;
}

/**
 * Keeps every rate as the service would count it, in any window, by when requests arrive there.
 * A token bucket would not: it lets through up to twice its size in one window.
 */
export class Rates {
  readonly #log: Spending[] = [];
  /** Per rate: where its window begins in the log, and what lies within it. */
  #windows: Window[] = [];
  #rates: readonly Rate[] = [];

  constructor(rates: readonly Rate[]) {
    this.retune(rates);
  }

  /** What was spent counts toward the new rates, as far as it is remembered. */
  retune(rates: readonly Rate[]): void {
    if (rates === this.#rates) return;
    this.#rates = rates;
    this.#windows = rates.map((rate) => {
      const used = this.#log.reduce((sum, { cost }) => sum + amount(rate, cost), 0);
      return { rate, name: nameOfRate(rate), start: 0, used };
    });
  }

  /** What lies within each rate's window, by the rate's name. */
  used(now: number): Map<string, number> {
    for (const window of this.#windows) this.#slide(window, now);
    return new Map(this.#windows.map(({ name, used }) => [name, used]));
  }

  get longestWindowMs(): number {
    return Math.max(...this.#windows.map(({ rate }) => rate.windowMs)) + transitMs;
  }

  /** The most that one call may cost. */
  get costMax(): number {
    return Math.min(...this.#windows.filter(({ rate }) => rate.of === 'cost').map(({ rate }) => rate.limit));
  }

  /** Which rate, or share of one, a call of this cost would break now, and when to ask again. */
  obstacle(cost: number, now: number, allowance?: Allowance): { rate: Rate; until: number } | undefined {
    for (const window of this.#windows) {
      const { rate } = window;
      const oldest = this.#slide(window, now);
      const needed = window.used + amount(rate, cost);
      const shared = allowance !== undefined && Math.min(needed, rate.limit) > allowance.of(window.name);
      if (shared) allowance.tell();
      if (shared || (oldest && needed > rate.limit)) {
        return { rate, until: oldest ? oldest.arrivedBy + rate.windowMs + 1 : Number.POSITIVE_INFINITY };
      }
    }
    return undefined;
  }

  spend(cost: number, at: number, first = false): Spending {
    const spending = { arrivedBy: at + (first ? firstTransitMs : transitMs), cost };
    this.#log.push(spending);
    for (const window of this.#windows) window.used += amount(window.rate, cost);
    const expired = Math.min(...this.#windows.map(({ start }) => start));
    if (expired > 64 && expired * 2 > this.#log.length) {
      this.#log.splice(0, expired);
      for (const window of this.#windows) window.start -= expired;
    }
    return spending;
  }

  /** Gives the oldest spending that is still within the window. */
  #slide(window: Window, now: number): Spending | undefined {
    const { rate } = window;
    let oldest = this.#log[window.start];
    while (oldest && oldest.arrivedBy + rate.windowMs < now) {
      window.used -= amount(rate, oldest.cost);
      oldest = this.#log[++window.start];
    }
    if (!oldest) window.used = 0;
    return oldest;
  }
}

export function amount(rate: Rate, cost: number): number {
  return rate.of === 'cost' ? cost : 1;
}

export function describeRate({ limit, windowMs, of }: Rate): string {
  return `${limit} ${of} per ${formatDuration(windowMs)}`;
}
