import type { EndStatus, JobEvent } from '../core/events.js';
import type { Job } from '../core/job.js';
import { nodesOf, type Plan } from '../core/plan.js';

/** Warnings that differ for every document are counted together past this many. */
const warningTextsMax = 10;

/** What one step did while this engine ran. */
export interface StepTally {
  step: string;
  completed: number;
  skipped: number;
  failed: number;
  /** Requests sent: polls and refused ones count, and a batched call counts once. */
  calls: number;
  /** Time spent in those calls. */
  callMs: number;
  /** Completions whose call was timed, a worker's included, and their time. */
  timed: number;
  timedMs: number;
  /** Attempts that failed and were followed by another. */
  retries: number;
  /** Results that came from the cache or an earlier batch. */
  reused: number;
  cost: number;
  /** How often each warning was given. */
  warnings: Map<string, number>;
}

/** Sets a called pipeline's steps apart from the caller's in reports. */
export function stepPrefix(pipeline: string, root: string): string {
  return pipeline === root ? '' : `${pipeline}.`;
}

/** Durations are counted in bands, four to each doubling. */
const bandsPerDoubling = 4;

export function msOfBand(band: number): number {
  return 2 ** (band / bandsPerDoubling);
}

export class Tally {
  /** The submitted jobs that ended: by status, and those that completed also by the band of their duration. */
  readonly jobs = new Map<EndStatus | number, number>();
  readonly #steps = new Map<string, StepTally>();

  constructor(root: Plan) {
    for (const { node, plan } of nodesOf(root)) this.of(stepPrefix(plan.name, root.name) + node.id);
  }

  get steps(): StepTally[] {
    return [...this.#steps.values()];
  }

  of(step: string): StepTally {
    let tally = this.#steps.get(step);
    if (!tally) {
      tally = {
        step,
        completed: 0,
        skipped: 0,
        failed: 0,
        calls: 0,
        callMs: 0,
        timed: 0,
        timedMs: 0,
        retries: 0,
        reused: 0,
        cost: 0,
        warnings: new Map(),
      };
      this.#steps.set(step, tally);
    }
    return tally;
  }

  ended({ created, end }: Job): void {
    if (!end) return;
    const { jobs } = this;
    jobs.set(end.status, (jobs.get(end.status) ?? 0) + 1);
    if (end.status !== 'completed') return;
    const band = Math.round(Math.log2(Math.max(1, end.at - created.at)) * bandsPerDoubling);
    jobs.set(band, (jobs.get(band) ?? 0) + 1);
  }

  count(event: JobEvent, prefix: string): void {
    if (event.type === 'completed') {
      const tally = this.of(prefix + event.step);
      tally.completed++;
      if (event.call?.reused) tally.reused++;
      else if (event.call?.ms !== undefined) {
        tally.timed++;
        tally.timedMs += event.call.ms;
      }
      if (event.warning !== undefined) warn(tally.warnings, event.warning);
    } else if (event.type === 'ended' && event.step !== undefined) this.of(prefix + event.step).completed++;
    else if (event.type === 'skipped') this.of(prefix + event.step).skipped++;
    else if (event.type === 'failed' || event.type === 'tolerated') this.of(prefix + event.step).failed++;
    else if (event.type === 'attemptFailed' && event.retryAt !== undefined) this.of(prefix + event.step).retries++;
  }
}

function warn(warnings: Map<string, number>, warning: string): void {
  const text = warnings.has(warning) || warnings.size < warningTextsMax ? warning : 'other warnings';
  warnings.set(text, (warnings.get(text) ?? 0) + 1);
}
