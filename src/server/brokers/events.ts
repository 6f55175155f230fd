import * as z from 'zod';
import type { Brokers } from '../../brokers/brokers.js';
import { BrokerError } from '../../brokers/error.js';
import { kafkaSettings, topicName } from '../../brokers/kafka/settings.js';
import { headerNames } from '../../brokers/protocol.js';
import { type Destination, jobKeyOf } from '../../outbox/subscription.js';
import { defaultTenant } from '../../store/journal.js';
import type { Server } from '../server.js';
import { eventFormat } from '../webhooks/format.js';
import { eventFields } from '../webhooks/settings.js';

/** Messages that are in flight together share a request to the broker. */
const concurrency = 1024;

const subscription = z.strictObject({
  topic: topicName,
  ...eventFields,
  tenant: z.string().min(1).default(defaultTenant).describe('"*" for every tenant'),
});

export const kafkaSection = kafkaSettings.extend({
  events: z
    .array(subscription)
    .refine((all) => new Set(all.map(({ topic }) => topic)).size === all.length, 'names a topic twice')
    .default([])
    .describe('Topics that hear of jobs and tasks'),
});

/** For a subscription of the outbox. A job's id is the key, so its messages keep their order. */
export function topicDestination(brokers: Brokers, topic: string): Destination {
  return {
    label: `kafka:${topic}`,
    send: ({ messageId, type, body }, call) =>
      new Promise((resolve, reject) => {
        call.onAbort(() => resolve({ failure: { kind: 'busy', message: 'Kafka has not answered' } }));
        const headers = { 'millrace-event': type, [headerNames.idempotencyKey]: messageId };
        brokers.publish('kafka', { channel: topic, key: jobKeyOf(messageId), value: body, headers }).then(
          () => resolve({}),
          (error) => {
            if (!(error instanceof BrokerError)) return reject(error);
            const kind = error.passing || error.code === 'denied' ? 'unreachable' : 'rejected';
            resolve({ failure: { kind, message: error.message } });
          },
        );
      }),
  };
}

export function topicEvents({ config, outbox, brokers }: Server): void {
  for (const { topic, tenant, pipelines, ...shown } of config.kafka?.events ?? []) {
    outbox.add({
      ...{ id: `kafka_${topic}`, tenant: tenant === '*' ? undefined : tenant, pipelines, concurrency, shown },
      format: eventFormat(shown),
      destination: topicDestination(brokers, topic),
    });
  }
}
