import { isDeepStrictEqual } from 'node:util';
import { markOf } from '../store/journal.js';
import type { Hub, JobRequest } from './hub.js';
import type { Version } from './pipelines.js';
import { Problem } from './problem.js';
import type { JobRecord } from './reader.js';

/** Gives the job that stood in for a request, if it came of that same request. Otherwise throws a Problem. */
export async function confirmRepeat(hub: Hub, version: Version, request: JobRequest, key: string): Promise<JobRecord> {
  const { idempotencyKey, input, particulars: { externalId } = {} } = request;
  const { tenant, name } = version.definition;
  const bearer = idempotencyKey && (await hub.roster.named(markOf(tenant, 'idempotency', name, idempotencyKey)));
  if (bearer !== key) throw new Problem(409, 'externalId', `job ${key} has that external id already`, { job: key });
  const record = await hub.reader.read(key);
  if (!record) throw new Problem(503, 'unavailable', 'the first job with that key has just been removed; try again');
  const { created } = record.job;
  if (created.externalId === externalId && isDeepStrictEqual(created.input, input)) return record;
  const what = created.externalId === externalId ? 'document' : 'external id';
  throw new Problem(422, 'idempotencyKey', `that Idempotency-Key came with another ${what} before`, { job: key });
}
