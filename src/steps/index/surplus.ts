import type { ItemOutcomes } from '../../engine/action.js';
import { deleteRecords, type Target } from './bulk.js';
import type { Cluster } from './cluster.js';
import { failureOfItem, type ServerError, typeOf } from './errors.js';
import { type Finding, Lookup } from './lookup.js';
import { chunkId, waveEnd } from './waves.js';

/** A document whose chunks from `count` on are an earlier version's. */
export type Surplus = Target & { count: number };

interface Removal extends Target {
  /** The first chunk not yet looked for. */
  next: number;
  /** The chunks found, wave by wave. */
  waves: Chunk[][];
  failure?: ItemOutcomes['outcomes'][number];
}

type Chunk = Target & { removal: Removal };

const idsPerRequestMax = 5000;

/** Removes the surplus chunks of some documents. It keeps no state, so it can be cut short and done again. */
export async function removeSurplus(documents: Surplus[], cluster: Cluster): Promise<ItemOutcomes['outcomes']> {
  const removals = documents.map(({ index, id, count }): Removal => ({ index, id, next: count, waves: [] }));
  const lookup = new Lookup(cluster);
  for (let open = removals; open.length > 0; ) {
    await findNextWave(open, lookup, cluster);
    open = open.filter(({ waves, failure }) => !failure && waves.at(-1)?.length);
  }
  for (let open = removals; open.length > 0; open = open.filter(({ waves }) => waves.length > 0)) {
    open = open.filter(({ failure }) => !failure);
    await remove(
      open.flatMap(({ waves }) => waves.pop() ?? []),
      cluster,
    );
  }
  return removals.map(({ failure }) => failure ?? { type: 'output', result: null });
}

async function findNextWave(removals: Removal[], lookup: Lookup, { endpoint }: Cluster): Promise<void> {
  const candidates: Chunk[] = [];
  for (const removal of removals) {
    const { index, id } = removal;
    removal.waves.push([]);
    for (const end = waveEnd(removal.next); removal.next < end; removal.next++) {
      candidates.push({ index, id: chunkId(id, removal.next), removal });
    }
  }
  for (const chunks of slices(candidates)) {
    const findings = await lookup.find(chunks);
    for (const [position, chunk] of chunks.entries()) {
      const { found, error } = findings[position] as Finding;
      if (error) chunk.removal.failure ??= failureOfItem(statusOf(error), error, endpoint.secrets);
      else if (found) chunk.removal.waves.at(-1)?.push(chunk);
    }
  }
}

async function remove(all: Chunk[], cluster: Cluster): Promise<void> {
  for (const chunks of slices(all)) {
    for (const [position, failure] of (await deleteRecords(chunks, cluster)).entries())
      if (failure) (chunks[position] as Chunk).removal.failure ??= failure;
  }
}

/** A failed read comes with no status of its own. */
function statusOf(error: ServerError): number {
  const type = typeOf(error) ?? '';
  if (/rejected_execution|circuit_breaking/.test(type)) return 429;
  return /illegal_argument|security|routing_missing|index_closed|invalid_index_name/.test(type) ? 400 : 503;
}

function* slices(chunks: Chunk[]): Generator<Chunk[]> {
  for (let start = 0; start < chunks.length; start += idsPerRequestMax) {
    yield chunks.slice(start, start + idsPerRequestMax);
  }
}
