import * as z from 'zod';
import { unfinishedStatuses } from '../../../core/events.js';
import type { Criteria } from '../../../hub/search.js';
import { objectOf } from '../definition/model.js';
import { read } from '../definition/validate.js';
import type { Conductor } from '../host.js';

import { readStart } from '../plan/children.js';
import { unitOf } from '../plan/unit.js';
import { labels, pipelineNameOf } from '../run.js';
import { candidates, type Query, searchRuns, searchTasks, summaryOf, summaryOfTask } from '../search.js';
import type { Add, Call } from './app.js';
import { blockedReply, strategyOf } from './blocking.js';

const readSettlesMs = 200;
export const idsSchema = z.array(z.string()).min(1).max(1000);

export function startRoutes(add: Add, conductor: Conductor): void {
  const start = ({ caller }: Call, request: unknown) =>
    conductor.starter.start(caller.tenant, { ...readStart(request), trusted: caller.roles.includes('admin') });

  add('POST /workflow', 'submit', (call) => start(call, call.body));
  add('POST /workflow/:name', 'submit', (call) => {
    const { params, body: input, number, text } = call;
    const more = { version: number('version'), priority: number('priority'), correlationId: text('correlationId') };
    return start(call, { name: params.name, input, ...more });
  });
  for (const path of [':name', ':name/:version']) {
    add(`POST /workflow/execute/${path}`, 'submit', async (call) => {
      const waitMs = (call.number('waitForSeconds') || 10) * 1000;
      strategyOf(call);
      const id = await start(call, { ...objectOf(call.body), name: call.params.name, version: call.number('version') });
      return blockedReply(conductor, call, id, waitMs);
    });
  }
}

export function readRoutes(add: Add, conductor: Conductor): void {
  const { hub, runs } = conductor;
  const runOf = ({ params: { id = '' }, caller }: Call) => runs.settled(id, caller.tenants, readSettlesMs);
  const named = ({ caller, params: { id: name = '' } }: Call, more: Criteria) =>
    candidates(hub, { tenants: [caller.tenant], pipelines: [pipelineNameOf(name), name], ...more });
  const queryOf = ({ text, number }: Call): Query => ({
    ...{ query: text('query') ?? '', freeText: text('freeText') ?? '', sort: text('sort') ?? '' },
    ...{ start: number('start') ?? 0, size: number('size', 5000) ?? 100 },
  });

  async function correlated(call: Call, id: string) {
    const statuses = call.flag('includeClosed') ? undefined : (['running'] as const);
    const jobs = await named(call, { statuses, labels: [{ name: labels.correlationId, values: [id] }] });
    const kept = jobs.filter((job) => !job.labels[labels.archived]);
    return Promise.all(kept.map(async (job) => runs.view(await runs.read(job.id), call.flag('includeTasks'))));
  }

  add('GET /workflow/:id', 'read', async (call) => runs.view(await runOf(call), call.flag('includeTasks', true)));
  add('GET /workflow/:id/status', 'read', async (call) => {
    const { workflowId, correlationId, status, output, variables } = runs.state(await runOf(call));
    const parts = {
      ...(call.flag('includeOutput') && { output: output() }),
      ...(call.flag('includeVariables') && { variables: variables() }),
    };
    return { workflowId, correlationId, status, ...parts };
  });
  add('GET /workflow/:id/tasks', 'read', async (call) => {
    const [statuses, start] = [call.list('status'), call.number('start') ?? 0];
    const all = (await runs.tasks(await runOf(call))).map(({ view }) => view);
    const tasks = all.filter(({ status }) => statuses.length === 0 || statuses.includes(status));
    return { totalHits: tasks.length, results: tasks.slice(start, start + (call.number('count') ?? 15)) };
  });
  add('GET /workflow/running/:id', 'read', async (call) => {
    const [from, to] = ['startTime', 'endTime'].map((name) => call.number(name, Number.MAX_SAFE_INTEGER));
    const jobs = await named(call, { statuses: unfinishedStatuses, ...(from && to && { created: { from, to } }) });
    const ids: string[] = [];
    for (const { id, pipeline, version } of jobs) {
      const own = await hub.pipelines.find(call.caller.tenant, pipeline, version);
      if (((own && unitOf(own)?.workflow.version) ?? version) === (call.number('version') ?? 1)) ids.push(id);
    }
    return ids;
  });
  add('GET /workflow/:id/correlated/:correlationId', 'read', (call) =>
    correlated(call, call.params.correlationId ?? ''),
  );
  add('POST /workflow/:id/correlated', 'read', async (call) => {
    const found: [string, unknown][] = [];
    for (const id of read(idsSchema, call.body)) found.push([id, await correlated(call, id)]);
    return Object.fromEntries(found);
  });
  for (const path of ['search', 'search-v2']) {
    const whole = path !== 'search';
    add(`GET /workflow/${path}`, 'read', async (call) => {
      const { totalHits, records } = await searchRuns(conductor, call.caller.tenant, queryOf(call));
      return {
        totalHits,
        results: await Promise.all(records.map((each) => (whole ? runs.view(each, false) : summaryOf(each)))),
      };
    });
    add(`GET /tasks/${path}`, 'read', async (call) => {
      const { totalHits, tasks } = await searchTasks(conductor, call.caller.tenant, queryOf(call));
      return { totalHits, results: tasks.map((each) => (whole ? each.view : summaryOfTask(each))) };
    });
  }
}
