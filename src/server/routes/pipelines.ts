import * as z from 'zod';
import { compilePipeline } from '../../pipeline/load.js';
import { Source } from '../../pipeline/source.js';
import { readText } from '../app.js';
import { route } from '../route.js';
import type { Server } from '../server.js';

export function pipelineRoutes(server: Server): void {
  const { hub, config, loading } = server;
  hub.pipelines.dialects.set('millrace', ({ name, source }, tenant) =>
    compilePipeline(new Source(`${name}.yaml`, source), '.', { ...loading, tenant }),
  );
  route(server, {
    method: 'PUT',
    url: '/v1/pipelines/:name',
    summary: 'Register a definition; a changed one is a new version',
    role: 'admin',
    params: z.object({ name: z.string() }),
    streams: ['application/yaml', 'application/json'],
    replies: { 200: z.object({ name: z.string(), version: z.int() }) },
    async handle({ params: { name }, caller, request }) {
      const source = await readText(request, config.limits.bodySize);
      const { version } = await hub.pipelines.register(caller.tenant, {
        name,
        dialect: 'millrace',
        source,
        context: null,
      });
      return { name, version: version.definition.version };
    },
  });
}
