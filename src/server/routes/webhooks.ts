import * as z from 'zod';
import type { AddressGuard } from '../../http/guard.js';
import { Problem } from '../../hub/problem.js';
import { timeOf } from '../../hub/views.js';
import type { Outbox } from '../../outbox/outbox.js';
import type { Subscription } from '../../outbox/subscription.js';
import { refusalOf } from '../../outbox/webhook.js';
import { Fault } from '../../value/fault.js';
import type { Caller } from '../access.js';
import { route } from '../route.js';
import type { Server } from '../server.js';
import { type Directory, isFromApi } from '../webhooks/directory.js';
import { webhookSchema } from '../webhooks/settings.js';

const shown = z.object({
  id: z.string(),
  url: z.string(),
  tenant: z.string().describe('"*" for every tenant'),
  source: z.enum(['api', 'config']),
  events: z.array(z.string()),
  pipelines: z.array(z.string()).optional(),
  children: z.boolean(),
  createdAt: z.string().optional(),
  pending: z.int(),
  dead: z.int(),
});

export type WebhookReply = z.output<typeof shown>;
export type WebhookRequest = z.input<typeof webhookSchema>;

const secret = z.object({ secret: z.string() });

export const webhookParams = z.object({ id: z.string() });

function isOpenTo({ tenants }: Caller, { tenant }: Subscription): boolean {
  return tenants === undefined || (tenant !== undefined && tenants.includes(tenant));
}

export function findWebhook(outbox: Outbox, caller: Caller, id: string): Subscription {
  const subscription = outbox.get(id);
  if (subscription && isOpenTo(caller, subscription)) return subscription;
  throw new Problem(404, 'unknown', 'there is no such webhook');
}

async function viewsOf(outbox: Outbox, subscriptions: Subscription[]) {
  const backlog = await outbox.deliveries.backlog(subscriptions.map(({ id }) => id));
  return subscriptions.map(({ id, destination, tenant = '*', pipelines, shown: { events, children, createdAt } }) => {
    const { pending = 0, dead = 0 } = backlog.find(({ subscription }) => subscription === id) ?? {};
    return {
      ...{ id, url: destination.label, tenant, source: isFromApi(id) ? 'api' : 'config', events, pipelines },
      ...{ children: children ?? false, createdAt: timeOf(createdAt), pending, dead },
    };
  });
}

export function webhookRoutes(server: Server, directory: Directory, guard: AddressGuard | undefined): void {
  const { outbox } = server;
  route(server, {
    method: 'POST',
    url: '/v1/webhooks',
    summary: 'Subscribe to events',
    role: 'admin',
    body: webhookSchema,
    replies: { 201: shown.extend(secret.shape) },
    async handle({ body, caller, reply }) {
      const url = new URL(body.url);
      await guard?.check(url).catch((error) => {
        // A name that does not resolve yet is checked, as every other is, whenever a connection is made.
        if (error instanceof Fault) throw new Problem(400, 'address', refusalOf(url));
      });
      const made = findWebhook(outbox, caller, await directory.create(caller.tenant, body));
      reply.status(201);
      return { ...(await viewsOf(outbox, [made]))[0], secret: made.secret };
    },
  });
  route(server, {
    method: 'GET',
    url: '/v1/webhooks',
    summary: 'List the subscriptions',
    role: 'admin',
    replies: { 200: z.object({ webhooks: z.array(shown) }) },
    async handle({ caller }) {
      const own = outbox.subscriptions.filter((each) => isOpenTo(caller, each));
      own.sort((first, second) => (first.shown.createdAt ?? 0) - (second.shown.createdAt ?? 0));
      return { webhooks: await viewsOf(outbox, own) };
    },
  });
  route(server, {
    method: 'GET',
    url: '/v1/webhooks/:id',
    summary: 'Show a subscription',
    role: 'admin',
    params: webhookParams,
    replies: { 200: shown },
    handle: async ({ params, caller }) => (await viewsOf(outbox, [findWebhook(outbox, caller, params.id)]))[0],
  });
  route(server, {
    method: 'GET',
    url: '/v1/webhooks/:id/secret',
    summary: "Show the secret that signs a subscription's events",
    role: 'admin',
    params: webhookParams,
    replies: { 200: secret.partial() },
    handle: ({ params, caller }) => ({ secret: findWebhook(outbox, caller, params.id).secret }),
  });
  route(server, {
    method: 'DELETE',
    url: '/v1/webhooks/:id',
    summary: 'Delete a subscription, with its pending events and its log',
    role: 'admin',
    params: webhookParams,
    replies: { 200: z.object({ id: z.string() }) },
    async handle({ params: { id }, caller }) {
      const unknown = !outbox.get(id) && caller.tenants === undefined;
      const leftOver = unknown && !isFromApi(id) && (await outbox.deliveries.subscriptions()).includes(id);
      if (!leftOver) {
        const { tenant } = findWebhook(outbox, caller, id);
        if (!isFromApi(id)) throw new Problem(409, 'conflict', 'this webhook comes from the config; remove it there');
        await directory.remove(tenant as string, id);
      }
      await outbox.deliveries.purge(id);
      return { id };
    },
  });
}
