import type { JobSummary, RunStore } from '../store/runs.js';

const pageSize = 1000;

/** A batch's jobs, for a caller that walks its input. A record that could not be read has none. */
export class StoredJobs {
  /** There is none at the last position asked for, or after it. */
  exhausted = false;
  /** The next one last. */
  #page: JobSummary[] = [];

  constructor(
    private readonly store: RunStore,
    private readonly batchId: number,
  ) {}

  /** Ask for each position in turn. */
  async at(position: number): Promise<JobSummary | undefined> {
    if (this.#page.length === 0) this.#page = (await this.store.jobsFrom(this.batchId, position, pageSize)).reverse();
    this.exhausted = this.#page.length === 0;
    return this.#page.at(-1)?.position === position ? this.#page.pop() : undefined;
  }
}
