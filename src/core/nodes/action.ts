import type { Block } from '../job.js';
import type { ActionNode } from '../plan.js';
import { type Progress, type Turn, waiting } from '../turn.js';

/** Keeps one task open, or waits for the time to retry. The `settle` command ends the step. */
export function advanceAction(turn: Turn, block: Block, node: ActionNode): Progress {
  const attempt = block.open?.attempt;
  let task = attempt?.task;
  if (task === undefined) {
    if (!turn.reached(attempt?.retryAt ?? 0)) return waiting;
    task = turn.job.taskCount + 1;
    turn.emitAt(block, node.id, { type: 'scheduled', task, call: attempt?.fresh ? undefined : attempt?.call });
    turn.effects.push({ type: 'send', block, node, task });
  } else if (turn.resuming) turn.effects.push({ type: 'send', block, node, task });
  turn.busy = true;
  return waiting;
}
