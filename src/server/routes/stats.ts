import * as z from 'zod';
import { Recorder } from '../../engine/recorder.js';
import { differencesOf, waitsOf } from '../../hub/explain.js';
import { Problem } from '../../hub/problem.js';
import { failureGroups } from '../../hub/search.js';
import { activityStats, pipelineStats, stepStats, type Window, windows } from '../../hub/stats.js';
import { Census } from '../../store/census.js';
import { jobStatus } from '../replies.js';
import { route } from '../route.js';
import type { Server } from '../server.js';
import { present, taskOf } from './jobs.js';
import { criteriaOf, filterFields, queryOf } from './search.js';

const count = z.int();
const upTo = count.describe('Counting stops at 100,000');
const span = { from: z.iso.datetime(), to: z.iso.datetime() };
const ends = z.object({
  ...{ completed: count, dropped: count, failed: count, cancelled: count },
  medianMs: z.number().optional().describe('From submission to the end, of completed jobs; within 10%'),
  p95Ms: z.number().optional(),
});
const waits = z.array(
  z.object({ step: z.string().optional(), reason: z.string().describe('Completes "waiting for"'), count }),
);

const replies = {
  pipelines: z.object({
    pipelines: z.array(
      z.object({
        name: z.string(),
        tenant: z.string(),
        version: z.int().optional().describe("The newest; a run's pipeline has none"),
        jobs: z.record(jobStatus, count),
        backlog: upTo,
      }),
    ),
  }),
  activity: z.object({ ...span, everyMs: count, total: ends, points: z.array(ends.extend({ at: span.from })) }),
  steps: z.object({
    ...span,
    steps: z.array(
      z.object({
        step: z.string(),
        jobs: upTo,
        ...{ completed: count, skipped: count, failed: count, retries: count, reused: count },
        meanMs: z.number().optional().describe('Of the calls that completed it'),
      }),
    ),
    waits: waits.describe("Of the jobs in this node's memory"),
  }),
  failures: z.object({
    groups: z.array(
      z.object({
        ...{ pipeline: z.string(), step: z.string().optional(), code: z.string(), jobs: count },
        message: z.string().describe('Of one of them'),
        ofRun: z.boolean().describe('Only running the command again retries them'),
      }),
    ),
    exact: z.boolean().describe('False where only 20,000 of the jobs were grouped'),
  }),
  signals: z.object({ signals: z.array(z.object({ name: z.string(), jobs: upTo })) }),
  waits: z.object({ waits }),
  changes: z.object({
    changes: z.array(z.object({ path: z.string(), before: z.unknown().optional(), after: z.unknown().optional() })),
    complete: z.boolean().describe('False where there are more than 1,000'),
  }),
};

export type StatsReplies = { [Name in keyof typeof replies]: z.output<(typeof replies)[Name]> };

const windowFields = {
  version: filterFields.version,
  window: z.enum(Object.keys(windows) as Window['window'][]).default('1h'),
  orLatest: z.stringbool().optional().describe('If nothing happened in the window, end it at the last thing that did'),
};
const reading = { method: 'GET', role: 'read' } as const;

export function statsRoutes(server: Server): void {
  const { hub, log } = server;
  server.onStart.push(() => {
    const onError = (err: unknown) => log.warn({ err }, 'the statistics could not be written');
    const recorder = new Recorder(hub.database, () => hub.engine?.lines ?? [], onError);
    // The first meets the lines while the engine still has them. Neither waits on a database that is away.
    server.onStop.push(() => void recorder.flush());
    server.afterStop.push(() => Promise.race([recorder.close(), new Promise((go) => setTimeout(go, 1000).unref())]));
  });
  route(server, {
    ...reading,
    url: '/v1/stats/pipelines',
    summary: "Count each pipeline's jobs by status, and those that wait for room",
    replies: { 200: replies.pipelines },
    handle: async ({ caller: { tenants } }) => ({ pipelines: await pipelineStats(hub, { tenants }) }),
  });
  route(server, {
    ...reading,
    url: '/v1/stats/activity',
    summary: 'Show how many jobs ended over time, and how long they took',
    query: queryOf({ pipeline: z.string().optional(), ...windowFields }),
    replies: { 200: replies.activity },
    handle: ({ query, caller: { tenants } }) => activityStats(hub, { ...query, tenants }, query),
  });
  route(server, {
    ...reading,
    url: '/v1/stats/steps',
    summary: "Show the jobs at each of a pipeline's steps, and what the steps did lately",
    query: queryOf({ pipeline: z.string(), ...windowFields }),
    replies: { 200: replies.steps },
    handle: ({ query, caller }) => stepStats(hub, { ...query, tenants: [caller.tenant] }, query),
  });
  route(server, {
    ...reading,
    url: '/v1/stats/failures',
    summary: 'Group the failed jobs that a search finds by step and cause',
    query: queryOf(filterFields),
    replies: { 200: replies.failures },
    handle: ({ query, caller }) => failureGroups(hub, criteriaOf(query, caller)),
  });
  route(server, {
    ...reading,
    url: '/v1/stats/signals',
    summary: "List the signals that the tenant's jobs await",
    replies: { 200: replies.signals },
    handle: async ({ caller }) => ({ signals: await new Census(hub.database).signals(caller.tenant) }),
  });
  route(server, {
    ...reading,
    url: '/v1/jobs/:id/waits',
    summary: 'Say what a job and its children wait for now',
    params: z.object({ id: z.string() }),
    replies: { 200: replies.waits },
    async handle({ params, caller }) {
      const waits = await waitsOf(hub, params.id, caller.tenants);
      if (!waits) throw new Problem(404, 'unknown', 'there is no such job');
      return { waits };
    },
  });
  route(server, {
    ...reading,
    url: '/v1/jobs/:id/tasks/:task/changes',
    summary: 'Show the difference that a task made to the document',
    params: z.object({ id: z.string(), task: z.string() }),
    replies: { 200: replies.changes },
    handle: async ({ params, caller }) =>
      differencesOf(taskOf(present(await hub.reader.read(params.id, caller.tenants)), params.task)),
  });
}
