import { Fault } from '../../value/fault.js';
import { finish } from '../finish.js';
import type { Block, OpenStep } from '../job.js';
import type { WaitNode } from '../plan.js';
import { type Progress, type Turn, waiting } from '../turn.js';

export function advanceWait(turn: Turn, block: Block, node: WaitNode): Progress {
  if (!block.open) {
    const scope = turn.scope(block);
    turn.emitAt(block, node.id, { type: 'slept', until: node.until?.(scope), signal: node.signal?.(scope) });
  }
  const { signal, sleepUntil = Number.POSITIVE_INFINITY } = block.open as OpenStep;
  const kept = turn.job.signals.find(({ name }) => name === signal);
  if (kept) return takeSignal(turn, block, node, kept);
  if (!turn.reached(sleepUntil)) return waiting;
  if (signal === undefined || node.fallback) return finish(turn, block, node, node.fallback?.(turn.scope(block)));
  throw new Fault('timeout', `timed out: the signal "${signal}" did not come`);
}

function takeSignal(
  turn: Turn,
  block: Block,
  node: WaitNode,
  { name, body }: Turn['job']['signals'][number],
): Progress {
  try {
    return finish(turn, block, node, body, name);
  } catch (error) {
    // Or a retry would meet the same rejected signal again.
    turn.emit({ type: 'signalPassed', at: turn.moment.now, name });
    throw error;
  }
}
