import { Fault } from '../../value/fault.js';
import { type JsonObject, putMember } from '../../value/json.js';
import { formatPath } from '../../value/path.js';
import { abandon, finish } from '../finish.js';
import type { Block, OpenStep } from '../job.js';
import type { ParallelNode } from '../plan.js';
import { type AdvanceBlock, type Progress, type Turn, waiting } from '../turn.js';

/** By default a failed branch lets the others finish: their calls are paid for, and a retry needs them. */
export function advanceParallel(turn: Turn, block: Block, node: ParallelNode, advanceBlock: AdvanceBlock): Progress {
  if (!block.open) turn.emitAt(block, node.id, { type: 'forked', branches: node.branches.length });
  const { blocks } = block.open as OpenStep;
  let unfinished = false;
  let failed: Progress | undefined;
  for (const [index, { steps }] of node.branches.entries()) {
    const progress = advanceBlock(turn, blocks[index] as Block, steps);
    if (progress.type === 'stopped') return progress;
    if (progress.type === 'failed' && node.failsFast) {
      abandon(turn, block);
      return progress;
    }
    if (progress.type === 'failed') failed ??= progress;
    if (progress.type === 'waiting') unfinished = true;
  }
  if (unfinished) return waiting;
  if (failed) return failed;

  refuseOverlap(node, blocks);
  const outputs: JsonObject = {};
  for (const [index, { name }] of node.branches.entries()) putMember(outputs, name, blocks[index]?.last ?? null);
  return finish(turn, block, node, outputs);
}

/** The paths that branches wrote, as a tree, so that each change costs its depth however many there are. */
interface Written {
  /** The first branch that wrote here or below, and the one that wrote just here. */
  below: number;
  here?: number;
  members: Map<string, Written>;
}

function refuseOverlap(node: ParallelNode, blocks: Block[]): void {
  const top: Written = { below: 0, members: new Map() };
  for (const [branch, { lane }] of blocks.entries()) {
    for (const change of lane.changes ?? []) {
      // Inserting into a list, or removing from one, moves its other elements.
      const shifts = change.op !== 'set' && typeof change.path.at(-1) === 'number';
      const path = shifts ? change.path.slice(0, -1) : change.path;
      let place = top;
      let other: number | undefined;
      for (const key of path) {
        const member = place.members.get(String(key)) ?? { below: branch, members: new Map() };
        place.members.set(String(key), member);
        place = member;
        if (place.here !== branch) other ??= place.here;
      }
      if (place.below !== branch) other ??= place.below;
      place.here = branch;
      if (other === undefined) continue;
      const names = `"${node.branches[other]?.name}" and "${node.branches[branch]?.name}"`;
      throw new Fault('conflict', `branches ${names} both write ${formatPath(path)}`);
    }
  }
}
