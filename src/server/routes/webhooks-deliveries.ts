import * as z from 'zod';
import { idOfKey } from '../../core/key.js';
import { Problem } from '../../hub/problem.js';
import { timeOf } from '../../hub/views.js';
import { jobKeyOf } from '../../outbox/subscription.js';
import { type Delivery, deliveryStatuses, type Selection } from '../../store/outbox/log.js';
import { storable } from '../../store/sql.js';
import type { Caller } from '../access.js';
import { route } from '../route.js';
import type { Server } from '../server.js';
import { findWebhook, webhookParams } from './webhooks.js';

const shown = z.object({
  id: z.string().describe('As in the header webhook-id'),
  type: z.string(),
  job: z.string(),
  status: z.enum(deliveryStatuses),
  createdAt: z.string(),
  attempts: z.int(),
  lastAttemptAt: z.string().optional(),
  nextAttemptAt: z.string().optional(),
  replyStatus: z.int().optional(),
  error: z.string().optional().describe('Of the last attempt that failed'),
});

export type DeliveryReply = z.output<typeof shown>;

const job = z
  .string()
  .refine((key) => idOfKey(key) !== undefined, "must be a job's id")
  .transform(idOfKey)
  .optional();

const since = z.iso.datetime({ offset: true }).transform(Date.parse).optional();
const params = webhookParams.extend({ delivery: z.string() });
const counted = { 200: z.object({ count: z.int() }) };

function viewOf({ messageId, type, status, createdAt, attempts, triedAt, dueAt, replyStatus, error }: Delivery) {
  return {
    ...{ id: messageId, type, job: jobKeyOf(messageId), status, createdAt: timeOf(createdAt), attempts },
    ...{ lastAttemptAt: timeOf(triedAt), nextAttemptAt: timeOf(dueAt) },
    ...{ replyStatus: replyStatus ?? undefined, error: error ?? undefined },
  };
}

export function deliveryRoutes(server: Server): void {
  const { outbox } = server;
  const { deliveries } = outbox;

  async function find(caller: Caller, { id, delivery }: z.output<typeof params>) {
    const subscription = findWebhook(outbox, caller, id).id;
    const selection = { subscription, jobId: idOfKey(jobKeyOf(delivery)) ?? 0, messageId: storable(delivery) };
    const found = await deliveries.get(selection);
    if (!found) throw new Problem(404, 'unknown', 'there is no such delivery');
    return { selection, found };
  }

  async function replay(selection: Selection) {
    const count = await deliveries.replay(selection);
    outbox.wake(selection.subscription);
    return { count };
  }

  route(server, {
    method: 'GET',
    url: '/v1/webhooks/:id/deliveries',
    summary: "List a subscription's events, newest first",
    role: 'admin',
    params: webhookParams,
    query: z.strictObject({
      status: z.enum(deliveryStatuses).optional(),
      job,
      limit: z.coerce.number().int().min(1).max(1000).default(100),
      after: z.coerce.number().int().min(0).optional().describe('The `next` of the page before'),
    }),
    replies: { 200: z.object({ deliveries: z.array(shown), next: z.string().nullable() }) },
    async handle({ params: { id }, query: { status, job: jobId, limit, after }, caller }) {
      const subscription = findWebhook(outbox, caller, id).id;
      const found = await deliveries.list({ subscription, status, jobId }, limit + 1, after);
      const next = found.length > limit ? `${found[limit - 1]?.position}` : null;
      return { deliveries: found.slice(0, limit).map(viewOf), next };
    },
  });
  route(server, {
    method: 'GET',
    url: '/v1/webhooks/:id/deliveries/:delivery',
    summary: 'Show an event, with its body',
    role: 'admin',
    params,
    replies: { 200: shown.extend({ body: z.string().describe('Exactly as it is sent') }) },
    async handle(call) {
      const { found } = await find(call.caller, call.params);
      return { ...viewOf(found), body: found.body };
    },
  });
  route(server, {
    method: 'POST',
    url: '/v1/webhooks/:id/deliveries/:delivery/replay',
    summary: 'Send an event again',
    role: 'admin',
    params,
    replies: counted,
    handle: async (call) => replay((await find(call.caller, call.params)).selection),
  });
  route(server, {
    method: 'POST',
    url: '/v1/webhooks/:id/replay',
    summary: 'Send the dead letters, or other events, again',
    role: 'admin',
    params: webhookParams,
    body: z.strictObject({ status: z.enum(deliveryStatuses).default('dead'), job, since }),
    replies: counted,
    handle: ({ params: { id }, body: { job: jobId, ...rest }, caller }) =>
      replay({ subscription: findWebhook(outbox, caller, id).id, jobId, ...rest }),
  });
  route(server, {
    method: 'POST',
    url: '/v1/webhooks/:id/discard',
    summary: 'Delete dead letters',
    role: 'admin',
    params: webhookParams,
    body: z.strictObject({ job, since }),
    replies: counted,
    async handle({ params: { id }, body: { job: jobId, ...rest }, caller }) {
      return { count: await deliveries.discard({ subscription: findWebhook(outbox, caller, id).id, jobId, ...rest }) };
    },
  });
}
