import { finish } from '../finish.js';
import type { Block } from '../job.js';
import type { WaitNode } from '../plan.js';
import { type Progress, type Turn, waiting } from '../turn.js';

export function advanceWait(turn: Turn, block: Block, node: WaitNode): Progress {
  if (!block.open) turn.emitAt(block, node.id, { type: 'slept', until: node.until(turn.scope(block)) });
  return turn.reached(block.open?.sleepUntil ?? 0) ? finish(turn, block, node, undefined) : waiting;
}
