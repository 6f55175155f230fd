import { randomUUID } from 'node:crypto';
import { Admin } from '@platformatic/kafka';
import { onTestFinished, vi } from 'vitest';
import { consumeAmqp } from '../../src/brokers/amqp/consumer.js';
import { AmqpPublisher } from '../../src/brokers/amqp/publisher.js';
import { consumeKafka } from '../../src/brokers/kafka/consumer.js';
import { guided } from '../../src/brokers/kafka/directory.js';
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
  const admin = closedAfter(guided(new Admin({ clientId: 'test', bootstrapBrokers: [address] }), { ...settings }));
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
      await admin.metadata({ topics: [], forceUpdate: true });
      const [{ topics }] = await admin.listConsumerGroupOffsets({ groups: [group] });
      return topics.flatMap(({ partitions }) => partitions.map(({ committedOffset }) => Number(committedOffset)));
    },
  };
}

/** A service on a topic. `answer` is given each request, and a function that replies with its correlation id. */
export function kafkaService(kafka, requests, replies, answer = async (_request, _reply) => {}) {
  const seen = [];
  kafka.read(requests, {}, async (records) => {
    await Promise.all(
      records.map((record) => {
        const headers = Object.fromEntries([...record.headers].map(([name, bytes]) => [name, String(bytes)]));
        const echoed = headers['correlation-id'] && { 'correlation-id': headers['correlation-id'] };
        const reply = (value, more = {}) =>
          kafka.producer.publish({ topic: replies, value: textOf(value), headers: { ...echoed, ...more } });
        const request = { text: String(record.value), body: JSON.parse(record.value), headers, reply };
        seen.push(request);
        return answer(request, reply);
      }),
    );
  });
  return seen;
}

export const textOf = (value) => (typeof value === 'string' || Buffer.isBuffer(value) ? value : JSON.stringify(value));
export const configured = (config) => ({ 'millrace.yaml': JSON.stringify(config) });
export const straysOf = async (server) => (await server.ok('GET', '/v1/strays')).strays.reverse();
export const jobsOf = (server, pipeline, more = '') =>
  server.ok('GET', `/v1/jobs?pipeline=${pipeline}&limit=1000${more}`);

/** A service on a queue, which it makes. Gives the requests so far, each with a function that replies to it. */
export async function amqpService(url, queue, answer = async (_request) => {}) {
  const publisher = closedAfter(new AmqpPublisher({ url }));
  const seen = [];
  const handle = (delivery) => {
    const { replyTo: routingKey, correlationId } = delivery;
    seen.push({ ...delivery, reply: (value) => publisher.publish({ routingKey, correlationId, body: textOf(value) }) });
    return answer(seen.at(-1));
  };
  await closedAfter(consumeAmqp({ url }, { queue, declare: true }, handle)).ready;
  return seen;
}
