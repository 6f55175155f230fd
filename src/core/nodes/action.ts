import { formatDuration } from '../../value/duration.js';
import { settle, type Verdict } from '../commands/settle.js';
import type { Cause } from '../events.js';
import { causeOf, give } from '../finish.js';
import type { Attempt, Away, Block } from '../job.js';
import type { ActionNode, Awaiting } from '../plan.js';
import { scopeOfCall } from '../scope.js';
import { done, type Progress, type Turn, waiting } from '../turn.js';

/** Keeps one task open, or waits for the time to retry. The `settle` command ends the step. */
export function advanceAction(turn: Turn, block: Block, node: ActionNode): Progress {
  const attempt = block.open?.attempt;
  if (attempt?.task === undefined) {
    const delayMs = node.awaits?.direct && node.awaits.queue ? node.awaits.delayMs : undefined;
    if (delayMs === undefined && !turn.reached(attempt?.retryAt ?? 0)) return waiting;
    const until = attempt?.retryAt ?? (delayMs ? turn.moment.now + delayMs : undefined);
    const task = turn.job.taskCount + 1;
    if (node.given) give(turn, block, node, `${task}`);
    const call = attempt?.fresh ? undefined : attempt?.call;
    const key = node.awaits?.key && (call === undefined ? keyOfCall(turn, block, node.awaits, task) : attempt?.key);
    turn.emitAt(block, node.id, { type: 'scheduled', task, call, key });
    if (node.awaits?.direct) {
      handOver(turn, block, node, delayMs === undefined ? undefined : until);
      return carryOn(turn, block, node);
    }
    turn.effects.push({ type: 'send', block, node, task });
  } else if (attempt.away) {
    const error = lapseOf(turn, node.awaits ?? {}, attempt.away);
    // A service that never answered would take the same key for a repeat, and stay silent again.
    const fresh = attempt.away.queue === undefined;
    const verdict = error ? ({ type: 'retry', error, fresh } as const) : expired(turn, block, node);
    if (!verdict) return waiting;
    settle(turn, { type: 'settle', block, node, task: attempt.task, verdict, call: {} });
    return carryOn(turn, block, node);
  } else if (turn.resuming) turn.effects.push({ type: 'send', block, node, task: attempt.task });
  return waiting;
}

export function handOver(turn: Turn, block: Block, node: ActionNode, until?: number): void {
  const attempt = block.open?.attempt as Attempt;
  const task = attempt.task as number;
  try {
    const queue = node.awaits?.queue?.(scopeOfCall(turn.job, block, attempt));
    turn.emitAt(block, node.id, { type: 'handedOver', task, queue, until });
  } catch (error) {
    settle(turn, { type: 'settle', block, node, task, verdict: { type: 'fail', error: causeOf(error) }, call: {} });
  }
}

function carryOn(turn: Turn, block: Block, node: ActionNode): Progress {
  if (!block.open) return done;
  if (!block.open.failure) return advanceAction(turn, block, node);
  return { type: 'failed', error: block.open.failure };
}

/** In the scope that the request will have, so that an id made by chance is the same in both. */
function keyOfCall(turn: Turn, block: Block, { key }: Awaiting, task: number): string | undefined {
  return key?.({ ...turn.scope(block), seed: `${turn.job.key}-${task}` });
}

function expired(turn: Turn, block: Block, { awaits }: ActionNode): Verdict | undefined {
  const expiry = awaits?.expiry?.(turn.scope(block));
  return expiry && turn.reached(expiry.at) ? expiry.verdict : undefined;
}

function lapseOf(turn: Turn, awaits: Awaiting, away: Away): Cause | undefined {
  const { listeningSince, now } = turn.moment;
  const lapse = lapseSince(turn, awaits, away, listeningSince);
  if (!lapse || !awaits.listeningSince) return lapse;
  return lapseSince(turn, awaits, away, Math.min(now, Math.max(listeningSince, awaits.listeningSince())));
}

function lapseSince(
  turn: Turn,
  { leaseMs, timeoutMs }: Awaiting,
  away: Away,
  listeningSince: number,
): Cause | undefined {
  const { taken, heardAt, startedAt } = away;
  if (taken && leaseMs !== undefined && turn.reached(Math.max(heardAt, listeningSince) + leaseMs)) {
    return {
      code: 'timeout.lease',
      message: `timed out: nothing was heard of the task for ${formatDuration(leaseMs)}`,
    };
  }
  if (startedAt === undefined || timeoutMs === undefined) return undefined;
  // A reply may have been waiting at a broker while nothing listened.
  if (!turn.reached(Math.max(startedAt + timeoutMs, listeningSince + Math.min(timeoutMs, 60_000)))) return undefined;
  return { code: 'timeout', message: `timed out: no result came within ${formatDuration(timeoutMs)}` };
}
