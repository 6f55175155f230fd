import * as z from 'zod';
import { topicName } from '../../brokers/kafka/settings.js';
import { type BrokerName, channelWord, type Outgoing } from '../../brokers/message.js';
import { objectionToOwner } from '../../brokers/ownership.js';
import { headerNames } from '../../brokers/protocol.js';
import { Fault } from '../../value/fault.js';
import { type Json, type JsonObject, putMember } from '../../value/json.js';
import { asName } from '../../value/name.js';
import type { Scope } from '../../value/scope.js';
import { toText } from '../../value/stringify.js';
import { template } from '../fields.js';
import { type BuiltStep, defineStep, type StepContext } from '../kind.js';
import { brokerAction, type Publishing } from './action.js';
import { compileReply, type ReplySettings, replyFields } from './reply.js';

const shared = {
  value: template.optional().describe("Text as it is, all else as JSON; by default the document, or a forEach's item"),
  headers: z.record(z.string().min(1), template).optional(),
};

export const queueName = z
  .string()
  .regex(/^(?!amq\.)(?!.*\$\{)[^\p{Cc}]{1,200}$/u, "must be a queue's name, with no ${...}");

export const kafka = defineStep({
  name: 'kafka',
  schema: z
    .strictObject({
      topic: z.string().min(1),
      key: template.optional().describe('Chooses the partition'),
      ...shared,
      reply: z.strictObject({ topic: topicName, ...replyFields }).optional(),
    })
    .describe('Publishes to a Kafka topic, and with "reply" awaits an answer on another'),
  build: ({ topic, reply, ...rest }, context) =>
    build('kafka', { ...rest, channel: topic, reply: reply && { ...reply, channel: reply.topic } }, context),
});

export const amqp = defineStep({
  name: 'amqp',
  schema: z
    .strictObject({
      queue: z.string().min(1).optional(),
      exchange: z.string().min(1).optional().describe('In place of a queue'),
      key: template.optional().describe('The routing key, for an exchange'),
      ...shared,
      reply: z.strictObject({ queue: queueName, ...replyFields }).optional(),
    })
    .refine(({ queue, exchange }) => !queue !== !exchange, 'takes one of "queue" and "exchange"')
    .refine(({ exchange, key }) => exchange || key === undefined, '"key" goes with "exchange"')
    .describe('Publishes to an AMQP queue or exchange, and with "reply" awaits an answer on a queue'),
  build({ queue, exchange, reply, ...rest }, context) {
    // RabbitMQ routes by these too, which would reach around the queue's owner.
    for (const name of ['CC', 'BCC'])
      if (rest.headers?.[name] !== undefined) context.mistake(['headers', name], 'use an exchange to send copies');
    const place = { channel: queue ?? exchange ?? '', byExchange: !queue };
    return build('amqp', { ...rest, ...place, reply: reply && { ...reply, channel: reply.queue } }, context);
  },
});

interface Settings {
  channel: string;
  byExchange?: boolean;
  key?: Json | undefined;
  value?: Json | undefined;
  headers?: JsonObject | undefined;
  reply: (ReplySettings & { channel: string }) | undefined;
}

async function build(broker: BrokerName, settings: Settings, context: StepContext): Promise<BuiltStep<Outgoing>> {
  const { byExchange, reply } = settings;
  const word = byExchange ? 'exchange' : channelWord[broker];
  const objectionTo = (name: string) =>
    broker === 'kafka' && !topicName.safeParse(name).success
      ? `"${name}" cannot be a topic's name`
      : objectionToOwner(name, context.tenant);
  const place = context.template(settings.channel, [word]);
  const fixed = place.constant ? settings.channel : undefined;
  const objection = fixed && objectionTo(fixed);
  if (objection) context.mistake([word], objection);
  if (reply) {
    const toReply =
      reply.channel === fixed && !byExchange ? `replies need a ${word} of their own` : objectionTo(reply.channel);
    if (toReply) context.mistake(['reply', channelWord[broker]], toReply);
  }
  const key = settings.key === undefined ? undefined : context.template(settings.key, ['key']);
  const value = context.template(settings.value === undefined ? `\${${context.subject}}` : settings.value, ['value']);
  const headers = Object.entries(settings.headers ?? {}).map(
    ([name, each]) => [name, context.template(each, ['headers', name])] as const,
  );
  const replying = reply && compileReply([broker, reply.channel], reply, (scope) => value.evaluate(scope), context);

  function placeOf(scope: Scope): string {
    const name = asName(place.evaluate(scope), word);
    const refusal = objectionTo(name);
    if (refusal) throw new Fault('expression', refusal);
    return name;
  }

  function prepare(scope: Scope): Outgoing {
    const [name, body, routing] = [fixed ?? placeOf(scope), value.evaluate(scope) as Json, key?.evaluate(scope)];
    const contentType = typeof body === 'string' ? 'text/plain' : 'application/json';
    const all: Record<string, string> = broker === 'kafka' ? { [headerNames.contentType]: contentType } : {};
    for (const [header, each] of headers) putMember(all, header, toText(each.evaluate(scope) as Json));
    const message = { channel: name, value: toText(body), headers: all };
    const keyText = routing === undefined || routing === null ? undefined : toText(routing);
    if (broker === 'kafka') return { ...message, key: keyText };
    if (!byExchange) return { ...message, properties: { contentType } };
    return { ...message, channel: keyText ?? '', properties: { contentType, exchange: name } };
  }

  const stamp: Publishing['stamp'] = (message, call, token) => {
    const all: Record<string, string> = { [headerNames.idempotencyKey]: call.key, ...message.headers };
    for (const [name, text] of Object.entries(call.trace ?? {})) if (text) all[name] ??= text;
    const header = replying?.route.header;
    if (header && token) putMember(all, header, token);
    if (broker === 'kafka' && reply) all[headerNames.replyTo] = reply.channel;
    if (reply) {
      const { id: job, pipeline } = call.scope.job as JsonObject;
      all[headerNames.task] = JSON.stringify({ job, pipeline, step: context.id, leaseMs: reply.lease });
    }
    const properties = message.properties && {
      ...{ ...message.properties, messageId: call.key },
      ...{ replyTo: reply?.channel, correlationId: token },
    };
    return { ...message, headers: all, properties };
  };

  const { brokers, outageMs } = await context.brokers(broker);
  // What an exchange routes depends on each message's key.
  const channel = byExchange && key && !key.constant ? undefined : fixed;
  const replies = replying && [replying.route];
  const action = brokerAction({ brokers, broker, channel, outageMs, prepare, stamp, replies });
  return { ...action, awaits: replying && { ...replying.awaits, listeningSince: action.listeningSince } };
}
