import { isUnfinished } from '../core/events.js';
import { idOfKey } from '../core/key.js';
import type { HeldJob } from '../engine/held-job.js';
import type { Roster } from '../store/roster.js';
import type { JobRecord, Reader } from './reader.js';

/** How often to look for what no local event tells: an end on another node, or a child's. */
const pollMs = { min: 20, max: 200 };
/** Each look costs by the number of waiters, so many of them are served less often. */
const waitersPerMs = 5;

type Waiter = (record?: JobRecord) => void;

/** Lets callers wait for a job's end. */
export class Endings {
  /** Each hears of every submitted job that ends on this node. */
  readonly listeners = new Set<(held: HeldJob) => void>();
  readonly #waiters = new Map<string, Waiter[]>();
  /** A job may end in the commit that makes it, a moment before its submitter comes to wait. */
  readonly #justEnded = new Map<string, HeldJob>();
  #timer: NodeJS.Timeout | undefined;

  /** @param isHere Whether the engine has a submitted job in memory, and so will tell of its end. */
  constructor(
    private readonly roster: Roster,
    private readonly reader: Reader,
    private readonly isHere: (id: number) => boolean,
  ) {}

  /** Gives the job once it has ended, or as it is when the time is up. Check first that the caller may see it. */
  async wait(key: string, ms: number, signal?: AbortSignal): Promise<JobRecord | undefined> {
    const held = this.#justEnded.get(key);
    if (held) return this.reader.ofHeld(held) ?? this.reader.read(key);
    if (signal?.aborted) return this.reader.read(key);
    const record = await new Promise<JobRecord | undefined>((resolve) => {
      const finish: Waiter = (ended) => {
        clearTimeout(timeout);
        signal?.removeEventListener('abort', giveUp);
        resolve(ended);
      };
      const giveUp = () => {
        const others = this.#waiters.get(key)?.filter((waiter) => waiter !== finish) ?? [];
        if (others.length > 0) this.#waiters.set(key, others);
        else this.#waiters.delete(key);
        finish();
      };
      const timeout = setTimeout(giveUp, ms);
      signal?.addEventListener('abort', giveUp);
      this.#waiters.set(key, [...(this.#waiters.get(key) ?? []), finish]);
      this.#timer ??= this.#pollLater();
    });
    return record ?? this.reader.read(key);
  }

  ended(held: HeldJob): void {
    for (const listener of this.listeners) listener(held);
    const { key } = held.job;
    if (this.#waiters.size > 0 && this.#waiters.has(key)) this.#finish(key, this.reader.ofHeld(held));
    else if (held.log) {
      if (this.#justEnded.size === 0) setImmediate(() => this.#justEnded.clear());
      this.#justEnded.set(key, held);
    }
  }

  /** Everyone gets their job as it is. */
  close(): void {
    for (const key of [...this.#waiters.keys()]) this.#finish(key);
  }

  #finish(key: string, record?: JobRecord): void {
    const waiters = this.#waiters.get(key) ?? [];
    this.#waiters.delete(key);
    for (const waiter of waiters) waiter(record);
  }

  #pollLater(): NodeJS.Timeout {
    return setTimeout(() => void this.#poll(), Math.min(pollMs.max, pollMs.min + this.#waiters.size / waitersPerMs));
  }

  async #poll(): Promise<void> {
    const looks = Array.from(this.#waiters.keys(), async (key) => {
      if (this.isHere(idOfKey(key) ?? 0)) return;
      if (!isUnfinished((await this.roster.find(key))?.status)) this.#finish(key);
    });
    // While the store is away they wait on.
    await Promise.allSettled(looks);
    this.#timer = this.#waiters.size > 0 ? this.#pollLater() : undefined;
  }
}
