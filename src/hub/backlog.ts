import type { Definitions } from '../store/definitions.js';
import type { Roster } from '../store/roster.js';
import { sql } from '../store/sql.js';
import { Problem } from './problem.js';

/** Counting a long backlog takes time, so a count stands for this many times as long as it took. */
const restPerCount = 10;
/** How long the jobs that other nodes add may go unnoticed. */
const clusterTrustMs = 1000;

interface Estimate {
  /** The last count, and the jobs let in since. */
  jobs: number;
  /** Let in, and not yet in the store to be counted. */
  arriving: number;
  restsUntil: number;
  counting: Promise<void> | undefined;
}

/** Limits how many of a tenant's jobs wait for room. Those that wait for a time or a message do not count. */
export class Backlog {
  jobsMax = Number.POSITIVE_INFINITY;
  readonly #estimates = new Map<string, Estimate>();

  constructor(
    private readonly roster: Roster,
    private readonly definitions: Definitions,
    private readonly shared: boolean,
  ) {}

  /** Runs `store`, which adds one job, or throws a Problem with 429. Calls run in the order made. */
  async admit<Stored>(tenant: string, store: () => Promise<Stored>): Promise<Stored> {
    if (this.jobsMax === Number.POSITIVE_INFINITY) return store();
    const estimate = this.#estimates.get(tenant) ?? {
      jobs: this.jobsMax,
      arriving: 0,
      restsUntil: 0,
      counting: undefined,
    };
    this.#estimates.set(tenant, estimate);
    const age = performance.now() - estimate.restsUntil;
    if (estimate.jobs >= this.jobsMax ? age >= 0 : this.shared && age >= clusterTrustMs) {
      estimate.counting ??= this.#count(tenant, estimate).finally(() => {
        estimate.counting = undefined;
      });
    }
    if (estimate.counting) await estimate.counting;
    if (estimate.jobs >= this.jobsMax) {
      throw new Problem(
        429,
        'limit.backlog',
        `${this.jobsMax} jobs are waiting already (limits.backlog); try again later`,
      );
    }
    estimate.jobs++;
    estimate.arriving++;
    try {
      return await store();
    } finally {
      estimate.arriving--;
    }
  }

  async #count(tenant: string, estimate: Estimate): Promise<void> {
    const versions = await this.definitions.list(sql`tenant = ${tenant} AND version IS NOT NULL`);
    const { arriving } = estimate;
    const startedAt = performance.now();
    const ids = versions.map(({ id }) => id);
    estimate.jobs = arriving + (await this.roster.countReady(ids, this.jobsMax));
    const now = performance.now();
    estimate.restsUntil = now + Math.min(1000, (now - startedAt) * restPerCount);
  }
}
