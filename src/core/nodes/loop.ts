import { Fault } from '../../value/fault.js';
import { finish } from '../finish.js';
import type { Block, OpenStep } from '../job.js';
import type { LoopNode } from '../plan.js';
import { type AdvanceBlock, type Progress, type Turn, waiting } from '../turn.js';

/** A loop that makes no calls gives way after this many events, so that other jobs go on and commits stay small. */
const eventsPerDecisionMax = 500;

export function advanceLoop(turn: Turn, block: Block, node: LoopNode, advanceBlock: AdvanceBlock): Progress {
  if (!block.open) turn.emitAt(block, node.id, { type: 'turned' });
  const open = block.open as OpenStep;
  for (;;) {
    const inner = open.blocks[0] as Block;
    const progress = advanceBlock(turn, inner, node.steps);
    if (progress.type !== 'done') return progress;
    const spent = (open.choice ?? 0) + 1 >= node.max;
    if (node.until ? node.until({ ...turn.scope(inner), output: inner.last }) : spent) {
      return finish(turn, block, node, inner.last);
    }
    if (spent) throw new Fault('limit.turns', `the loop's "until" was still false after its max of ${node.max} turns`);
    turn.emitAt(block, node.id, { type: 'turned' });
    if (turn.events.length > eventsPerDecisionMax || turn.moment.overlong?.(turn.moment.now)) {
      turn.wakeAt = turn.moment.now;
      return waiting;
    }
  }
}
