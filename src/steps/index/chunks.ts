import type { Work } from '../../engine/action.js';
import type { JsonObject } from '../../value/json.js';
import { checkTarget, type IndexRecord, type Target, writeRecords } from './bulk.js';
import { removeSurplus, type Surplus } from './surplus.js';
import { beginsWave, chunkId } from './waves.js';
import { type ClusterOptions, itemWork } from './work.js';

type ChunkItem = IndexRecord | Surplus;

const isSurplus = (item: ChunkItem): item is Surplus => 'count' in item;

/** The items of the fan-out that replaces a document's chunks: one for each, and last the removal of the rest. */
export function chunkItems(target: Target, sources: JsonObject[]): ChunkItem[] {
  const { index, id } = checkTarget(target);
  const records = sources.map((source, position) => ({ index, id: chunkId(id, position), source }));
  return [...records, { index, id, count: sources.length }];
}

export function waitsForEarlier(position: number, itemCount: number): boolean {
  return beginsWave(position) || position === itemCount - 1;
}

/** Carries out one of those items. */
export function chunkWork(options: ClusterOptions): Work {
  return itemWork(
    options,
    ({ item }) => item as ChunkItem,
    (items, cluster) =>
      items.every(isSurplus) ? removeSurplus(items, cluster) : writeRecords(items as IndexRecord[], cluster),
    ({ item }) => (isSurplus(item as ChunkItem) ? 'remove' : 'write'),
  );
}
