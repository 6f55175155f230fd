import * as z from 'zod';
import { Problem } from '../../hub/problem.js';
import { packageVersion } from '../../server/package.js';
import type { Server } from '../../server/server.js';
import { type Add, conductorApp } from './api/app.js';
import { blockingRoutes } from './api/blocking.js';
import { metadataRoutes } from './api/metadata.js';
import { steeringRoutes } from './api/steering.js';
import { workerRoutes } from './api/workers.js';
import { readRoutes, startRoutes } from './api/workflows.js';
import { fields } from './definition/model.js';
import { read } from './definition/validate.js';
import type { ConductorSettings } from './edge.js';
import { Conductor } from './host.js';
import { lookup } from './lookup.js';
import { serveNotices } from './notices/notices.js';
import { compileWorkflow } from './plan/compile.js';
import { Destinations } from './plan/destinations.js';
import { dialect } from './run.js';

const routes = [metadataRoutes, workerRoutes, blockingRoutes, startRoutes, readRoutes, steeringRoutes];
const keySchema = fields({ keyId: z.string(), keySecret: z.string() });

export async function serveConductor(server: Server, settings: ConductorSettings): Promise<void> {
  const { app, hub, loading, outbox } = server;
  const { env = process.env, allow } = loading;
  const listed = Object.entries(env).filter(
    ([name]) => name.startsWith('CONDUCTOR_ENV_') || settings.env.includes(name),
  );
  const destinations = new Destinations(allow);
  const conductor = new Conductor(hub, Object.fromEntries(listed), destinations);

  hub.pipelines.dialects.set(dialect, async (written, tenant) => compileWorkflow(written, conductor.hostFor(tenant)));
  hub.queues.limiters.push((tenant, queue) => conductor.metadata.limitsOf(tenant, queue));
  outbox.add(conductor.family.subscription);
  server.afterStop.push(() => destinations.close());
  await serveNotices(server, settings, lookup);

  const health = () => ({ healthy: hub.engine?.running ?? false, healthResults: [], suppressedHealthResults: [] });
  app.get('/health', async () => health());
  await app.register(
    async (scope) => {
      const add = conductorApp(scope, server);
      for (const addRoutes of routes) addRoutes(add, conductor);
      add('GET /health', 'anyone', health);
      serverRoutes(add, server);
    },
    { prefix: '/api' },
  );
}

function serverRoutes(add: Add, { access }: Server): void {
  add('GET /version', 'anyone', packageVersion);
  add('POST /token', 'anyone', async ({ body }) => {
    // The SDKs take this to mean that they need no token.
    if (!access.required) throw new Problem(404, 'unknown', 'this server asks for no token');
    const { keyId, keySecret } = read(keySchema, body);
    return { token: await access.exchange(keyId, keySecret) };
  });
}
