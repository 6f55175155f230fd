import type { Clock } from '../services/clock.js';
import type { Commit, JobWrite, Journal, Written } from '../store/journal.js';

/** The engine stopped before it could say whether something was stored. */
export class Stopped extends Error {
  constructor() {
    super('the engine has stopped');
  }
}

/** Something with a share in the next commit. */
export interface Writer {
  takeWrite(): JobWrite | undefined;
  written(outcome: Written): void;
}

/**
 * The one writer. It commits whatever gathered during the last commit, with no timer, and only then lets the
 * consequences out. After a failed commit nothing more is written or let out: memory is ahead of the disk.
 */
export class Committer {
  /** What the next commit holds besides jobs. */
  extras = noExtras();
  #writers: Writer[] = [];
  #consequences: (() => void)[] = [];
  #urgent: (() => void)[] = [];
  #awaited: Promise<unknown>[] = [];
  #state: 'idle' | 'due' | 'writing' | 'halted' = 'idle';
  #again = false;
  #next: Promise<void> | undefined;
  readonly #onHalt = new Set<(error: Error) => void>();

  constructor(
    private readonly journal: Journal,
    private readonly clock: Clock,
    private readonly onCommitted: () => void,
    private readonly onFailure: (error: unknown) => void,
  ) {}

  get idle(): boolean {
    return this.#state === 'idle' || this.#state === 'halted';
  }

  /** It may be added more than once, as it has a write to give only once. */
  add(writer: Writer): void {
    this.#writers.push(writer);
    this.request();
  }

  /** Runs once everything decided so far is on disk. */
  afterCommit(consequence: () => void): void {
    this.#consequences.push(consequence);
    this.request();
  }

  /** As `afterCommit`. Rejects with `Stopped` if that commit is never made. */
  committed(): Promise<void> {
    if (this.#state === 'halted') return Promise.reject(new Stopped());
    this.#next ??= new Promise((resolve, reject) => {
      this.#onHalt.add(reject);
      this.afterCommit(() => {
        this.#onHalt.delete(reject);
        resolve();
      });
    });
    return this.#next;
  }

  /** As `afterCommit`, but ahead of its consequences. */
  firstAfterCommit(consequence: () => void): void {
    this.#urgent.push(consequence);
    this.request();
  }

  /** The next commit does not begin until this work, which adds to it, is done. */
  waitFor(work: Promise<unknown>): void {
    this.#awaited.push(work);
  }

  request(): void {
    if (this.#state === 'writing') this.#again = true;
    if (this.#state !== 'idle') return;
    this.#state = 'due';
    this.clock.soon(() => void this.#commit().catch(this.onFailure));
  }

  halt(): void {
    this.#state = 'halted';
    for (const reject of this.#onHalt) reject(new Stopped());
  }

  async #commit(): Promise<void> {
    while (this.#awaited.length > 0) await Promise.all(this.#awaited.splice(0));
    if (this.#state !== 'due') return;
    this.#state = 'writing';
    const { extras } = this;
    const consequences =
      this.#urgent.length > 0 ? this.#urgent.splice(0).concat(this.#consequences) : this.#consequences;
    const writers: Writer[] = [];
    const jobs: JobWrite[] = [];
    for (const writer of this.#writers) {
      const write = writer.takeWrite();
      if (!write) continue;
      writers.push(writer);
      jobs.push(write);
    }
    this.extras = noExtras();
    this.#writers = [];
    this.#consequences = [];
    this.#next = undefined;
    this.#again = false;

    if (jobs.length + extras.cached.length + extras.sparesUsed.length + extras.usage.length > 0) {
      const outcomes = await this.journal.commit({ at: this.clock.now(), jobs, ...extras });
      if (this.idle) return;
      for (const [index, writer] of writers.entries()) writer.written(outcomes[index] as Written);
    }
    this.#state = 'idle';
    if (this.#again) this.request();
    for (const consequence of consequences) consequence();
    this.onCommitted();
  }
}

function noExtras(): Omit<Commit, 'at' | 'jobs'> {
  return { cached: [], sparesUsed: [], usage: [], outbox: [] };
}
