import type { Change } from '../../value/change.js';
import { excerpt } from '../../value/excerpt.js';
import type { Json } from '../../value/json.js';
import { toText } from '../../value/stringify.js';
import type { CallRecord, Cause } from '../events.js';
import { causeOf, fail, judge } from '../finish.js';
import type { Attempt, Block } from '../job.js';
import type { ActionNode, RetryPolicy } from '../plan.js';
import type { Turn } from '../turn.js';

/** How an attempt ended. */
export type Verdict =
  | { type: 'output'; result: Json | undefined; changes?: Change[] | undefined }
  | {
      type: 'retry';
      error: Cause;
      /** Ask for a new answer, under a new idempotency key. */
      fresh?: boolean | undefined;
      /** The service lost work that it had accepted. */
      lost?: boolean | undefined;
      afterMs?: number | undefined;
      /** What the attempt gave all the same. */
      result?: Json | undefined;
    }
  | { type: 'fail'; error: Cause; result?: Json | undefined };

export interface Settle {
  type: 'settle';
  block: Block;
  node: ActionNode;
  /** None for a result that comes between two attempts. */
  task: number | undefined;
  verdict: Verdict;
  call: CallRecord;
}

const resubmissionsMax = 3;

/** Applies a task's result once: a repeated, late or superseded one changes nothing. */
export function settle(turn: Turn, command: Settle): void {
  const { block, node, task, verdict, call } = command;
  const attempt = block.open?.attempt;
  if (!attempt || attempt.task !== task) return;
  if (verdict.type !== 'output') {
    failAttempt(turn, command, attempt, verdict, verdict.result);
    return;
  }
  const { result, changes } = verdict;
  let judged = false;
  try {
    const { output: picked, warning } = judge(turn, block, node, result);
    judged = true;
    const output = picked === result ? undefined : picked;
    const into = picked === undefined ? undefined : node.into;
    turn.emitAt(block, node.id, { type: 'completed', task, call, result, output, changes, into, warning });
  } catch (thrown) {
    const error = { ...causeOf(thrown), reply: result === undefined ? undefined : excerpt(toText(result)) };
    // A good reply that the document has no place for, or one past a limit, would fare no better if asked again.
    const final = judged || error.code.startsWith('limit.');
    const rejected = final ? ({ type: 'fail', error } as const) : ({ type: 'retry', error, fresh: true } as const);
    failAttempt(
      turn,
      judged ? command : { ...command, call: { ...call, digest: undefined } },
      attempt,
      rejected,
      result,
    );
  }
}

function failAttempt(
  turn: Turn,
  { block, node, task, call }: Settle,
  attempt: Attempt,
  verdict: Verdict & { error: Cause },
  result?: Json,
): void {
  if (task === undefined) return;
  const { error } = verdict;
  const failed = { type: 'attemptFailed', task, error, call, result } as const;
  if (verdict.type === 'retry') {
    const free = call.reused || (verdict.lost && attempt.freeFailures < resubmissionsMax) || undefined;
    const spent = verdict.lost || attempt.failures + 1 >= node.retry.attempts;
    const waitMs = free || spent ? undefined : delayOf(turn, block, node.retry, attempt, error);
    if (free || waitMs !== undefined) {
      const delayMs = waitMs === undefined ? 0 : Math.max(waitMs, verdict.afterMs ?? 0);
      const fresh = verdict.fresh || verdict.lost || undefined;
      turn.emitAt(block, node.id, { ...failed, retryAt: turn.moment.now + delayMs, fresh, free });
      return;
    }
  }
  turn.emitAt(block, node.id, failed);
  fail(turn, block, node, { step: node.id, ...error, attempts: attempt.failures + attempt.freeFailures });
}

function delayOf(turn: Turn, block: Block, policy: RetryPolicy, attempt: Attempt, error: Cause): number | undefined {
  const { jitter } = turn.moment;
  if (policy.delayAfter) return policy.delayAfter(error, turn.scope(block), jitter);
  return backoff(policy, attempt.failures, jitter);
}

/** Doubles each time. Jitter only adds, so `delay` is a promise to the service. */
function backoff({ delayMs, maxDelayMs }: RetryPolicy, failures: number, jitter: number): number {
  return Math.round(Math.min(maxDelayMs, delayMs * 2 ** Math.min(failures, 40) * (1 + jitter / 4)));
}
