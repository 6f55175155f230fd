import { setImmediate as nextTurn } from 'node:timers/promises';
import {
  murmur2,
  ProduceAcks,
  type ProduceResult,
  Producer,
  type produceV11,
  ResponseError,
  TimeoutError,
} from '@platformatic/kafka';
import { BrokerError } from '../error.js';
import { pause, retryDelayMs } from '../subscription.js';
import { causesOf, clientOptions, explainer, isLeaderChange } from './client.js';
import { guided } from './directory.js';
import type { KafkaSettings } from './settings.js';

type Bytes = Buffer | string;

export interface KafkaMessage {
  topic: string;
  /** Chooses the partition as Java clients do. Messages with no key take turns. */
  key?: Bytes | undefined;
  /** Null is a tombstone. */
  value: Bytes | null;
  headers?: Record<string, Bytes> | undefined;
}

interface Pending {
  record: { topic: string; key?: Buffer; value?: Buffer; headers: Map<Buffer, Buffer>; partition?: number };
  bytes: number;
  deadline: number;
  settle(error?: BrokerError): void;
}

/** Half of what a broker takes for one partition by default. */
const requestBytes = 512 << 10;
/** A broker drops the connection, and gives no reason, for a request over 100 MiB. */
const messageBytesMax = 96 << 20;

const bytesOf = (data: Bytes) => (typeof data === 'string' ? Buffer.from(data) : data);

/**
 * Each topic has one request under way, and what is published meanwhile makes up the next. So a key's messages keep
 * their order, and one topic's trouble holds up no other. A message may arrive twice if a connection breaks.
 */
export class KafkaProducer {
  readonly #settings: KafkaSettings;
  readonly #patienceMs: number;
  readonly #explain: (error: unknown) => BrokerError;
  readonly #lanes = new Map<string, { waiting: Pending[]; drained: Promise<void> }>();
  readonly #turns = new Map<string, number>();
  #client: Producer;
  #closed = false;

  /** Connects when first used. Passing trouble, such as a change of leader, is waited out for `patienceMs`. */
  constructor(settings: KafkaSettings, { patienceMs = 10_000 } = {}) {
    this.#settings = settings;
    this.#patienceMs = patienceMs;
    this.#explain = explainer(settings);
    this.#client = this.#newClient();
  }

