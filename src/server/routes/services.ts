import * as z from 'zod';
import { Services, type ServiceView } from '../../hub/services.js';
import { timeOf } from '../../hub/views.js';
import { formatDuration } from '../../value/duration.js';
import { route } from '../route.js';
import type { Server } from '../server.js';

const service = z.object({
  name: z.string(),
  addresses: z.array(z.string()),
  pipelines: z.array(z.string()).describe('Those whose limits count'),
  concurrency: z.int().optional().describe('The ceiling'),
  rates: z.array(z.object({ limit: z.number(), per: z.string(), of: z.enum(['calls', 'cost']) })),
  inFlight: z.int(),
  limit: z.int().describe('The calls allowed at once just now; 0 before the first'),
  waiting: z.int().describe('Calls of the jobs in memory; more jobs may wait for room'),
  waitingFor: z.string().optional(),
  nodes: z.int().describe('How many have called it'),
  paused: z
    .object({
      by: z.enum(['operator', 'retryAfter', 'outage']),
      reason: z.string().optional(),
      since: z.iso.datetime().optional(),
      until: z.iso.datetime().optional().describe('In an outage, the next try'),
    })
    .optional(),
});
const listing = z.object({ services: z.array(service) });
const params = z.object({ name: z.string() });

export type ServiceListing = z.output<typeof listing>;

export function serviceRoutes(server: Server): void {
  const services = new Services(server.hub, server.config.cluster.concurrencyPerNode);
  server.afterStop.push(() => services.close());
  route(server, {
    method: 'GET',
    url: '/v1/services',
    summary: 'List the services that pipelines call, with their state across all nodes',
    role: 'read',
    replies: { 200: listing },
    handle: async ({ caller }) => shown(await services.list(caller.tenant)),
  });
  route(server, {
    method: 'POST',
    url: '/v1/services/:name/pause',
    summary: 'Send a service no more calls until it is resumed; its jobs wait',
    role: 'admin',
    params,
    body: z.strictObject({ reason: z.string().max(500).optional() }),
    replies: { 200: listing },
    handle: async ({ caller, params, body: { reason } }) =>
      shown(await services.setHalt(caller.tenant, params.name, { since: Date.now(), reason })),
  });
  route(server, {
    method: 'POST',
    url: '/v1/services/:name/resume',
    summary: "End an operator's pause",
    role: 'admin',
    params,
    replies: { 200: listing },
    handle: async ({ caller, params }) => shown(await services.setHalt(caller.tenant, params.name, undefined)),
  });
}

function shown(views: ServiceView[]): z.input<typeof listing> {
  return { services: views.map(shownService) };
}

function shownService({ name, addresses, pipelines, concurrency, rates, halt, reports }: ServiceView) {
  const sum = (key: 'inFlight' | 'limit' | 'waiting') => reports.reduce((total, report) => total + report[key], 0);
  const pause = halt
    ? { by: 'operator' as const, until: undefined, ...halt }
    : reports.find((each) => each.pause)?.pause;
  return {
    ...{ name, addresses, pipelines, concurrency: concurrency ?? undefined },
    rates: rates.map(({ limit, windowMs, of }) => ({ limit, per: formatDuration(windowMs), of })),
    inFlight: sum('inFlight'),
    limit: Math.min(sum('limit'), concurrency ?? Number.POSITIVE_INFINITY),
    waiting: sum('waiting'),
    waitingFor: reports.find((each) => each.waitingFor)?.waitingFor,
    nodes: reports.length,
    paused: pause && { by: pause.by, reason: pause.reason, since: timeOf(pause.since), until: timeOf(pause.until) },
  };
}
