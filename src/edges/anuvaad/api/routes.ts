import { randomUUID } from 'node:crypto';
import type { FastifyInstance, FastifyRequest } from 'fastify';
import { Problem } from '../../../hub/problem.js';
import { refusalFor } from '../../../server/refusal.js';
import type { Server } from '../../../server/server.js';
import { Fault } from '../../../value/fault.js';
import type { Json, JsonObject } from '../../../value/json.js';
import { getPath } from '../../../value/path.js';
import type { Workflow } from '../config/workflows.js';
import type { AnuvaadSettings } from '../edge.js';
import type { Manager } from '../manager.js';
import { showJob, startedJob } from '../record.js';
import { validateRequest } from '../validate.js';
import { type Admission, type Caller, callerOf, everyHeader } from './callers.js';
import { type Answer, interrupt, markInactive, setGranularity } from './control.js';
import { activeDocs, search } from './search.js';

/** The most that a timer takes. A job's own deadline comes sooner. */
const waitMaxMs = 2 ** 31 - 1;
/** These tell a caller to do something other than mend the request. Upstream has only 400. */
const keptStatuses = [401, 403, 413, 429, 503];

type Handle = (manager: Manager, caller: Caller, body: Json | undefined, request: FastifyRequest) => Promise<Answer>;

export interface Api {
  server: Server;
  settings: AnuvaadSettings;
  manager: Manager;
  numPartitions: Json | undefined;
}

export function addRoutes(app: FastifyInstance, { server, settings, manager, numPartitions }: Api): void {
  app.setErrorHandler((error, _request, reply) => {
    if (error instanceof Fault && /^[A-Z_]+$/.test(error.code)) {
      const { code, message } = error;
      return reply
        .status(400)
        .send({ errorID: randomUUID(), code, message, timeStamp: Date.now(), errorType: 'core-error' });
    }
    const { status, message } = refusalFor(error, reply, server.log);
    return reply.status(keptStatuses.includes(status) ? status : 400).send({ status: 'FAILED', message });
  });

  function add(method: 'GET' | 'POST', url: string, admission: Admission, handle: Handle): void {
    const callers = new WeakMap<FastifyRequest, Caller>();
    app.route({
      method,
      url,
      // Before the body is read.
      onRequest: async (request) =>
        void callers.set(request, await callerOf(request, admission, settings, server.access)),
      async handler(request, reply) {
        const [status, body] = await handle(manager, callers.get(request) as Caller, request.body as Json, request);
        return reply.status(status).send(body);
      },
    });
  }

  const submits: Admission = { role: 'submit', needs: everyHeader };
  const reads: Admission = { role: 'read', needs: [] };
  add('POST', '/v1/workflow/async/initiate', submits, initiate('ASYNC'));
  add('POST', '/v1/workflow/sync/initiate', submits, initiate('SYNC'));
  add('POST', '/v1/workflow/interrupt', submits, interrupt);
  add('POST', '/v1/workflow/jobs/mark-inactive', { role: 'submit', needs: ['userID'] }, markInactive);
  add('POST', '/v1/workflow/setGranularity', { role: 'submit', needs: [], scoped: true }, setGranularity);
  add(
    'POST',
    '/v1/workflow/jobs/search/bulk',
    { role: 'read', needs: ['userID', 'orgID'] },
    async (_, caller, body) => [200, await search(manager, caller, body)],
  );
  add('GET', '/v1/active-docs', { ...reads, scoped: true }, async (_, caller) => [
    200,
    await activeDocs(manager, caller),
  ]);
  add('GET', '/v1/workflow/configs/search', reads, async () => {
    const all = Array.from(manager.workflows, ([code, { entry, disabled }]) => [code, { ...entry.written, disabled }]);
    return [200, { numPartitions, workflowCodes: Object.fromEntries(all) }];
  });
  app.get('/health', async () => ({ code: '200', status: 'ACTIVE' }));
}

function initiate(type: Workflow['type']): Handle {
  return async (manager, { reach: _, ...sender }, body, { bodyBytes: bytes }) => {
    const { workflow, version } = manager.choose(body, type);
    const request = { ...(body as JsonObject) };
    validateRequest(workflow, request);
    const isSync = type === 'SYNC';
    for (const key of isSync ? ['source_language_code', 'target_language_code'] : []) {
      const code = getPath(request, ['model', key]);
      if (code !== undefined) request[key] = code;
    }
    const { key, input } = await manager.start(version, workflow.useCase, request, sender, { bytes, logged: isSync });
    if (!isSync) return [202, startedJob(input, input.metadata.receivedAt)];
    const record = await manager.hub.endings.wait(key, waitMaxMs);
    if (!record?.job.end)
      throw new Problem(503, 'unavailable', `the server is stopping; job ${input.jobID} goes on later`);
    const job = showJob(record);
    if (job.status === 'INTERRUPTED') throw new Fault('SYNC_WFLOW_ERROR', `job ${input.jobID} was interrupted`);
    return job.error ? [400, job.error as JsonObject] : [200, { ...job, input: undefined, metadata: undefined }];
  };
}
