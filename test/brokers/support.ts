import { randomUUID } from 'node:crypto';
import { Admin } from '@platformatic/kafka';
import { onTestFinished, vi } from 'vitest';
import { consumeKafka } from '../../src/brokers/kafka/consumer.js';
import { KafkaProducer } from '../../src/brokers/kafka/producer.js';

export const until = (check) => vi.waitFor(check, { timeout: 70_000, interval: 50 });
export const freshName = () => `test-${randomUUID()}`;
export const numbers = (count, from = 0) => Array.from({ length: count }, (_, index) => String(from + index));

export function closedAfter(closable) {
  onTestFinished(() => closable.close());
  return closable;
}

/** A promise that a test resolves by calling `open`. */
export function gate() {
  let open = () => {};
  const opened = new Promise<void>((resolve) => {
    open = resolve;
  });
  return { opened, open };
}

export function kafkaAt(address, more = {}) {
  const settings = { brokers: [address], ...more };
  const admin = closedAfter(new Admin({ clientId: 'test', bootstrapBrokers: [address] }));
  const producer = closedAfter(new KafkaProducer(settings, { patienceMs: 60_000 }));
  return {
    settings,
    admin,
    producer,
    async topic({ name = freshName(), partitions = 1, ...configs } = {}) {
      const entries = Object.entries(configs).map(([key, value]) => ({ name: key, value: String(value) }));
      await admin.createTopics({ topics: [name], partitions, configs: entries });
      // Writing before the partitions have their leaders would repeat messages.
      const all = Array.from({ length: partitions }, (_, partitionIndex) => ({ partitionIndex, timestamp: -1n }));
      await until(() => admin.listOffsets({ topics: [{ name, partitions: all }] }));
      return name;
    },
    publish: (topic, values) => Promise.all(values.map((value) => producer.publish({ topic, value }))),
    /** Collects what `handler` has finished with. */
    read(topics, options = {}, handler = async (_records) => {}) {
      const [records, troubles] = [[], []];
      const all = {
        topics: [topics].flat(),
        group: freshName(),
        onTrouble: (error) => troubles.push(error),
        ...options,
      };
      const subscription = consumeKafka(settings, all, async (batch) => {
        await handler(batch);
        records.push(...batch);
      });
      return {
        ...closedAfter(subscription),
        records,
        troubles,
        values: () => records.map(({ value }) => String(value)),
      };
    },
    async committed(group) {
      const [{ topics }] = await admin.listConsumerGroupOffsets({ groups: [group] });
      return topics.flatMap(({ partitions }) => partitions.map(({ committedOffset }) => Number(committedOffset)));
    },
  };
}