  /** Resolves once every replica in sync has the message. Rejects with a BrokerError. */
  publish({ topic, key, value, headers = {} }: KafkaMessage): Promise<void> {
    return new Promise((resolve, reject) => {
      if (this.#closed) throw new BrokerError('unavailable', 'Kafka: the producer is closed');
      const record: Pending['record'] = { topic, headers: new Map() };
      if (key !== undefined) record.key = bytesOf(key);
      if (value !== null) record.value = bytesOf(value);
      for (const [name, text] of Object.entries(headers)) record.headers.set(bytesOf(name), bytesOf(text));
      let bytes = 32 + (record.key?.length ?? 0) + (record.value?.length ?? 0);
      for (const [name, text] of record.headers) bytes += 8 + name.length + text.length;
      if (bytes > messageBytesMax)
        throw new BrokerError('too-large', `Kafka: a message of ${bytes} bytes is too large`);

      const deadline = Date.now() + this.#patienceMs;
      const pending: Pending = { record, bytes, deadline, settle: (error) => (error ? reject(error) : resolve()) };
      const lane = this.#lanes.get(topic);
      if (lane) lane.waiting.push(pending);
      else {
        const waiting = [pending];
        this.#lanes.set(topic, { waiting, drained: this.#drain(topic, waiting) });
      }
    });
  }

  /** Gives what is waiting one more try. */
  async close(): Promise<void> {
    this.#closed = true;
    await Promise.all([...this.#lanes.values()].map(({ drained }) => drained));
    await this.#client.close();
  }

  #newClient(): Producer {
    const { compression = 'none' } = this.#settings;
    const options = { ...clientOptions(this.#settings), compression, repeatOnStaleMetadata: false };
    // Whether a topic is made on first use is the broker's setting.
    return guided(new Producer({ ...options, autocreateTopics: true }), this.#settings);
  }

  async #drain(topic: string, waiting: Pending[]): Promise<void> {
    do {
      await nextTurn();
      let bytes = 0;
      const over = waiting.findIndex((pending) => {
        bytes += pending.bytes;
        return bytes > requestBytes;
      });
      await this.#deliver(topic, waiting.splice(0, over < 0 ? waiting.length : Math.max(over, 1)), waiting);
    } while (waiting.length > 0);
    this.#lanes.delete(topic);
  }

  /** Settles every message of `batch`, and those `waiting` behind it whose time runs out. */
  async #deliver(topic: string, batch: Pending[], waiting: Pending[]): Promise<void> {
    let left = batch;
    for (let failures = 0; left.length > 0; failures++) {
      const client = this.#client;
      try {
        await this.#send(client, topic, left, failures > 0);
        for (const { settle } of left) settle();
        return;
      } catch (thrown) {
        const stored = storedPartitions(thrown);
        left = settleWhere(left, ({ record }) => stored.has(record.partition));
        // After a late reply, the client reads no more from that connection.
        if (client === this.#client && causesOf(thrown).some((cause) => cause instanceof TimeoutError)) {
          this.#client = this.#newClient();
          client.close().catch(() => {});
        }
        const error = this.#explain(thrown);
        // The broker refuses a partition's messages together, though one may be at fault.
        if (left.length > 1 && !error.passing && error.code !== 'denied' && left[0]?.record.partition !== undefined) {
          await this.#deliver(topic, left.splice(0, left.length >> 1), waiting);
          return this.#deliver(topic, left, waiting);
        }
        const now = this.#closed ? Number.POSITIVE_INFINITY : Date.now();
        left = settleWhere(left, ({ deadline }) => !error.passing || deadline <= now, error);
        const overdue = error.passing ? waiting.findLastIndex(({ deadline }) => deadline <= now) + 1 : 0;
        for (const { settle } of waiting.splice(0, overdue)) settle(error);
        if (left.length > 0) await pause(retryDelayMs(failures));
      }
    }
  }

  async #send(client: Producer, topic: string, batch: Pending[], forceUpdate: boolean): Promise<void> {
    const count = (await client.metadata({ topics: [topic], forceUpdate })).topics.get(topic)?.partitionsCount;
    if (!count) throw new BrokerError('refused', `Kafka: ${topic} cannot be written to`);
    let turn = this.#turns.get(topic) ?? Math.floor(Math.random() * count);
    for (const { record } of batch) {
      record.partition = (record.key ? murmur2(record.key) & 0x7fffffff : turn++) % count;
    }
    this.#turns.set(topic, turn % count);
    await client.send({ messages: batch.map(({ record }) => record), acks: ProduceAcks.ALL });
  }
}

/** Gives the others. */
function settleWhere(batch: Pending[], chosen: (pending: Pending) => boolean, error?: BrokerError): Pending[] {
  for (const pending of batch) if (chosen(pending)) pending.settle(error);
  return batch.filter((pending) => !chosen(pending));
}

/** The partitions that took their part of a request that failed as a whole. */
function storedPartitions(error: unknown): Set<number | undefined> {
  const onOtherBrokers = (error as { produced?: ProduceResult }).produced?.offsets ?? [];
  const answers = causesOf(error)
    .filter((cause) => !isLeaderChange(cause))
    .flatMap(
      (cause) => (cause instanceof ResponseError && (cause.response as produceV11.ProduceResponse).responses) || [],
    )
    .flatMap(({ partitionResponses }) => partitionResponses);
  return new Set([
    ...onOtherBrokers.map(({ partition }) => partition),
    ...answers.filter(({ errorCode }) => errorCode === 0).map(({ index }) => index),
  ]);
}
