import type { Failure } from '../core/events.js';
import { type Job, outputsOf } from '../core/job.js';
import type { Json } from '../value/json.js';
import type { Counts } from './options.js';

/** Results that are ahead of their turn stay in memory up to this much; the rest are read back from the store. */
const readyBytesMax = 8 * 1024 * 1024;
const readyOverheadBytes = 500;

export interface Ending {
  status: keyof Counts;
  outputs: Json[];
  error: Failure | undefined;
  reason: string | undefined;
}

export function endingOf(job: Job): Ending {
  const { status = 'failed', error, reason } = job.end ?? {};
  if (status !== 'cancelled') return { status, outputs: outputsOf(job), error, reason };
  return { status: 'failed', outputs: [], error: { code: 'cancelled', message: 'the job was cancelled' }, reason };
}

/** Lets one waiter sleep until something may have changed. */
class Bell {
  #wake: (() => void) | undefined;

  wait(): Promise<void> {
    return new Promise((resolve) => {
      this.#wake = resolve;
    });
  }

  ring(): void {
    this.#wake?.();
    this.#wake = undefined;
  }
}

/** Where each document of a run stands, between the side that feeds them in and the side that writes them out. */
export class Ledger {
  readonly counts: Counts = { completed: 0, dropped: 0, failed: 0 };
  earlier = 0;
  /** Every position below this has been read, and is either open or over. */
  frontier = 0;
  /** The frontier will move no further. */
  fed = false;
  /** How many documents the input seems to hold. */
  total = 0;
  halted = false;
  readonly roomBell = new Bell();
  readonly resultBell = new Bell();
  readonly #haltBell = new Bell();
  readonly whenHalted = this.#haltBell.wait();
  readonly #open = new Set<number>();
  readonly #ready = new Map<number, { ending: Ending; bytes: number }>();
  #readyBytes = 0;

  /** The next document is under way. Gives its position. */
  open(): number {
    this.#open.add(this.frontier);
    return this.frontier++;
  }

  /** The next document needs no work. */
  passOver(status: keyof Counts, earlier: boolean): void {
    this.counts[status]++;
    if (earlier) this.earlier++;
    this.frontier++;
  }

  ended(job: Job, position: number, jobBytes: number): void {
    const ending = endingOf(job);
    const bytes = jobBytes + readyOverheadBytes;
    this.counts[ending.status]++;
    this.#open.delete(position);
    if (this.#readyBytes + bytes <= readyBytesMax) {
      this.#ready.set(position, { ending, bytes });
      this.#readyBytes += bytes;
    }
    this.resultBell.ring();
  }

  isOver(position: number): boolean {
    return position < this.frontier && !this.#open.has(position);
  }

  take(position: number): Ending | undefined {
    const ready = this.#ready.get(position);
    this.#ready.delete(position);
    this.#readyBytes -= ready?.bytes ?? 0;
    return ready?.ending;
  }

  halt(): void {
    this.halted = true;
    this.#haltBell.ring();
    this.roomBell.ring();
    this.resultBell.ring();
  }
}
