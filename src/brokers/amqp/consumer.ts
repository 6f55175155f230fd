import { hash } from 'node:crypto';
import type { ChannelModel, ConsumeMessage, MessageProperties } from 'amqplib';
import { BrokerError } from '../error.js';
import { insist, type OnTrouble, Span, type Subscription, type Supervisor, subscribe } from '../subscription.js';
import { ensureQueue, explainer, ignore, openConnection } from './client.js';
import type { AmqpSettings } from './settings.js';

export interface AmqpConsumeOptions {
  queue: string;
  /** Makes the queue, durable and with these arguments, if there is none. Otherwise a missing queue is waited for. */
  declare?: boolean | Record<string, unknown> | undefined;
  /** The most messages with the handler at once. The default is 256. */
  prefetch?: number | undefined;
  onTrouble?: OnTrouble | undefined;
}

export interface AmqpDelivery extends MessageProperties {
  exchange: string;
  routingKey: string;
  redelivered: boolean;
  body: Buffer;
}

export type AmqpHandler = (delivery: AmqpDelivery) => Promise<void> | void;

/**
 * Hands every message to `handler` at least once, and acknowledges it when that has resolved. A handler that throws is
 * given the same message again.
 */
export function consumeAmqp(settings: AmqpSettings, options: AmqpConsumeOptions, handler: AmqpHandler): Subscription {
  const unacknowledged = new Unacknowledged();
  async function session(supervisor: Supervisor): Promise<void> {
    const connection = await openConnection(settings);
    await receive(connection, options, handler, supervisor, unacknowledged).finally(() =>
      connection.close().catch(ignore),
    );
  }
  return subscribe(session, explainer(settings), options.onTrouble);
}

/**
 * Messages that were handled when their channel had gone. The broker closes it on one that takes longer than its
 * `consumer_timeout`, and such a message would otherwise be handled again and again.
 */
class Unacknowledged {
  readonly #identities = new Set<string>();

  add(message: ConsumeMessage): void {
    // Without an id, an equal message may be another one.
    if (!message.properties.messageId) return;
    this.#identities.add(identityOf(message));
    // Those that went to another consumer never come back.
    if (this.#identities.size > unacknowledgedMax)
      this.#identities.delete(this.#identities.values().next().value ?? '');
  }

  take(message: ConsumeMessage): boolean {
    return this.#identities.size > 0 && this.#identities.delete(identityOf(message));
  }
}

const unacknowledgedMax = 4096;

const identityOf = ({ properties, content }: ConsumeMessage) =>
  JSON.stringify([properties.messageId, properties.correlationId, hash('sha256', content)]);

async function receive(
  connection: ChannelModel,
  { queue, declare, prefetch = 256 }: AmqpConsumeOptions,
  handler: AmqpHandler,
  supervisor: Supervisor,
  unacknowledged: Unacknowledged,
): Promise<void> {
  if (declare) await ensureQueue(connection, queue, declare === true ? {} : declare);
  const channel = await connection.createChannel();
  const span = new Span(supervisor.signal);
  const running = new Set<Promise<void>>();
  channel.on('error', span.end);
  channel.on('close', () => span.end(new BrokerError('unavailable', 'AMQP: the connection was lost')));

  function onMessage(message: ConsumeMessage | null): void {
    if (!message) {
      span.end(new BrokerError('missing', `AMQP: queue ${queue} is gone`));
      return;
    }
    const { exchange, routingKey, redelivered } = message.fields;
    const delivery = { ...message.properties, exchange, routingKey, redelivered, body: message.content };
    const handle = redelivered && unacknowledged.take(message) ? ignore : () => handler(delivery);
    const handling: Promise<void> = insist(handle, span.signal, supervisor.report)
      .then((handled) => (handled ? channel.ack(message) : undefined))
      // The channel is gone, so the message comes again.
      .catch(() => unacknowledged.add(message))
      .finally(() => running.delete(handling));
    running.add(handling);
  }

  await channel
    .prefetch(prefetch)
    .then(() => channel.consume(queue, onMessage))
    .then(supervisor.ready, span.end);
  await span.ended;
  await Promise.all(running);
  // Closing only the connection could overtake the last acknowledgements.
  await channel.close().catch(ignore);
  if (span.error) throw span.error;
}
