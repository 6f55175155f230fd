import * as z from 'zod';
import { outlineOf } from '../../hub/outline.js';
import type { Version } from '../../hub/pipelines.js';
import { timeOf } from '../../hub/views.js';
import type { VersionSummary } from '../../store/definitions.js';
import { sql } from '../../store/sql.js';
import { readText } from '../body.js';
import { compileWritten, registerSource } from '../dialect.js';
import { findPipeline, versionNumber } from '../parameters.js';
import * as replies from '../replies.js';
import { route } from '../route.js';
import type { Server } from '../server.js';
import { present } from './jobs.js';

function summaryOf({ name, version, dialect, createdAt }: VersionSummary) {
  return { name, version: version ?? undefined, dialect, createdAt: timeOf(createdAt) };
}

function pipelineView({ definition, pipeline, broken, plan: { steps, onFailure } }: Version) {
  // Only compiling tells which of its words are secrets.
  const source = pipeline?.definition.source;
  return {
    ...summaryOf(definition),
    source,
    broken,
    steps: outlineOf(steps),
    onFailure: onFailure && outlineOf(onFailure),
  };
}

export function pipelineRoutes(server: Server): void {
  const { hub, config } = server;
  const { definitions, dialects } = hub.pipelines;
  dialects.set('millrace', (written, tenant) => compileWritten(server, written, tenant));
  const params = z.object({ name: z.string() });
  route(server, {
    method: 'PUT',
    url: '/v1/pipelines/:name',
    summary: 'Register a definition; a changed one is a new version',
    role: 'admin',
    params,
    streams: ['application/yaml', 'application/json'],
    replies: { 200: replies.pipelineSummary.extend({ created: z.boolean().describe('False if it had not changed') }) },
    async handle({ params: { name }, caller, request }) {
      const source = await readText(request, config.limits.definitionSize, 'definitionSize');
      const { version, created } = await registerSource(server, caller.tenant, name, source);
      return { ...summaryOf(version.definition), created };
    },
  });
  route(server, {
    method: 'GET',
    url: '/v1/pipelines',
    summary: "List the tenant's pipelines, each at its newest version",
    role: 'read',
    replies: { 200: z.object({ pipelines: z.array(replies.pipelineSummary) }) },
    async handle({ caller }) {
      const all = await definitions.list(sql`tenant = ${caller.tenant} AND version IS NOT NULL`);
      const newest = [...new Map(all.map((each) => [each.name, each])).values()];
      return { pipelines: newest.sort((first, second) => first.name.localeCompare(second.name)).map(summaryOf) };
    },
  });
  route(server, {
    method: 'GET',
    url: '/v1/pipelines/:name',
    summary: "Show a pipeline's source and the outline of its steps",
    role: 'read',
    params,
    query: z.strictObject({ version: versionNumber.optional() }),
    replies: { 200: replies.pipeline },
    handle: async ({ params, query, caller }) =>
      pipelineView(await findPipeline(hub, caller.tenant, params.name, query.version)),
  });
  route(server, {
    method: 'GET',
    url: '/v1/pipelines/:name/versions',
    summary: "List a pipeline's versions, newest first",
    role: 'read',
    params,
    replies: { 200: z.object({ versions: z.array(replies.pipelineSummary) }) },
    async handle({ params: { name }, caller: { tenant } }) {
      await findPipeline(hub, tenant, name);
      const all = await definitions.list(sql`tenant = ${tenant} AND name = ${name} AND version IS NOT NULL`);
      return { versions: all.reverse().map(summaryOf) };
    },
  });
  route(server, {
    method: 'GET',
    url: '/v1/jobs/:id/pipeline',
    summary: "Show the version of the pipeline that a job has, a run's included",
    role: 'read',
    params: z.object({ id: z.string() }),
    replies: { 200: replies.pipeline },
    handle: async ({ params, caller }) =>
      pipelineView(present(await hub.reader.read(params.id, caller.tenants)).version),
  });
}
