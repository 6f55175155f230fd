import { formatDuration } from '../value/duration.js';
import type { Rate } from './service.js';

/** How long after sending a request is taken to have arrived, unless its reply proves it sooner. */
const transitMs = 100;
/** The first calls also wait for the client to load, a name lookup and a handshake. */
const firstTransitMs = 1000;

export interface Spending {
  arrivedBy: number;
  readonly cost: number;
}

/**
 * Keeps every rate as the service would count it, in any window, by when requests arrive there.
 * A token bucket would not: it lets through up to twice its size in one window.
 */
export class Rates {
  readonly #log: Spending[] = [];
  /** Per rate: where its window begins in the log, and what lies within it. */
  readonly #windows: { rate: Rate; start: number; used: number }[];

  constructor(rates: readonly Rate[]) {
    this.#windows = rates.map((rate) => ({ rate, start: 0, used: 0 }));
  }

  get longestWindowMs(): number {
    return Math.max(...this.#windows.map(({ rate }) => rate.windowMs)) + transitMs;
  }

  /** The most that one call may cost. */
  get costMax(): number {
    return Math.min(...this.#windows.filter(({ rate }) => rate.of === 'cost').map(({ rate }) => rate.limit));
  }

  /** Which rate a call of this cost would break now, and when to ask again. */
  obstacle(cost: number, now: number): { rate: Rate; until: number } | undefined {
    for (const window of this.#windows) {
      const { rate } = window;
      let oldest = this.#log[window.start];
      while (oldest && oldest.arrivedBy + rate.windowMs < now) {
        window.used -= amount(rate, oldest.cost);
        oldest = this.#log[++window.start];
      }
      if (!oldest) window.used = 0;
      else if (window.used + amount(rate, cost) > rate.limit)
        return { rate, until: oldest.arrivedBy + rate.windowMs + 1 };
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
}

function amount(rate: Rate, cost: number): number {
  return rate.of === 'cost' ? cost : 1;
}

export function describeRate({ limit, windowMs, of }: Rate): string {
  return `${limit} ${of} per ${formatDuration(windowMs)}`;
}
