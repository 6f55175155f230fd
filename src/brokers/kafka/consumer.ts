import { type OnTrouble, type Subscription, subscribe } from '../subscription.js';
import { explainer } from './client.js';
import { Member } from './member.js';
import type { KafkaHandler } from './reading.js';
import type { KafkaSettings } from './settings.js';

export interface KafkaConsumeOptions {
  /** Those that do not exist yet are waited for, and then read from their start. */
  topics: string[];
  group: string;
  /** Where a group starts that has no stored offset. The default is `earliest`. */
  from?: 'earliest' | 'latest' | undefined;
  /** The most records in one call of the handler. The default is 500. */
  batchSize?: number | undefined;
  /** The most calls under way. They start in each partition's order; only 1 makes them end so too. The default is 4. */
  batchesInFlight?: number | undefined;
  onTrouble?: OnTrouble | undefined;
}

/**
 * Hands every record to `handler` at least once. An offset is committed when all before it in its partition have been
 * handled. A handler that throws is given the same batch again.
 */
export function consumeKafka(
  settings: KafkaSettings,
  { topics, group, from = 'earliest', batchSize = 500, batchesInFlight = 4, onTrouble }: KafkaConsumeOptions,
  handler: KafkaHandler,
): Subscription {
  const plan = { settings, topics: [...new Set(topics)], group, from, batchSize, batchesInFlight, handler };
  const startOffsets = new Map<string, bigint[]>();
  return subscribe((supervisor) => new Member(plan, startOffsets, supervisor).run(), explainer(settings), onTrouble);
}
