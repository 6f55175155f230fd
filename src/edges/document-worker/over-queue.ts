import type { Outgoing } from '../../brokers/message.js';
import { objectionToOwner } from '../../brokers/ownership.js';
import type { ReplyRoute } from '../../brokers/protocol.js';
import { brokerAction } from '../../steps/broker/action.js';
import type { BuiltStep, StepContext } from '../../steps/kind.js';
import type { Json } from '../../value/json.js';
import type { Scope } from '../../value/scope.js';
import { stringify } from '../../value/stringify.js';
import { contentType, envelopeOf, outputQueueOf, queueArguments, readReply, requestEnvelope } from './envelope.js';
import { applyAnswer } from './exchange.js';
import type { StepSettings } from './kind.js';
import type { Common, Message } from './step.js';

/** Some tasks never get a reply, so every step has a deadline. */
const timeoutDefaultMs = 60 * 60_000;

/** A worker on RabbitMQ. It has no reply-to: it answers on its own queues, and echoes the task's id. */
export async function overQueue(queue: string, settings: StepSettings, common: Common, context: StepContext) {
  const { form, outputQueue = outputQueueOf(queue), failureQueue = outputQueue } = settings;
  for (const key of ['service', 'path', 'module', 'env'] as const) {
    if (settings[key] !== undefined) context.mistake([key], `"${key}" does nothing for a worker on a queue`);
  }
  for (const [key, name] of Object.entries({ queue, outputQueue, failureQueue })) {
    const objection =
      key !== 'queue' && name === queue ? 'replies need a queue of their own' : objectionToOwner(name, context.tenant);
    if (objection) context.mistake([key], objection);
  }
  const replies = [...new Set([outputQueue, failureQueue])].map(
    (channel): ReplyRoute => ({ broker: 'amqp', channel, field: ['taskId'], holds: 'token' }),
  );
  const { brokers, outageMs } = await context.brokers('amqp');
  let made: Promise<unknown> | undefined;
  // As the worker would make it, in case it has not started yet.
  const before = () => {
    made ??= Promise.resolve(brokers?.ensureQueue(queue, queueArguments)).catch((error) => {
      made = undefined;
      throw error;
    });
    return made;
  };
  const outgoing = (request: Message, taskId: string): Outgoing => ({
    channel: queue,
    value: stringify(requestEnvelope(request, { form, taskId, to: queue })),
    properties: { contentType },
  });
  const { service, send, listeningSince } = brokerAction({
    ...{ brokers, broker: 'amqp', channel: queue, outageMs, before, replies },
    prepare: (scope) => outgoing(common.message(scope), scope.seed),
  });
  const read = (scope: Scope) => applyAnswer(common.hop({ scope }), readReply(envelopeOf(scope.result as Json)));
  const step: BuiltStep<Message> = {
    service,
    replies,
    awaits: {
      read,
      listeningSince,
      timeoutMs: context.timeoutMs ?? timeoutDefaultMs,
      resultBytesMax: context.limits.replyBytes,
    },
    prepare: common.message,
    describe: (request) => ({ queue, request: request as Json }),
    async send(request, call) {
      await common.share(request, call);
      return send(outgoing(request, brokers?.desk?.tokenOf(call.scope.seed) ?? call.key), call);
    },
  };
  return step as BuiltStep;
}
