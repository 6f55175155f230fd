import { formatDuration } from '../value/duration.js';
import { measure } from '../value/measure.js';
import { advanceBlock } from './advance.js';
import type { Ended, Failure } from './events.js';
import { abandon, causeOf } from './finish.js';
import { splitOf, stepOf } from './job.js';
import type { Stopped, Turn } from './turn.js';

/** Takes the job as far as it can go now: its steps, then its `onFailure` steps, then its end. */
export function advanceJob(turn: Turn): void {
  const { job, plan } = turn;
  if (!job.recovery) {
    const error = advanceSteps(turn);
    if (!error) return;
    if (!plan.onFailure) {
      endJob(turn, { status: 'failed', error });
      return;
    }
    turn.emit({ type: 'recovering', at: turn.moment.now, error });
  }
  const { block, error } = job.recovery as NonNullable<typeof job.recovery>;
  const progress = advanceBlock(turn, block, plan.onFailure ?? []);
  if (progress.type === 'waiting') return;
  let second = progress.type === 'failed' && progress.error.code !== 'stop' ? progress.error : undefined;
  if (progress.type === 'stopped') {
    second = conclude(turn, progress);
    if (!second) return;
  }
  const message = second
    ? `${error.message} (then onFailure failed at ${second.step}: ${second.message})`
    : error.message;
  endJob(turn, { status: 'failed', error: { ...error, message } });
}

function advanceSteps(turn: Turn): Failure | undefined {
  const { job, plan } = turn;
  const missed = missedDeadline(turn);
  if (missed) {
    abandon(turn, job.root);
    return { step: stepOf(job) ?? plan.steps[job.root.done]?.id, code: 'deadline', message: missed };
  }
  const progress = advanceBlock(turn, job.root, plan.steps);
  if (progress.type === 'failed') return progress.error;
  if (progress.type === 'stopped') return conclude(turn, progress);
  return progress.type === 'done' ? conclude(turn, undefined) : undefined;
}

function missedDeadline(turn: Turn): string | undefined {
  const { timeoutMs, runTimeoutMs, steps } = turn.plan;
  // Work that is all done is not thrown away for being late.
  if (turn.job.root.done === steps.length) return undefined;
  if (turn.overdue(turn.job.startedAt, timeoutMs))
    return `the job passed its deadline of ${formatDuration(timeoutMs ?? 0)}`;
  if (runTimeoutMs === undefined || !turn.reached(turn.moment.runningSince + runTimeoutMs)) return undefined;
  return `the run passed its deadline of ${formatDuration(runTimeoutMs)}`;
}

/** Ends the job well, unless its output cannot be made. */
function conclude(turn: Turn, stop: Stopped | undefined): Failure | undefined {
  const { status = 'completed', block = turn.job.root, step, reason } = stop ?? {};
  const { yields, documentBytesMax } = turn.plan;
  let output: Ended['output'];
  if (status === 'completed' && yields !== 'document' && !splitOf(turn.job)) {
    try {
      output = yields === 'last' ? (block.last ?? turn.job.root.last ?? null) : yields(turn.scope(block));
      measure(output, documentBytesMax);
    } catch (error) {
      abandon(turn, turn.job.root);
      return { step: 'output', ...causeOf(error) };
    }
  }
  endJob(turn, { status, output, reason, step, block: block.number || undefined });
  return undefined;
}

export function endJob(turn: Turn, end: Omit<Ended, 'type' | 'at'>): void {
  abandon(turn, turn.job.root);
  if (turn.job.recovery) abandon(turn, turn.job.recovery.block);
  turn.emit({ type: 'ended', at: turn.moment.now, ...end });
}
