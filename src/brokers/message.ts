import { hash } from 'node:crypto';
import { Fault, messageOf } from '../value/fault.js';
import type { Json } from '../value/json.js';
import { parse } from '../value/parse.js';
import type { AmqpDelivery } from './amqp/consumer.js';
import type { AmqpMessage } from './amqp/publisher.js';
import type { KafkaRecord } from './kafka/record.js';

export type BrokerName = 'kafka' | 'amqp';

export const channelWord = { kafka: 'topic', amqp: 'queue' } as const;

/** A message to publish, on either broker. */
export interface Outgoing {
  /** A topic or a queue. With an exchange, the routing key. */
  channel: string;
  value: string | Buffer;
  headers?: Record<string, string> | undefined;
  /** Kafka only. */
  key?: string | undefined;
  /** AMQP only. */
  properties?: Omit<AmqpMessage, 'routingKey' | 'body' | 'headers'> | undefined;
}

/** A message as either broker gave it. */
export interface Incoming {
  readonly channel: string;
  /** Where it stood, for people. */
  readonly source: string;
  readonly value: Buffer;
  readonly key?: Buffer | null;
  /** AMQP only. */
  readonly properties?: Pick<AmqpDelivery, 'correlationId' | 'replyTo' | 'contentType'>;
  header(name: string): string | undefined;
  /** Kafka only: the same each time that this record is read, and for no other. */
  identity?(): string;
}

export function fromKafka({ topic, partition, offset, timestamp, key, value, headers }: KafkaRecord): Incoming {
  const source = `topic ${topic} partition ${partition} offset ${offset}`;
  const bytes = value ?? Buffer.alloc(0);
  return {
    channel: topic,
    source,
    key,
    value: bytes,
    header: (name) => headers.get(name)?.toString(),
    // A topic that is made again counts its offsets from 0.
    identity: () => `${source} ${timestamp} ${hash('sha1', bytes, 'base64url')}`,
  };
}

export function fromAmqp(queue: string, delivery: AmqpDelivery): Incoming {
  const { body: value, headers = {} } = delivery;
  const header = (name: string) => (Object.hasOwn(headers, name) ? String(headers[name]) : undefined);
  return { channel: queue, source: `queue ${queue}`, value, properties: delivery, header };
}

const utf8 = new TextDecoder('utf-8', { fatal: true });

/** Throws a Fault unless the message holds JSON. */
export function jsonOf({ value }: Incoming): Json {
  try {
    return parse(utf8.decode(value));
  } catch (error) {
    throw new Fault('unreadable', `it is not JSON in UTF-8: ${value.length === 0 ? 'it is empty' : messageOf(error)}`);
  }
}
