import { Alarm, type Clock } from '../services/clock.js';
import type { Roster } from '../store/roster.js';

/** How much more a pipeline's room takes. */
export interface Vacancy {
  jobs: number;
  bytes: number;
}

/** The jobs that are out of memory, and when they are due. */
export interface Agenda {
  /** `onDue` is called when `takeDue` may have something new to give. */
  open(onDue: () => void): void;
  /** A job has left memory, and that is on disk. */
  parked(id: number, pipelineId: number, wakeAt: number): void;
  /** Whether `takeDue` is worth calling. */
  readonly pending: boolean;
  /** Whether some of a pipeline's jobs wait for room, so that a new one must queue behind them. */
  hasBacklog(pipelineId: number): boolean;
  /** Gives jobs that are due, which this engine must now load. */
  takeDue(vacancyOf: (pipelineId: number) => Promise<Vacancy>): Promise<number[]>;
  close(): void;
}

/** A server's agenda. It is the store's, so that a start reads nothing and any node can take any job. */
export class StoredAgenda implements Agenda {
  /** The pipelines that may have ready jobs, each with how often that was learnt. */
  readonly #ready = new Map<number, number>();
  #surveyAt = 0;
  #alarm: Alarm | undefined;
  #onDue: (() => void) | undefined;

  /**
   * @param pollMs How often to look for what other nodes have left.
   * @param onBacklog A job has been left for want of room.
   */
  constructor(
    private readonly roster: Roster,
    private readonly clock: Clock,
    private readonly pollMs: number,
    private readonly onBacklog: () => void,
  ) {}

  open(onDue: () => void): void {
    this.#onDue = onDue;
    this.#alarm = new Alarm(this.clock, () => {
      this.#surveyAt = 0;
      onDue();
    });
    this.#alarm.set(0);
  }

  get pending(): boolean {
    return this.#ready.size > 0 || this.#surveyAt === 0;
  }

  hasBacklog(pipelineId: number): boolean {
    return this.#ready.has(pipelineId);
  }

  parked(_id: number, pipelineId: number, wakeAt: number): void {
    if (wakeAt > 0) {
      this.#surveyBy(Math.ceil(wakeAt));
      return;
    }
    this.#noteReady(pipelineId);
    this.onBacklog();
  }

  /** Another node has left work. */
  look(): void {
    this.#surveyAt = 0;
    this.#onDue?.();
  }

  async takeDue(vacancyOf: (pipelineId: number) => Promise<Vacancy>): Promise<number[]> {
    if (this.#surveyAt === 0) await this.#survey();
    const taken: number[] = [];
    for (const [pipelineId, news] of [...this.#ready]) {
      const { jobs, bytes } = await vacancyOf(pipelineId);
      if (jobs <= 0) continue;
      const { ids, more } = await this.roster.takeReady(pipelineId, jobs, bytes);
      if (!more && this.#ready.get(pipelineId) === news) this.#ready.delete(pipelineId);
      taken.push(...ids);
    }
    return taken;
  }

  close(): void {
    this.#alarm?.clear();
    this.#alarm = undefined;
  }

  async #survey(): Promise<void> {
    this.#surveyAt = Number.POSITIVE_INFINITY;
    const now = this.clock.now();
    const { ready, nextAt } = await this.roster.survey(now);
    for (const pipelineId of ready) this.#noteReady(pipelineId);
    this.#surveyBy(Math.min(nextAt, now + this.pollMs));
  }

  #noteReady(pipelineId: number): void {
    this.#ready.set(pipelineId, (this.#ready.get(pipelineId) ?? 0) + 1);
  }

  #surveyBy(time: number): void {
    if (time >= this.#surveyAt) return;
    this.#surveyAt = time;
    this.#alarm?.set(time);
  }
}
