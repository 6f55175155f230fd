import * as z from 'zod';
import { tellOrThrow } from '../../../hub/control.js';
import { Problem } from '../../../hub/problem.js';
import type { JobRecord } from '../../../hub/reader.js';
import type { Role } from '../../../server/auth.js';
import { fields, payload } from '../definition/model.js';
import { read } from '../definition/validate.js';
import type { Conductor } from '../host.js';
import { Steering } from '../steering.js';
import { type Add, type Call, noContent } from './app.js';
import { idsSchema } from './workflows.js';

const rerunSchema = fields({
  reRunFromTaskId: z.string().optional(),
  taskInput: payload.optional(),
  workflowInput: payload.optional(),
  correlationId: z.string().optional(),
});
export function steeringRoutes(add: Add, conductor: Conductor): void {
  const { hub, runs } = conductor;
  const steering = new Steering(conductor);
  type Operation = (run: JobRecord, call: Call) => Promise<unknown>;
  const terminate: Operation = (run, { text }) => steering.terminate(run, text('reason'));
  const remove: Operation = (run, { flag }) => steering.remove(run, flag('archiveWorkflow', true));
  const operations: [method: string, name: string, role: Role, Operation][] = [
    ['PUT', 'pause', 'submit', ({ job }) => tellOrThrow(hub, job.key, { type: 'pause' })],
    ['PUT', 'resume', 'submit', ({ job }) => tellOrThrow(hub, job.key, { type: 'unpause' })],
    ['POST', 'retry', 'submit', (run, { flag }) => steering.retry(run, flag('resumeSubworkflowTasks'))],
    ['POST', 'restart', 'submit', (run, { flag }) => steering.restart(run, flag('useLatestDefinitions'))],
    ['POST', 'terminate', 'submit', terminate],
    ['DELETE', 'remove', 'admin', remove],
    ['DELETE', 'terminate-remove', 'admin', remove],
  ];
  for (const [method, name, role, operate] of operations) {
    const runOf = (id: string, { caller }: Call) => runs.read(id, caller.tenants, operate === remove);
    add(name === 'terminate' ? 'DELETE /workflow/:id' : `${method} /workflow/:id/${name}`, role, async (call) => {
      await operate(await runOf(call.params.id ?? '', call), call);
      if (name === 'retry' || name === 'restart') noContent(call);
    });
    add(`${method} /workflow/bulk/${name}`, role, async (call) => {
      const errors = new Map<string, string>();
      const ids = read(idsSchema, call.body);
      const attempt = async (id: string) => operate(await runOf(id, call), call);
      const note = (id: string) => (error: unknown) => {
        if (!(error instanceof Problem)) throw error;
        errors.set(id, error.message);
      };
      await Promise.all([...new Set(ids)].map((id) => attempt(id).catch(note(id))));
      return {
        bulkSuccessfulResults: ids.filter((id) => !errors.has(id)),
        bulkErrorResults: Object.fromEntries(errors),
      };
    });
  }
  add('POST /workflow/:id/rerun', 'submit', async ({ params: { id = '' }, body, caller }) => {
    await steering.rerun(await runs.read(id, caller.tenants), read(rerunSchema, body ?? {}));
    return id;
  });
}
