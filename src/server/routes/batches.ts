import { pipeline } from 'node:stream/promises';
import * as z from 'zod';
import { unpacked } from '../../formats/input/bytes.js';
import { type InputFormat, splitRecords } from '../../formats/read.js';
import { batchOutput, printed } from '../../hub/batch-output.js';
import { batchViews } from '../../hub/batches.js';
import { takeBatch } from '../../hub/intake.js';
import { Problem } from '../../hub/problem.js';
import { Batches } from '../../store/batches.js';
import { storable } from '../../store/sql.js';
import type { Caller } from '../access.js';
import { withBody } from '../body.js';
import * as given from '../parameters.js';
import * as replies from '../replies.js';
import { hangUpOf, openStream, route } from '../route.js';
import type { Server } from '../server.js';

const linesType = 'application/x-ndjson';
const formats: Record<string, InputFormat> = { 'text/csv': 'csv', 'text/tab-separated-values': 'tsv' };
const rejectsShownMax = 100;
const id = given.wholeNumber(1, Number.MAX_SAFE_INTEGER);
const params = z.object({ id });

export function batchRoutes(server: Server): void {
  const { hub, config } = server;
  const batches = new Batches(hub.database);
  const readers = new Set<{ destroy(): void }>();
  server.beforeStart.push(() => hub.database.shared || batches.interrupt());
  server.onStop.push(() => {
    for (const reader of readers) reader.destroy();
  });
  const find = async (id: number, { tenants }: Caller) => {
    const batch = await batches.get(id, tenants);
    if (!batch) throw new Problem(404, 'unknown', 'there is no such batch');
    return batch;
  };
  const show = async (id: number, caller: Caller) => {
    const [view] = await batchViews(hub, [await find(id, caller)]);
    const rejects = await batches.rejects(id, 0, rejectsShownMax);
    return { ...view, rejectedLines: rejects.map(({ position, line, error }) => ({ position, line, error })) };
  };

  route(server, {
    method: 'POST',
    url: '/v1/pipelines/:name/batches',
    summary: 'Submit many documents as a batch',
    role: 'submit',
    params: z.object({ name: z.string() }),
    query: z.strictObject({
      version: given.versionNumber.optional(),
      priority: given.priority.optional(),
      label: given.labels.optional(),
    }),
    headers: ['Idempotency-Key', 'traceparent', 'tracestate'],
    streams: [linesType, 'application/json', ...Object.keys(formats)],
    replies: { 202: replies.batch },
    async handle({ params, query, caller, request, reply }) {
      const version = await given.findPipeline(hub, caller.tenant, params.name, query.version);
      const [type = '', ...rest] = (request.headers['content-type'] ?? '').toLowerCase().split(';');
      if (type.startsWith('multipart/'))
        throw new Problem(415, 'invalid', 'send the file itself as the body, not a form');
      const options = {
        documentBytes: Math.min(config.limits.bodySize, version.plan.documentBytesMax),
        format: formats[type.trim()] ?? 'jsonl',
        encoding: /charset="?([\w-]+)/.exec(rest.join(';'))?.[1] ?? 'utf-8',
      };
      const particulars = { priority: query.priority, labels: query.label, trace: given.traceOf(request) };
      const idempotencyKey = given.idempotencyKeyOf(request);
      const { id, repeat } = await withBody(request, (chunks) =>
        takeBatch(hub, version, {
          groups: splitRecords(unpacked(chunks), 'the body', options),
          particulars,
          idempotencyKey,
        }),
      );
      if (repeat) reply.header('idempotent-replayed', 'true');
      reply.status(202);
      return show(id, caller);
    },
  });
  route(server, {
    method: 'GET',
    url: '/v1/batches',
    summary: 'List batches, newest first',
    role: 'read',
    query: z.strictObject({
      pipeline: z.string().optional(),
      limit: given.wholeNumber(1, 1000).default(50),
      after: id.optional(),
    }),
    replies: { 200: z.object({ batches: z.array(replies.batch), next: z.string().nullable() }) },
    async handle({ query: { pipeline, limit, after = Number.MAX_SAFE_INTEGER }, caller }) {
      const found = await batches.list(caller.tenants, pipeline && storable(pipeline), after, limit + 1);
      const next = found.length > limit ? String(found[limit - 1]?.id) : null;
      return { batches: await batchViews(hub, found.slice(0, limit)), next };
    },
  });
  route(server, {
    method: 'GET',
    url: '/v1/batches/:id',
    summary: "Show a batch's progress",
    role: 'read',
    params,
    replies: { 200: replies.batch },
    handle: ({ params, caller }) => show(params.id, caller),
  });
  route(server, {
    method: 'GET',
    url: '/v1/batches/:id/output',
    summary: "Stream a batch's results in the order of its input, as they finish",
    role: 'read',
    params,
    query: z.strictObject({
      from: given.wholeNumber(0, Number.MAX_SAFE_INTEGER).default(0).describe('The first position'),
      follow: z.stringbool().default(true).describe('False gives unfinished jobs as they are'),
      bare: z.stringbool().default(false).describe('Only the outputs, as `run` writes them'),
    }),
    replies: { 200: linesType },
    async handle({ params: { id }, query: { from, follow, bare }, caller, reply }) {
      await find(id, caller);
      const hangUp = hangUpOf(reply);
      async function* texts() {
        for await (const lines of batchOutput(hub, id, from, follow, hangUp)) {
          if (bare && lines[0]?.status === 'interrupted') throw new Problem(409, 'conflict', 'the input was cut short');
          yield* printed(lines, bare);
        }
      }
      const response = openStream(reply, linesType);
      readers.add(response);
      // A failure cuts the connection, so that a part is never taken for the whole.
      await pipeline(texts, response).catch((err) =>
        server.log.debug({ err, batch: id }, "a batch's output was cut short"),
      );
      readers.delete(response);
    },
  });
}
