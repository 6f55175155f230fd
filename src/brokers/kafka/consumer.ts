import { Consumer } from '@platformatic/kafka';
import { type OnTrouble, type Subscription, subscribe } from '../subscription.js';
import { clientOptions, explainer } from './client.js';
import { guided } from './directory.js';
import { Member } from './member.js';
import type { KafkaHandler } from './reading.js';
import type { TopicEnds } from './record.js';
import type { KafkaSettings } from './settings.js';

export interface KafkaConsumeOptions {
  /** Those that do not exist yet are waited for, and then read from their start. */
  topics: string[];
  group: string;
  /** A name that no other running member has. After a crash, one of that name need not wait for its old session to end. */
  member?: string | undefined;
  /** Where a group starts that has no stored offset. The default is `earliest`. */
  from?: 'earliest' | 'latest' | undefined;
  /** By topic and partition: where it starts in place of that. */
  starts?: Map<string, bigint[]> | undefined;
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
  {
    topics,
    group,
    member,
    from = 'earliest',
    starts,
    batchSize = 500,
    batchesInFlight = 4,
    onTrouble,
  }: KafkaConsumeOptions,
  handler: KafkaHandler,
): Subscription {
  const plan = { settings, topics: [...new Set(topics)], group, member, from, batchSize, batchesInFlight, handler };
  const startOffsets = new Map(starts);
  return subscribe((supervisor) => new Member(plan, startOffsets, supervisor).run(), explainer(settings), onTrouble);
}

/** Gives nothing if there is no such topic. Rejects with a BrokerError. */
export async function endsOf(settings: KafkaSettings, topic: string): Promise<TopicEnds | undefined> {
  const client = guided(new Consumer({ ...clientOptions(settings), groupId: 'never-joined' }), settings);
  try {
    const id = (await client.metadata({ topics: [topic] })).topics.get(topic)?.id ?? '';
    return { id, ends: (await client.listOffsets({ topics: [topic] })).get(topic) ?? [] };
  } catch (thrown) {
    const error = explainer(settings)(thrown);
    if (error.code === 'missing') return undefined;
    throw error;
  } finally {
    client.connections.close().catch(() => {});
  }
}
