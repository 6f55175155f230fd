import * as z from 'zod';
import { type Brokers, unconfigured } from '../../brokers/brokers.js';
import { objectionToOwner } from '../../brokers/ownership.js';
import { headerNames, type ReplyRoute } from '../../brokers/protocol.js';
import type { Callbacks } from '../../hub/callbacks.js';
import type { Listener } from '../../server/brokers/listener.js';
import { routeReply } from '../../server/brokers/replies.js';
import type { Server } from '../../server/server.js';
import { brokerAction } from '../../steps/broker/action.js';
import { template } from '../../steps/fields.js';
import { defineStep } from '../../steps/kind.js';
import { defaultTenant } from '../../store/journal.js';
import type { Json, JsonObject } from '../../value/json.js';
import { stringify } from '../../value/stringify.js';
import { UsageError } from '../../value/usage-error.js';
import type { Settings } from './edge.js';

// All organisations share the four topics, which are the default tenant's.

export interface StatusTopic {
  name: string;
  listener: Listener;
}

export function listenForStatus(
  server: Server,
  callbacks: Callbacks,
  topics: NonNullable<Settings['kafka']>,
): StatusTopic {
  const { hub, brokers } = server;
  if (!brokers.settings.kafka) throw new UsageError(`edges.dataAcquisition.kafka: ${unconfigured('kafka')}`);
  const names = Object.values(topics);
  const objection =
    new Set(names).size < names.length
      ? 'the four topics must differ'
      : names.map((name) => objectionToOwner(name, defaultTenant)).find(Boolean);
  if (objection) throw new UsageError(`edges.dataAcquisition.kafka: ${objection}`);
  const { status: name } = topics;
  const route: ReplyRoute = { broker: 'kafka', channel: name, header: headerNames.token, holds: 'token' };
  const listener = brokers.listen({
    ...{ broker: 'kafka', channels: [name], group: brokers.groupOf(`status.${name}`), from: 'pinned' },
    ...{ tenant: defaultTenant, tenants: 'all' },
    async route(incoming) {
      const routed = await routeReply({ hub, callbacks, tenant: defaultTenant }, [route], incoming);
      if (!routed || !('message' in routed)) return routed;
      const { job, message } = routed;
      // The stages are idempotent, so a result or heartbeat counts for any attempt. A failure counts only for its own.
      if (message.type !== 'reply' && message.type !== 'progress') return routed;
      const step = incoming.header(headerNames.token)?.split('/')[1];
      return step ? { job, message: { ...message, to: { step } } } : routed;
    },
  });
  return { name, listener };
}

/** A stage that `millrace worker` performs, and reports on the status topic. */
export const askTopic = (brokers: Brokers, callbacks: Callbacks, status: StatusTopic) =>
  defineStep({
    name: 'askTopic',
    schema: z.strictObject({ topic: z.string(), value: template, lease: z.number(), timeout: z.number() }),
    build({ topic: channel, value, lease: leaseMs, timeout: timeoutMs }, context) {
      const { id: step, tenant } = context;
      const body = context.template(value, ['value']);
      const action = brokerAction({
        ...{ brokers, broker: 'kafka', channel, before: status.listener.ready },
        prepare: (scope) => ({ channel, value: stringify(body.evaluate(scope) as Json) }),
        stamp(message, { key, scope }) {
          const { id: job, pipeline } = scope.job as JsonObject;
          const headers = {
            [headerNames.contentType]: 'application/json',
            [headerNames.idempotencyKey]: key,
            [headerNames.token]: `${callbacks.tokenOf(scope.seed)}/${step}`,
            [headerNames.replyTo]: status.name,
            [headerNames.task]: JSON.stringify({ job, pipeline, step, leaseMs, tenant }),
          };
          return { ...message, headers };
        },
      });
      const { listeningSince } = action;
      return { ...action, awaits: { leaseMs, timeoutMs, listeningSince, resultBytesMax: context.limits.replyBytes } };
    },
  });
