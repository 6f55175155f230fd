import type { JobEvent } from '../core/events.js';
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

export class Tally {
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
        retries: 0,
        reused: 0,
        cost: 0,
        warnings: new Map(),
      };
      this.#steps.set(step, tally);
    }
    return tally;
  }

  count(event: JobEvent, prefix: string): void {
    if (event.type === 'completed') {
      const tally = this.of(prefix + event.step);
      tally.completed++;
      if (event.call?.reused) tally.reused++;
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
