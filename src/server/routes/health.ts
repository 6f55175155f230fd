import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod';
import { Problem } from '../../hub/problem.js';
import { sql } from '../../store/sql.js';
import { route } from '../route.js';
import type { Server } from '../server.js';

const storeAnswersMsMax = 2000;
const fine = z.object({ status: z.literal('ok') });

export function healthRoutes(server: Server): void {
  const { hub } = server;
  route(server, {
    method: 'GET',
    url: '/healthz',
    summary: 'Whether the process has started and is alive',
    role: 'anyone',
    replies: { 200: fine },
    handle: () => ({ status: 'ok' }),
  });
  route(server, {
    method: 'GET',
    url: '/readyz',
    summary: 'Whether it can take work: the engine runs and the store answers',
    role: 'anyone',
    replies: { 200: fine },
    async handle() {
      if (!hub.engine?.running) throw new Problem(503, 'unavailable', 'the engine is not running');
      const asked = hub.database.all(sql`SELECT 1`).then(
        () => true,
        () => false,
      );
      if (await Promise.race([asked, sleep(storeAnswersMsMax, false, { ref: false })])) return { status: 'ok' };
      throw new Problem(503, 'unavailable', 'the store does not answer');
    },
  });
  route(server, {
    method: 'GET',
    url: '/metrics',
    summary: "Prometheus metrics of the caller's tenants",
    role: 'read',
    replies: { 200: 'text/plain' },
    async handle({ caller, reply }) {
      const registry = await (await import('../metrics.js')).metricsOf(server, caller.tenants);
      return reply.type(registry.contentType).send(await registry.metrics());
    },
  });
}
