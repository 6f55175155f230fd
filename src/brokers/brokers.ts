import type { Outcome, Service } from '../services/service.js';
import type { AmqpPublisher } from './amqp/publisher.js';
import type { AmqpSettings } from './amqp/settings.js';
import { BrokerError } from './error.js';
import type { KafkaProducer } from './kafka/producer.js';
import type { TopicEnds } from './kafka/record.js';
import type { KafkaSettings } from './kafka/settings.js';
import { type BrokerName, fromAmqp, fromKafka, type Incoming, type Outgoing } from './message.js';
import type { ReplyRoute } from './protocol.js';
import type { OnTrouble, Subscription } from './subscription.js';
import { withPemFiles } from './tls.js';

export interface BrokerSettings {
  kafka?: KafkaSettings | undefined;
  amqp?: AmqpSettings | undefined;
}

/** What a server does for steps that await replies. */
export interface ReplyDesk {
  /** @param seed That of the call's scope. */
  tokenOf(seed: string): string;
  /** Resolves once no reply on this route can be missed. Rejects with a BrokerError. */
  expect(route: ReplyRoute): Promise<void>;
}

export interface Consuming {
  broker: BrokerName;
  channels: string[];
  /** Kafka only, as are the next three. */
  group: string;
  member?: string | undefined;
  from?: 'earliest' | 'latest' | undefined;
  /** By topic and partition: where a group starts, in place of `from`. */
  starts?: Map<string, bigint[]> | undefined;
  /** The most messages that are with the handler at once. */
  messagesMax?: number | undefined;
  onTrouble: OnTrouble;
}

/** A longer trouble is the engine's to wait out, as it spares the documents. */
const patienceMs = 5000;
/** Messages under way to one topic or queue. So many may be repeated after a crash. */
const steadyLimit = 1024;

/** The brokers of one process, and the connections that all its publishers share. No client is loaded until used. */
export class Brokers {
  /** An edge may fill in what the config leaves out, until the server starts. */
  readonly settings: BrokerSettings;
  desk: ReplyDesk | undefined;
  readonly #services = new Map<string, Service>();
  readonly #subscriptions = new Map<Subscription, Consuming>();
  #producer: Promise<KafkaProducer> | undefined;
  #publisher: Promise<AmqpPublisher> | undefined;

  /** @param folder What the paths of PEM files are relative to. */
  constructor({ kafka, amqp }: BrokerSettings, folder = '.') {
    this.settings = { kafka: kafka && withPemFiles(kafka, folder), amqp: amqp && withPemFiles(amqp, folder) };
  }

  /** One for each topic or queue, so that one which is missing pauses no other. */
  serviceOf(name: string, outageMs = Number.POSITIVE_INFINITY): Service {
    const known = this.#services.get(name);
    const service = known ?? {
      name,
      concurrency: Number.POSITIVE_INFINITY,
      steadyLimit,
      rates: [],
      care: 'spare',
      outageMs,
    };
    this.#services.set(name, service);
    return service;
  }

  /** Where a broker is, with no credential. */
  addressOf(broker: BrokerName): string {
    if (broker === 'kafka') return String(this.#need(broker).brokers.toSorted());
    const { host, pathname } = new URL(this.#need(broker).url);
    return host + pathname;
  }

  /** Resolves once the broker has it safely. Rejects with a BrokerError. */
  async publish(broker: BrokerName, { channel, key, value, headers, properties }: Outgoing): Promise<void> {
    if (broker === 'amqp') {
      return (await this.#amqp()).publish({ ...properties, routingKey: channel, body: value, headers });
    }
    const settings = this.#need(broker);
    this.#producer ??= import('./kafka/producer.js').then((made) => new made.KafkaProducer(settings, { patienceMs }));
    return (await this.#producer).publish({ topic: channel, key, value, headers });
  }

  /** Makes a durable queue unless there is one. */
  async ensureQueue(queue: string, queueArguments?: Record<string, unknown>): Promise<void> {
    return (await this.#amqp()).ensureQueue(queue, queueArguments);
  }

  async endsOf(topic: string): Promise<TopicEnds | undefined> {
    return (await import('./kafka/consumer.js')).endsOf(this.#need('kafka'), topic);
  }

  /** Messages are acknowledged when `handle` resolves. If it throws, it is given the same ones again. */
  async consume(consuming: Consuming, handle: (messages: Incoming[]) => Promise<void>): Promise<Subscription> {
    const subscription = await this.#subscribe(consuming, handle);
    this.#subscriptions.set(subscription, consuming);
    return {
      ...subscription,
      close: () => subscription.close().then(() => void this.#subscriptions.delete(subscription)),
    };
  }

  /** Since when these topics or queues, or else all that are read, have been read without a gap. Infinity in one. */
  readingSince(broker: BrokerName, channels: string[]): number {
    let since = 0;
    for (const [subscription, read] of this.#subscriptions) {
      const meant = channels.length === 0 || channels.some((channel) => read.channels.includes(channel));
      if (meant && read.broker === broker) since = Math.max(since, subscription.readingSince());
    }
    return since;
  }

  /** Waits for what is being published. */
  async close(): Promise<void> {
    await Promise.all([this.#producer, this.#publisher].map(async (client) => (await client)?.close()));
  }

  async #subscribe(consuming: Consuming, handle: (messages: Incoming[]) => Promise<void>): Promise<Subscription> {
    const { broker, channels, messagesMax, ...options } = consuming;
    if (broker === 'kafka') {
      const { consumeKafka } = await import('./kafka/consumer.js');
      const pace = messagesMax && { batchSize: 1, batchesInFlight: messagesMax };
      const read = new WeakMap<object, Incoming[]>();
      return consumeKafka(this.#need(broker), { ...options, ...pace, topics: channels }, (records) => {
        if (!read.has(records)) read.set(records, records.map(fromKafka));
        return handle(read.get(records) as Incoming[]);
      });
    }
    const { consumeAmqp } = await import('./amqp/consumer.js');
    const all = channels.map((queue) => {
      const own = { queue, declare: true, prefetch: messagesMax, onTrouble: options.onTrouble };
      return consumeAmqp(this.#need(broker), own, (delivery) => handle([fromAmqp(queue, delivery)]));
    });
    const ready = Promise.all(all.map((each) => each.ready)).then(() => {});
    ready.catch(() => {});
    return {
      ready,
      readingSince: () => Math.max(...all.map((each) => each.readingSince())),
      close: () => Promise.all(all.map((each) => each.close())).then(() => {}),
    };
  }

  #amqp(): Promise<AmqpPublisher> {
    const settings = this.#need('amqp');
    this.#publisher ??= import('./amqp/publisher.js').then(({ AmqpPublisher }) => new AmqpPublisher(settings));
    return this.#publisher;
  }

  #need<Name extends BrokerName>(broker: Name): NonNullable<BrokerSettings[Name]> {
    const settings = this.settings[broker];
    if (!settings) throw new BrokerError('unavailable', unconfigured(broker));
    return settings;
  }
}

export const unconfigured = (broker: BrokerName) => `the config has no "${broker}" section, to say where the broker is`;

/** What a failure to publish means for the call. Any but a BrokerError is thrown on. */
export function outcomeOf(thrown: unknown): Outcome {
  if (!(thrown instanceof BrokerError)) throw thrown;
  const error = { code: `broker.${thrown.code}`, message: thrown.message };
  if (thrown.code === 'denied') return { type: 'trouble', kind: 'unauthorized', error };
  return thrown.passing ? { type: 'trouble', kind: 'unreachable', error } : { type: 'fail', error };
}
