import { Activity, type Amount } from '../store/activity.js';
import type { Database } from '../store/database.js';
import type { Line } from './line.js';

const everyMs = 2000;

export const stepMeasures = ['completed', 'skipped', 'failed', 'retries', 'reused', 'timed', 'timedMs'] as const;

/** Now and then, stores how far the tallies have grown. A step pays nothing for it, and a crash loses two seconds. */
export class Recorder {
  /** What the store has of each line, by measure and step. */
  readonly #stored = new Map<Line, Map<string, number>>();
  readonly #timer = setInterval(() => this.#busy || this.flush(), everyMs).unref();
  #writing: Promise<void> = Promise.resolve();
  #busy = false;

  constructor(
    private readonly database: Database,
    private readonly lines: () => Iterable<Line>,
    private readonly onError: (error: unknown) => void,
  ) {}

  /** Never rejects. What could not be written goes with the next. */
  flush(): Promise<void> {
    for (const line of this.lines()) if (!this.#stored.has(line)) this.#stored.set(line, new Map());
    this.#busy = true;
    this.#writing = this.#writing
      .then(() => this.#write())
      .catch(this.onError)
      .finally(() => {
        this.#busy = false;
      });
    return this.#writing;
  }

  close(): Promise<void> {
    clearInterval(this.#timer);
    return this.flush();
  }

  async #write(): Promise<void> {
    const amounts: (Amount & { keep(): void })[] = [];
    const live = new Set(this.lines());
    for (const [{ program, tally }, stored] of this.#stored) {
      const note = (step: string, measure: string, total: number) => {
        const key = `${measure} ${step}`;
        const amount = total - (stored.get(key) ?? 0);
        if (amount > 0)
          amounts.push({ pipelineId: program.id, step, measure, amount, keep: () => stored.set(key, total) });
      };
      for (const [measure, total] of tally.jobs) note('', `${measure}`, total);
      for (const each of tally.steps) for (const measure of stepMeasures) note(each.step, measure, each[measure]);
    }
    const ended = [...this.#stored.keys()].filter((line) => live.size > 0 && !live.has(line));
    if (amounts.length > 0) await new Activity(this.database).add(amounts, Date.now(), this.database.node);
    for (const { keep } of amounts) keep();
    for (const line of ended) this.#stored.delete(line);
  }
}
