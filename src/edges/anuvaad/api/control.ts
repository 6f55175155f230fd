import { problemOf } from '../../../hub/problem.js';
import { Fault } from '../../../value/fault.js';
import type { Json } from '../../../value/json.js';
import { getPath } from '../../../value/path.js';
import { stringify } from '../../../value/stringify.js';
import { marked, markNames, reviewOf } from '../granularity.js';
import { type Manager, mapInWaves, tenants } from '../manager.js';
import { type Caller, isNear } from './callers.js';

export type Answer = [status: number, body: object];

function idsIn(body: Json | undefined): Json[] {
  const ids = getPath(body, ['jobIDs']);
  return Array.isArray(ids) ? ids : [];
}

export async function interrupt(manager: Manager, caller: Caller, body: Json | undefined): Promise<Answer> {
  const response = await mapInWaves(idsIn(body), async (jobID) => {
    const { job } = (await manager.find(jobID)) ?? {};
    // These texts are the only result that a client has to go by, so they are upstream's.
    if (!job || !isNear(caller, job.labels))
      return { jobID, message: 'There is no job with this id, cant be interrupted.' };
    const ended = 'The job is either completed/failed/interrupted, cant be interrupted.';
    return { jobID, message: (await manager.interrupt(job.key)) ? 'Interrupted successfully.' : ended };
  });
  return [response.length > 0 ? 200 : 400, { response }];
}

export async function markInactive(manager: Manager, caller: Caller, body: Json | undefined): Promise<Answer> {
  const ids = [...new Set(idsIn(body))];
  const keys = await mapInWaves(ids, async (jobID) => {
    const { job } = (await manager.find(jobID)) ?? {};
    return job?.labels?.userID === caller.userID ? job.key : undefined;
  });
  if (ids.length === 0 || keys.includes(undefined)) {
    const message = ids.length === 0 ? 'the request needs jobIDs' : "not all of these jobs are this user's";
    return [400, { status: 'FAILED', message, succeeded: [], failed: ids }];
  }
  await mapInWaves(keys as string[], async (key) => {
    const { refusal } = await manager.hub.tell(key, { type: 'label', labels: { active: 'false' } }, tenants);
    if (refusal) throw problemOf(refusal);
  });
  return [200, { status: 'SUCCESS', message: 'the jobs are inactive', succeeded: ids, failed: [] }];
}

export async function setGranularity(manager: Manager, caller: Caller, body: Json | undefined): Promise<Answer> {
  const [names, jobID] = [getPath(body, ['granularity']), getPath(body, ['jobID'])];
  if (!Array.isArray(names) || names.length === 0 || !names.every((name) => markNames.includes(name as string)))
    throw new Fault('GRANULARITY_NOT_FOUND', `granularity must list some of ${markNames.join(', ')}`);
  if (jobID === undefined) throw new Fault('JOBID_NOT_FOUND', 'the request needs jobID');
  const answer = (status: string, message: string): Answer => [200, { status, message }];
  for (let refusedAt: string | null | undefined; ; ) {
    const { job } = (await manager.find(jobID)) ?? {};
    if (!job || !isNear(caller, job.labels)) return answer('FAILED', 'there is no job with this id');
    const granularity = job.labels?.granularity ?? null;
    // Only another caller's change is worth a new try.
    if (granularity === refusedAt) return answer('FAILED', 'the job takes no more labels');
    const before = reviewOf(job);
    let after: typeof before;
    try {
      after = marked(before, names as string[], Date.now());
    } catch (error) {
      if (!(error instanceof Fault)) throw error;
      return answer('FAILED', error.message);
    }
    if (after === before) return answer('SUCCESS', 'Granularity already exists');
    const labels = { granularity: stringify(after), currentStatus: after.currentStatus ?? null };
    const { refusal } = await manager.hub.tell(job.key, { type: 'label', labels, expected: { granularity } }, tenants);
    if (!refusal) return answer('SUCCESS', 'Granularity set successfully');
    refusedAt = granularity;
  }
}
