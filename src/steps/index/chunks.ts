import type { Evaluate } from '../../core/plan.js';
import type { Work } from '../../engine/action.js';
import type { JsonObject } from '../../value/json.js';
import { checkTarget, type IndexRecord, type Target, writeRecords } from './bulk.js';
import { removeSurplus, type Surplus } from './surplus.js';
import { beginsWave, chunkId } from './waves.js';
import { type ClusterOptions, itemWork } from './work.js';

type ChunkItem = Target | IndexRecord | Surplus;

const isSurplus = (item: ChunkItem): item is Surplus => 'count' in item;

/**
 * The items of the fan-out that replaces a document's chunks: one for each, and last the removal of the rest.
 * @param inPlace A child can read its chunk where it lies, so the store need not keep a copy in its item.
 */
export function chunkItems(target: Target, sources: JsonObject[], inPlace: boolean): ChunkItem[] {
  const { index, id } = checkTarget(target);
  const records = sources.map((source, position) =>
    inPlace ? { index, id: chunkId(id, position) } : { index, id: chunkId(id, position), source },
  );
  return [...records, { index, id, count: sources.length }];
}

export function waitsForEarlier(position: number, itemCount: number): boolean {
  return beginsWave(position) || position === itemCount - 1;
}

/** Carries out one of those items. `sources` is read only for chunks that were left in place. */
export function chunkWork(options: ClusterOptions, sources: Evaluate<JsonObject[]>): Work {
  return itemWork(
    options,
    (scope): IndexRecord | Surplus => {
      const item = scope.item as ChunkItem;
      if (isSurplus(item) || 'source' in item) return item;
      return { index: item.index, id: item.id, source: sources(scope)[scope.index as number] as JsonObject };
    },
    (items, cluster) =>
      items.every(isSurplus) ? removeSurplus(items, cluster) : writeRecords(items as IndexRecord[], cluster),
    ({ item }) => (isSurplus(item as ChunkItem) ? 'remove' : 'write'),
  );
}
