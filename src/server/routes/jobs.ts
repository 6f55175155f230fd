import * as z from 'zod';
import { documentOf } from '../../core/job.js';
import { taskKey } from '../../core/key.js';
import { abridged } from '../../hub/abridge.js';
import { jobDetails, taskDetails } from '../../hub/details.js';
import { fieldsOf, lastTaskOf } from '../../hub/past.js';
import { Problem } from '../../hub/problem.js';
import type { JobRecord } from '../../hub/reader.js';
import { confirmRepeat } from '../../hub/repeats.js';
import { jobView, taskView } from '../../hub/views.js';
import { size } from '../../steps/fields.js';
import { measure } from '../../value/measure.js';
import type { Caller } from '../access.js';
import * as given from '../parameters.js';
import * as replies from '../replies.js';
import { hangUpOf, route } from '../route.js';
import type { Server } from '../server.js';

const tasksDefault = 1000;
const tasks = given.wholeNumber(0, 10_000).default(tasksDefault).describe('How many tasks to show');
const valueSize = size.optional().describe('Such as 4KB. A larger value is shown as {"$omitted": true}');
const params = z.object({ id: z.string() });

export function present(record: JobRecord | undefined): JobRecord {
  if (!record) throw new Problem(404, 'unknown', 'there is no such job');
  return record;
}

/** @param id In the world, or within the job. */
export function taskOf({ job, tasks }: JobRecord, id: string) {
  const found = tasks.find(({ task }) => task.id === id || taskKey(job.key, task.id) === id);
  if (!found) throw new Problem(404, 'unknown', 'the job has no such task');
  return found;
}

export function jobRoutes(server: Server): void {
  const { hub } = server;
  const read = async (id: string, caller: Caller) => present(await hub.reader.read(id, caller.tenants));
  submitRoute(server);
  route(server, {
    method: 'GET',
    url: '/v1/jobs/:id',
    summary: 'Show a job and its tasks',
    role: 'read',
    params,
    query: z.strictObject({
      wait: given.wait.optional(),
      tasks,
      offset: given.wholeNumber(-1e9, 1e9).default(0).describe('The first task to show; negative counts from the end'),
      valueSize,
    }),
    replies: { 200: replies.job },
    async handle({ params: { id }, query, caller, reply }) {
      const record = await read(id, caller);
      if (!query.wait || record.job.end) return jobDetails(record, query);
      return jobDetails(present(await hub.endings.wait(id, query.wait, hangUpOf(reply))), query);
    },
  });
  route(server, {
    method: 'GET',
    url: '/v1/jobs/:id/tasks/:task',
    summary: 'Show one task in full',
    role: 'read',
    params: params.extend({ task: z.string() }),
    replies: { 200: replies.task },
    async handle({ params: { id, task }, caller }) {
      const record = await read(id, caller);
      return taskDetails(record, taskOf(record, task));
    },
  });
  route(server, {
    method: 'GET',
    url: '/v1/jobs/:id/document',
    summary: 'Show the document as a step or task left it, as it came, or as it is now',
    role: 'read',
    params,
    query: z
      .strictObject({
        step: z.string().optional(),
        task: z.string().optional(),
        input: z.stringbool().optional(),
        valueSize,
      })
      .refine(
        ({ step, task, input }) => [step, task, input].filter(Boolean).length < 2,
        'give one of step, task and input',
      ),
    replies: { 200: replies.documentAsOf },
    async handle({ params: { id }, query: { step, task, input, valueSize }, caller }) {
      const record = await read(id, caller);
      const past =
        task === undefined ? (step === undefined ? undefined : lastTaskOf(record, step)) : taskOf(record, task);
      if (step !== undefined && !past) throw new Problem(404, 'unknown', `the job has not reached a step "${step}"`);
      const document = past?.document ?? (input ? record.job.input : documentOf(record.job));
      return { task: past && taskKey(id, past.task.id), document: abridged(document, valueSize) };
    },
  });
  route(server, {
    method: 'GET',
    url: '/v1/jobs/:id/fields',
    summary: 'Show which step wrote each field of the document',
    role: 'read',
    params,
    replies: { 200: replies.fields },
    handle: async ({ params: { id }, caller }) => ({ fields: fieldsOf(await read(id, caller)) }),
  });
}

/** With `wait` this is the busiest path: it reads nothing from the store, and derives no request. */
function submitRoute(server: Server): void {
  const { hub } = server;
  route(server, {
    method: 'POST',
    url: '/v1/pipelines/:name/jobs',
    summary: 'Submit a document',
    role: 'submit',
    params: z.object({ name: z.string() }),
    query: z.strictObject({
      wait: given.wait.optional(),
      version: given.versionNumber.optional(),
      priority: given.priority.optional(),
      externalId: z.string().min(1).max(500).optional().describe("Unique among the tenant's jobs"),
      label: given.labels.optional(),
      tasks,
    }),
    headers: ['Idempotency-Key', 'traceparent', 'tracestate'],
    body: given.document,
    replies: { 200: replies.job, 202: replies.job },
    async handle({ params, query, body: input, caller, request, reply }) {
      const { wait = 0, priority, externalId, label: labels } = query;
      const version = await given.findPipeline(hub, caller.tenant, params.name, query.version);
      const bytes = request.bodyBytes;
      if (bytes === 0) throw new Problem(400, 'invalid', 'the body is empty; send the document, as a JSON object');
      if (bytes > version.plan.documentBytesMax) measure(input, version.plan.documentBytesMax);
      const particulars = { priority, externalId, labels, trace: given.traceOf(request) };
      const asked = { input, bytes, particulars, idempotencyKey: given.idempotencyKeyOf(request), logged: wait > 0 };
      const { key, repeat } = await hub.submit(version, asked);
      let found = repeat ? await confirmRepeat(hub, version, asked, key) : undefined;
      if (wait > 0 && !found?.job.end) found = await hub.endings.wait(key, wait, hangUpOf(reply));
      const record = present(found ?? (await hub.reader.read(key)));
      reply.status(wait > 0 && record.job.end ? 200 : 202);
      if (repeat) reply.header('idempotent-replayed', 'true');
      const all = query.tasks > 0 ? record.tasks : undefined;
      const shown = all?.slice(0, query.tasks).map((task) => taskView(key, task)) ?? [];
      return Object.assign(jobView(record), { taskCount: all?.length, tasks: shown });
    },
  });
}
