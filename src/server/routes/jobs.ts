import * as z from 'zod';
import { Problem } from '../../hub/problem.js';
import type { JobRecord } from '../../hub/reader.js';
import { jobView, taskView } from '../../hub/views.js';
import { duration } from '../../steps/fields.js';
import { isObject, type JsonObject } from '../../value/json.js';
import { route } from '../route.js';
import type { Server } from '../server.js';

function shown(record: JobRecord | undefined) {
  if (!record) throw new Problem(404, 'unknown', 'there is no such job');
  return { ...jobView(record), tasks: record.tasks.map((task) => taskView(record.job.key, task)) };
}

export function jobRoutes(server: Server): void {
  const { hub } = server;
  route(server, {
    method: 'POST',
    url: '/v1/pipelines/:name/jobs',
    summary: 'Submit a document',
    role: 'submit',
    params: z.object({ name: z.string() }),
    query: z.strictObject({ wait: duration.default(0) }),
    body: z.custom<JsonObject>(isObject, 'a document is a JSON object'),
    replies: {},
    async handle({ params, query, body: input, caller, request, reply }) {
      const version = await hub.pipelines.find(caller.tenant, params.name);
      if (!version) throw new Problem(404, 'unknown', `there is no pipeline "${params.name}"`);
      const { key } = await hub.submit(version, { input, bytes: request.bodyBytes, logged: true });
      const record = await (query.wait > 0 ? hub.endings.wait(key, query.wait) : hub.reader.read(key));
      reply.status(query.wait > 0 && record?.job.end ? 200 : 202);
      return shown(record);
    },
  });
  route(server, {
    method: 'GET',
    url: '/v1/jobs/:id',
    summary: 'Show a job',
    role: 'read',
    params: z.object({ id: z.string() }),
    replies: {},
    handle: async ({ params, caller }) => shown(await hub.reader.read(params.id, caller.tenants)),
  });
}
