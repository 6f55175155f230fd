import type { Evaluate } from '../../core/plan.js';
import type { ItemOutcomes, Work } from '../../engine/action.js';
import type { Endpoint } from '../../http/endpoint.js';
import type { Json } from '../../value/json.js';
import { defaultLimits } from '../../value/limits.js';
import { Cluster, outcomeOfFailure } from './cluster.js';

export interface ClusterOptions {
  label: string;
  endpoint: Endpoint;
  /** The most items in one call, and how long one waits for others. */
  size?: number | undefined;
  waitMs?: number | undefined;
  timeoutMs?: number | undefined;
  replyBytes?: number | undefined;
}

const defaults = { size: 500, waitMs: 20, timeoutMs: 5 * 60_000 };

/** A write with one item per task, which the engine batches across documents and the server answers item by item. */
export function itemWork<Item extends Json>(
  { label, endpoint, size = defaults.size, waitMs = defaults.waitMs, ...options }: ClusterOptions,
  item: Evaluate<Item>,
  send: (items: Item[], cluster: Cluster) => Promise<ItemOutcomes['outcomes']>,
  group: Evaluate<string> = () => '',
): Work {
  const timeoutMs = options.timeoutMs ?? endpoint.timeoutMs ?? defaults.timeoutMs;
  return {
    label,
    service: endpoint.service,
    action: {
      prepare: ({ batch }) => batch,
      describe: (items) => items as Item[],
      send: (items, call) =>
        send(items as Item[], new Cluster(endpoint, call, options.replyBytes ?? defaultLimits.replyBytes)).then(
          (outcomes): ItemOutcomes => ({ type: 'items', outcomes }),
          outcomeOfFailure,
        ),
    },
    timeoutMs,
    pendingTimeoutMs: timeoutMs,
    cacheMs: 0,
    reusable: false,
    batching: {
      item,
      group,
      results: ({ result }) => result,
      identity: () => '',
      size,
      costMax: Number.POSITIVE_INFINITY,
      waitMs,
    },
  };
}
