import { finish } from '../finish.js';
import type { Block, OpenStep } from '../job.js';
import type { SwitchNode } from '../plan.js';
import { type AdvanceBlock, done, type Progress, type Turn } from '../turn.js';

export function advanceSwitch(turn: Turn, block: Block, node: SwitchNode, advanceBlock: AdvanceBlock): Progress {
  if (!block.open) {
    const scope = turn.scope(block);
    const branch = node.branches.findIndex(({ when }) => !when || when(scope));
    if (branch === -1) {
      turn.emitAt(block, node.id, { type: 'skipped' });
      return done;
    }
    turn.emitAt(block, node.id, { type: 'branched', branch });
  }
  const { blocks, choice = 0 } = block.open as OpenStep;
  const inner = blocks[0] as Block;
  const progress = advanceBlock(turn, inner, node.branches[choice]?.steps ?? []);
  return progress.type === 'done' ? finish(turn, block, node, inner.last) : progress;
}
