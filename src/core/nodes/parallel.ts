import { Fault } from '../../value/fault.js';
import { type JsonObject, putMember } from '../../value/json.js';
import { formatPath, overlaps, type Path } from '../../value/path.js';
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

function refuseOverlap(node: ParallelNode, blocks: Block[]): void {
  // Grouped by first key, so that wide merges are not compared pair by pair.
  const written = new Map<string, Map<string, { path: Path; branch: number }>>();
  for (const [branch, { lane }] of blocks.entries()) {
    for (const change of lane.changes ?? []) {
      // Inserting into a list, or removing from one, moves its other elements.
      const shifts = change.op !== 'set' && typeof change.path.at(-1) === 'number';
      const path = shifts ? change.path.slice(0, -1) : change.path;
      const near = written.get(String(path[0])) ?? new Map();
      for (const earlier of near.values()) {
        if (earlier.branch === branch || !overlaps(earlier.path, path)) continue;
        const names = `"${node.branches[earlier.branch]?.name}" and "${node.branches[branch]?.name}"`;
        throw new Fault('conflict', `branches ${names} both write ${formatPath(path)}`);
      }
      written.set(String(path[0]), near.set(JSON.stringify([branch, path]), { path, branch }));
    }
  }
}
