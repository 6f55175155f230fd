import type { AmqpDelivery } from '../../../brokers/amqp/consumer.js';
import { amqpSettings } from '../../../brokers/amqp/settings.js';
import { BrokerError } from '../../../brokers/error.js';
import { stringify } from '../../../value/stringify.js';
import { UsageError } from '../../../value/usage-error.js';
import { contentType, outputQueueOf, queueArguments, readEnvelope, readRequest, replyEnvelope } from '../envelope.js';
import { unlessFault } from '../read.js';
import { identityOf } from '../worker.js';
import { type AnyWorker, answerRead, type HostOptions, runtimeOf } from './host.js';

const rejectedQueue = 'worker-rejected';
const redeliveriesMax = 10;

export interface QueueOptions extends HostOptions {
  /** `amqp://` or `amqps://`. */
  url: string;
  /** Default: `CAF_WORKER_INPUT_QUEUE`. */
  queue?: string | undefined;
  /** Default: `CAF_WORKER_OUTPUT_QUEUE`, or the input's name with `-out` for `-in`. */
  outputQueue?: string | undefined;
  /** Default: `CAF_WORKER_FAILURE_QUEUE`, or the output queue. */
  failureQueue?: string | undefined;
  /** Tasks at once. Default: 16. */
  concurrency?: number | undefined;
  /** Hears of what is being tried again. */
  onTrouble?: ((error: Error) => void) | undefined;
}

/** Takes the Worker Framework's tasks from RabbitMQ. Each is acknowledged once the broker has its reply. */
export async function serveQueue(
  worker: AnyWorker,
  options: QueueOptions,
): Promise<{ queue: string; close(): Promise<void> }> {
  const { queue, ...queues } = queuesOf(options);
  const settings = amqpSettings.safeParse({ url: options.url }).data;
  if (!settings) throw new UsageError("RabbitMQ's address must be an amqp:// or amqps:// URL");
  const runtime = { ...runtimeOf(worker, options), queues };
  const { consumeAmqp } = await import('../../../brokers/amqp/consumer.js');
  const publisher = new (await import('../../../brokers/amqp/publisher.js')).AmqpPublisher(settings);
  /** The consumer hands over the same delivery again, which the broker does not count. */
  const failedTries = new WeakMap<AmqpDelivery, number>();

  async function send(to: string, body: Buffer | string): Promise<void> {
    const publish = () => publisher.publish({ routingKey: to, body, contentType });
    await publish().catch(async (error: BrokerError) => {
      if (error.code !== 'unroutable') throw error;
      await publisher.ensureQueue(to, queueArguments);
      await publish();
    });
  }

  async function handle(delivery: AmqpDelivery): Promise<void> {
    const { body, headers = {} } = delivery;
    const envelope = unlessFault(() => readEnvelope(body));
    if (!envelope) return send(rejectedQueue, body);
    if (!envelope.to) return;
    const counted = Number(headers['x-delivery-count'] ?? headers['x-caf-worker-retry'] ?? 0);
    const spent = counted + (failedTries.get(delivery) ?? 0) > redeliveriesMax;
    if (spent) await send(rejectedQueue, body);
    else if (envelope.to.toLowerCase() !== queue.toLowerCase()) return send(envelope.to, body);
    const givenUp = spent ? `the task was delivered again more than ${redeliveriesMax} times` : undefined;
    const answer = await answerRead(runtime, () => ({ ...readRequest(envelope), givenUp }));
    if (answer.queue === null) return;
    const to = answer.queue ?? (answer.status === 'RESULT_SUCCESS' && !answer.failed ? queues.success : queues.failure);
    await send(to, stringify(replyEnvelope(envelope, answer, to, identityOf(runtime.worker))));
  }

  const { concurrency: prefetch = 16, onTrouble } = options;
  const subscription = consumeAmqp(settings, { queue, declare: queueArguments, prefetch, onTrouble }, (delivery) =>
    handle(delivery).catch((error) => {
      const brokerIsDown = error instanceof BrokerError && error.code === 'unavailable';
      if (!brokerIsDown) failedTries.set(delivery, (failedTries.get(delivery) ?? 0) + 1);
      throw error;
    }),
  );
  const close = () => subscription.close().then(() => publisher.close());
  await subscription.ready.catch(async (error: BrokerError) => {
    await close();
    throw new UsageError(error.message);
  });
  return { queue, close };
}

function queuesOf(options: QueueOptions): { queue: string; success: string; failure: string } {
  const { env } = process;
  const queue = options.queue || env.CAF_WORKER_INPUT_QUEUE;
  if (!queue) throw new UsageError('name the input queue, or set CAF_WORKER_INPUT_QUEUE');
  const success = options.outputQueue || env.CAF_WORKER_OUTPUT_QUEUE || outputQueueOf(queue);
  return { queue, success, failure: options.failureQueue || env.CAF_WORKER_FAILURE_QUEUE || success };
}
