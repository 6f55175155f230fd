import * as z from 'zod';
import { Problem } from '../../../hub/problem.js';
import type { Json } from '../../../value/json.js';
import { read, readTaskDef, readWorkflow } from '../definition/validate.js';
import type { Conductor } from '../host.js';
import type { Add } from './app.js';

const listOf = (body: Json | undefined) => read(z.array(z.custom<Json>()).min(1), body);
const unknownTaskDef = (name: string) => new Problem(404, 'unknown', `No such taskType found by name: ${name}`);

export function metadataRoutes(add: Add, { metadata, env }: Conductor): void {
  const workflowOf = (body: Json | undefined) => readWorkflow(body, (name) => Object.hasOwn(env, name));
  const summaryOf = ({ name, version, createTime, updateTime }: Awaited<ReturnType<typeof metadata.workflow>>) => ({
    name,
    version,
    createTime,
    updateTime,
  });

  add('POST /metadata/workflow', 'admin', ({ caller, body, flag }) =>
    metadata.putWorkflow(caller.tenant, workflowOf(body), flag('overwrite')),
  );
  add('PUT /metadata/workflow', 'admin', async ({ caller, body }) => {
    const workflows = listOf(body).map(workflowOf);
    for (const workflow of workflows) await metadata.putWorkflow(caller.tenant, workflow, true);
    return { bulkSuccessfulResults: workflows.map(({ name }) => name), bulkErrorResults: {} };
  });
  add('POST /metadata/workflow/validate', 'read', ({ body }) => void workflowOf(body));
  add('GET /metadata/workflow', 'read', ({ caller }) => metadata.workflows(caller.tenant));
  add('GET /metadata/workflow/latest-versions', 'read', async ({ caller }) => {
    const all = await metadata.workflows(caller.tenant);
    return all.filter(({ name }, index) => all[index + 1]?.name !== name);
  });
  add('GET /metadata/workflow/names', 'read', async ({ caller }) => [
    ...new Set((await metadata.workflows(caller.tenant)).map(({ name }) => name)),
  ]);
  add('GET /metadata/workflow/names-and-versions', 'read', async ({ caller }) => {
    const byName = new Map<string, unknown[]>();
    for (const each of await metadata.workflows(caller.tenant))
      byName.set(each.name, [...(byName.get(each.name) ?? []), summaryOf(each)]);
    return Object.fromEntries(byName);
  });
  add('GET /metadata/workflow/:name', 'read', ({ caller, params: { name = '' }, number }) =>
    metadata.workflow(caller.tenant, name, number('version')),
  );
  add('GET /metadata/workflow/:name/versions', 'read', async ({ caller, params: { name = '' } }) =>
    (await metadata.versionsOf(caller.tenant, name)).map(summaryOf),
  );
  add(
    'DELETE /metadata/workflow/:name/:version',
    'admin',
    async ({ caller, params: { name = '', version }, number }) => {
      if (await metadata.removeWorkflow(caller.tenant, name, number('version') as number)) return;
      throw new Problem(404, 'unknown', `No such workflow definition: ${name} version: ${version}`);
    },
  );

  add('POST /metadata/taskdefs', 'admin', async ({ caller, body }) => {
    for (const def of listOf(body).map(readTaskDef)) await metadata.putTaskDef(caller.tenant, def);
  });
  add('PUT /metadata/taskdefs', 'admin', async ({ caller, body }) => {
    const def = readTaskDef(body);
    if (!(await metadata.taskDef(caller.tenant, def.name))) throw unknownTaskDef(def.name);
    await metadata.putTaskDef(caller.tenant, def);
  });
  add('GET /metadata/taskdefs', 'read', ({ caller }) => metadata.taskDefs(caller.tenant));
  add('GET /metadata/taskdefs/:name', ['read', 'work'], async ({ caller, params: { name = '' } }) => {
    const def = await metadata.taskDef(caller.tenant, name);
    if (!def) throw unknownTaskDef(name);
    return def;
  });
  add('DELETE /metadata/taskdefs/:name', 'admin', async ({ caller, params: { name = '' } }) => {
    if (!(await metadata.removeTaskDef(caller.tenant, name))) throw unknownTaskDef(name);
  });
}
