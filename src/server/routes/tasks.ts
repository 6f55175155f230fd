import * as z from 'zod';
import type { Hub } from '../../hub/hub.js';
import { Problem, problemOf } from '../../hub/problem.js';
import type { Report } from '../../hub/queues.js';
import { duration } from '../../steps/fields.js';
import { excerpt } from '../../value/excerpt.js';
import type { Json } from '../../value/json.js';
import { formatBytes } from '../../value/limits.js';
import { stringify } from '../../value/stringify.js';
import type { Caller } from '../access.js';
import { route } from '../route.js';
import type { Server } from '../server.js';

export const reportsMax = 1000;
/** Every heartbeat's progress stays in the job's journal. */
const progressBytesMax = 16 * 1024;

const anyJson = z.unknown() as z.ZodType<Json>;

const fields = {
  complete: { output: anyJson.optional().describe("The step's result; by default null") },
  fail: {
    message: z.string().default('the worker gave no reason'),
    retry: z.boolean().default(true).describe('With false the step fails at once, whatever attempts it has left'),
    after: duration.optional().describe('The least time before the next attempt'),
    code: z
      .string()
      .regex(/^[\w.-]{1,60}$/)
      .optional()
      .describe('The error gets the code worker.<code>'),
  },
  heartbeat: { progress: anyJson.optional().describe('Shown with the task') },
  release: { after: duration.default(0).describe('How long until it can be claimed again') },
};

const summaries: Record<keyof typeof fields, string> = {
  complete: "Give a task's result",
  fail: 'Report that a task failed',
  heartbeat: "Renew a task's lease; 409 means that the work is no longer wanted",
  release: 'Put a task back on its queue, at no cost of an attempt',
};

const named = <Type extends keyof typeof fields>(type: Type) =>
  z.strictObject({ id: z.string(), type: z.literal(type) }).extend(fields[type]);
const report = z.discriminatedUnion('type', [named('complete'), named('fail'), named('heartbeat'), named('release')]);
type Said = z.output<typeof report>;

export const reports = z.array(report).max(reportsMax);

const receipt = z.object({ id: z.string(), repeat: z.boolean().describe('The task had ended by such a report') });

export const receipts = z
  .array(
    z.object({
      id: z.string(),
      status: z.int().describe('What the call for this report alone would have answered'),
      repeat: z.boolean().optional(),
      code: z.string().optional(),
      detail: z.string().optional(),
    }),
  )
  .describe('In the order of the reports');

export function taskRoutes(server: Server): void {
  const { hub } = server;
  for (const type of Object.keys(fields) as Said['type'][]) {
    route(server, {
      method: 'POST',
      url: `/v1/tasks/:id/${type}`,
      summary: summaries[type],
      role: 'work',
      params: z.object({ id: z.string() }),
      body: z.strictObject(fields[type]),
      replies: { 200: receipt },
      handle: ({ params: { id }, body, caller }) => take(hub, { ...body, id, type } as Said, caller),
    });
  }
  route(server, {
    method: 'POST',
    url: '/v1/tasks/reports',
    summary: 'Report on many tasks at once',
    role: 'work',
    body: z.strictObject({ reports }),
    replies: { 200: z.object({ results: receipts }) },
    handle: async ({ body, caller }) => ({ results: await takeAll(hub, body.reports, caller) }),
  });
}

/** One report's refusal does not hold up the others. */
export function takeAll(hub: Hub, all: Said[], caller: Caller): Promise<z.output<typeof receipts>> {
  return Promise.all(
    all.map((said) =>
      take(hub, said, caller).then(
        ({ id, repeat }) => ({ id, status: 200, repeat }),
        (error) => {
          if (!(error instanceof Problem)) throw error;
          return { id: said.id, status: error.status, code: error.code, detail: error.message };
        },
      ),
    ),
  );
}

export function checkedProgress(progress: Json | undefined): Json | undefined {
  if (progress === undefined || stringify(progress).length <= progressBytesMax) return progress;
  throw new Problem(413, 'limit.progressSize', `progress is past the limit of ${formatBytes(progressBytesMax)}`);
}

async function take(hub: Hub, said: Said, { tenants }: Caller): Promise<z.output<typeof receipt>> {
  const { refusal } = await hub.queues.report(said.id, reportOf(said), tenants);
  if (!refusal || refusal.code === 'repeat') return { id: said.id, repeat: refusal !== undefined };
  throw problemOf(refusal.code === 'unknown' ? { ...refusal, message: 'there is no such task' } : refusal);
}

function reportOf(said: Said): Report {
  switch (said.type) {
    case 'complete':
      return { type: 'result', verdict: { type: 'output', result: said.output ?? null } };
    case 'fail': {
      const error = { code: said.code ? `worker.${said.code}` : 'worker', message: excerpt(said.message) };
      return {
        type: 'result',
        verdict: said.retry ? { type: 'retry', error, afterMs: said.after } : { type: 'fail', error },
      };
    }
    case 'heartbeat':
      return { type: 'progress', progress: checkedProgress(said.progress) };
    case 'release':
      return { type: 'release', afterMs: said.after };
  }
}
