import type { Evaluate } from '../../core/plan.js';
import type { ItemOutcomes, Work } from '../../engine/action.js';
import { checkTarget, deleteRecords, type Target } from './bulk.js';
import type { Cluster } from './cluster.js';
import { removeSurplus } from './surplus.js';
import { type ClusterOptions, itemWork } from './work.js';

/** Removes one document per task: its record, or else all its chunks. */
export function removalWork(options: ClusterOptions, target: Evaluate<Target>, chunked: boolean): Work {
  return itemWork(options, (scope) => checkTarget(target(scope)), chunked ? removeChunks : removeRecords);
}

function removeChunks(targets: Target[], cluster: Cluster): Promise<ItemOutcomes['outcomes']> {
  return removeSurplus(
    targets.map((target) => ({ ...target, count: 0 })),
    cluster,
  );
}

async function removeRecords(targets: Target[], cluster: Cluster): Promise<ItemOutcomes['outcomes']> {
  return (await deleteRecords(targets, cluster)).map((failure) => failure ?? { type: 'output', result: null });
}
