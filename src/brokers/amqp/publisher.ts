import { randomUUID } from 'node:crypto';
import type { ChannelModel, ConfirmChannel, Message, Options } from 'amqplib';
import { BrokerError } from '../error.js';
import { ensureQueue, explainer, ignore, openConnection } from './client.js';
import type { AmqpSettings } from './settings.js';

type Properties = Omit<Options.Publish, 'mandatory' | 'persistent' | 'deliveryMode'>;

export interface AmqpMessage extends Properties {
  /** With none, `routingKey` is a queue's name. */
  exchange?: string | undefined;
  routingKey: string;
  body: Buffer | string;
}

interface Unconfirmed {
  exchange: string;
  routingKey: string;
  messageId: string;
  returned: boolean;
}

/** The client encodes headers in a buffer of 64 KiB, and does not notice every overflow. */
const headerBytesMax = 60_000;

/** A confirming channel. */
class Outlet {
  readonly #unconfirmed = new Set<Unconfirmed>();
  /** Why the broker closed the channel, if it did. */
  refusal: unknown;

  constructor(readonly channel: ConfirmChannel) {
    channel.on('error', (error) => {
      this.refusal = error;
    });
    // A return comes just before its confirmation, but does not carry its number.
    channel.on('return', ({ fields, properties }: Message) => {
      for (const sent of this.#unconfirmed) {
        if (sent.returned || sent.messageId !== properties.messageId) continue;
        sent.returned = sent.exchange === fields.exchange && sent.routingKey === fields.routingKey;
        if (sent.returned) return;
      }
    });
  }

  async send({ exchange = '', routingKey, body, messageId = randomUUID(), ...properties }: AmqpMessage): Promise<void> {
    const sent = { exchange, routingKey, messageId, returned: false };
    const content = typeof body === 'string' ? Buffer.from(body) : body;
    const options = { ...properties, messageId, mandatory: true, persistent: true };
    this.#unconfirmed.add(sent);
    try {
      await new Promise<void>((resolve, reject) =>
        this.channel.publish(exchange, routingKey, content, options, (error) => (error ? reject(error) : resolve())),
      );
    } catch (error) {
      throw this.refusal ?? error;
    } finally {
      this.#unconfirmed.delete(sent);
    }
    if (!sent.returned) return;
    const place = exchange ? `is bound to exchange ${exchange} for key ${routingKey}` : `is named ${routingKey}`;
    throw new BrokerError('unroutable', `AMQP: no queue ${place}`);
  }
}

/** Connects when first used, and again after a loss. A message may arrive twice if a channel breaks. */
export class AmqpPublisher {
  readonly #explain: (error: unknown) => BrokerError;
  readonly #sending = new Set<Promise<void>>();
  #connection: Promise<ChannelModel> | undefined;
  #outlet: Promise<Outlet> | undefined;
  #sendingAlone: Promise<unknown> = Promise.resolve();
  /** What the broker is short of, while it reads nothing from this connection. */
  #blocked: string | undefined;
  #closed = false;

  /** @param confirmMs How long to wait for a confirmation. A broker short of memory or disk sends none. */
  constructor(
    private readonly settings: AmqpSettings,
    private readonly confirmMs = 30_000,
  ) {
    this.#explain = explainer(settings);
  }

  /** Resolves once the broker has the message in at least one queue. Rejects with a BrokerError. */
  publish(message: AmqpMessage): Promise<void> {
    return this.#track(() => this.#send(message));
  }

  /** Makes a durable queue unless there is one. */
  ensureQueue(queue: string, queueArguments?: Record<string, unknown>): Promise<void> {
    // On a connection that publishes, this would wait for memory that only the queue's reader can free.
    return this.#track(async () => {
      const connection = await openConnection(this.settings);
      await ensureQueue(connection, queue, queueArguments).finally(() => connection.close().catch(ignore));
    });
  }

  /** Waits for what is under way. */
  async close(): Promise<void> {
    this.#closed = true;
    await Promise.allSettled(this.#sending);
    await this.#connection?.then((connection) => connection.close()).catch(ignore);
  }

  #track(work: () => Promise<void>): Promise<void> {
    if (this.#closed) return Promise.reject(new BrokerError('unavailable', 'AMQP: the publisher is closed'));
    const tracked = new Promise<void>((resolve, reject) => {
      const late = () => reject(new BrokerError('unavailable', `AMQP: no confirmation in ${this.confirmMs} ms`));
      const timer = setTimeout(late, this.confirmMs);
      work()
        .then(resolve, (error) => reject(this.#explain(error)))
        .finally(() => clearTimeout(timer));
    }).finally(() => this.#sending.delete(tracked));
    this.#sending.add(tracked);
    return tracked;
  }

  async #send(message: AmqpMessage): Promise<void> {
    checkLimits(message);
    // Each try would lie in the socket's buffer, and all of them would arrive in the end.
    if (this.#blocked) throw new BrokerError('unavailable', `AMQP: the broker takes no messages (${this.#blocked})`);
    this.#outlet ??= this.#openOutlet(() => {
      this.#outlet = undefined;
    });
    const outlet = await this.#outlet;
    try {
      await outlet.send(message);
    } catch (error) {
      if (error !== outlet.refusal) throw error;
      // One bad message closes the channel for all. Sent alone, each meets only its own fate.
      const alone = this.#sendingAlone.then(async () => {
        const own = await this.#openOutlet(ignore);
        await own.send(message).finally(() => own.channel.close().catch(ignore));
      });
      this.#sendingAlone = alone.catch(ignore);
      await alone;
    }
  }

  async #openOutlet(onGone: () => void): Promise<Outlet> {
    try {
      const channel = await (await this.#connect()).createConfirmChannel();
      return new Outlet(channel.on('close', onGone));
    } catch (error) {
      onGone();
      throw error;
    }
  }

  #connect(): Promise<ChannelModel> {
    const forget = () => {
      this.#connection = this.#blocked = undefined;
    };
    const block = (reason?: string) => {
      this.#blocked = reason;
    };
    if (!this.#connection) {
      this.#connection = openConnection(this.settings);
      this.#connection.then(
        (connection) => connection.on('close', forget).on('blocked', block).on('unblocked', block),
        forget,
      );
    }
    return this.#connection;
  }
}

/** Past these limits the client writes a broken frame, and the broker then drops the whole connection. */
function checkLimits({ body: _body, headers, ...names }: AmqpMessage): void {
  const tooLong = (text: unknown) => typeof text === 'string' && Buffer.byteLength(text) > 255;
  const [name] = Object.entries(names).find(([, text]) => tooLong(text)) ?? [];
  if (name) throw new BrokerError('too-large', `AMQP: ${name} is over 255 bytes`);
  const sizeOf = (value: unknown): number => {
    if (typeof value === 'string' || Buffer.isBuffer(value)) return 5 + Buffer.byteLength(value);
    if (typeof value !== 'object' || value === null) return 9;
    return Object.entries(value).reduce((sum, [key, member]) => {
      if (tooLong(key)) throw new BrokerError('too-large', "AMQP: a header's name is over 255 bytes");
      return sum + 1 + Buffer.byteLength(key) + sizeOf(member);
    }, 5);
  };
  if (sizeOf(headers) > headerBytesMax) {
    throw new BrokerError('too-large', `AMQP: the headers are over ${headerBytesMax} bytes`);
  }
}
