import { RE2JS } from 're2js';
import * as z from 'zod';
import { jobStatuses, type Labels, unfinishedStatuses } from '../../../core/events.js';
import { Problem } from '../../../hub/problem.js';
import { allJobs, type Criteria, searchJobs } from '../../../hub/search.js';
import { messageOf } from '../../../value/fault.js';
import type { Json } from '../../../value/json.js';
import { parse } from '../../../value/parse.js';
import { machineStatus, reviewStatuses } from '../granularity.js';
import { type Manager, mapInWaves, tenants } from '../manager.js';
import { dialect } from '../plan/compile.js';
import { purposeOf, showJob, statusNames, workflowOf } from '../record.js';
import { type Caller, isNear } from './callers.js';

const pageMax = 10_000;
const scanPage = 1000;

const list = z
  .array(z.string().nullable())
  .max(pageMax)
  .nullish()
  .transform((all) => {
    const given = all?.filter((each): each is string => Boolean(each)) ?? [];
    return given.length > 0 ? given : undefined;
  });
const time = z.coerce.number().int().nullish();

const query = z.object({
  ...{ jobIDs: list, userIDs: list, orgIDs: list, workflowCodes: list, statuses: list, currentStatus: list },
  inputFileName: z.string().max(1000).nullish(),
  filterByStartTime: z.object({ startTimeStamp: time, endTimeStamp: time }).nullish(),
  offset: z.int().min(0).nullish(),
  limit: z.int().min(0).max(pageMax).nullish(),
  ...{ taskDetails: z.boolean().nullish(), error: z.boolean().nullish(), history: z.boolean().nullish() },
  isReviewer: z.boolean().nullish(),
});

type Query = z.output<typeof query>;

export async function search(manager: Manager, caller: Caller, body: Json | undefined) {
  const { data: asked, error } = query.safeParse(body);
  if (!asked) throw new Problem(400, 'invalid', z.prettifyError(error));
  const criteria = criteriaOf(asked, caller);
  if (criteria.statuses?.length === 0 || criteria.labels?.some(({ values }) => values.length === 0))
    return { count: 0, jobs: [] };
  // To MongoDB a limit of 0 is none, and clients count on that.
  const page = { offset: asked.offset ?? 0, limit: (asked.limit ?? 20) || pageMax };
  let found: { count: number; keys: string[] };
  if (asked.inputFileName) {
    const all = await matching(manager, criteria, asked.inputFileName);
    found = { count: all.length, keys: all.slice(page.offset, page.offset + page.limit) };
  } else {
    const { jobs, total } = await searchJobs(manager.hub, criteria, { ...page, countsAll: true });
    found = { count: total, keys: jobs.map(({ id }) => id) };
  }
  const jobs = await mapInWaves(found.keys, async (key) => {
    const record = await manager.hub.reader.read(key, tenants);
    if (!record) return [];
    const job = showJob(record, asked.history === true);
    return {
      ...job,
      ...(!asked.taskDetails && { taskDetails: undefined }),
      ...(asked.error === false && { error: undefined }),
    };
  });
  return { count: found.count, jobs: jobs.flat() };
}

/** What is asked for, as far as the caller may see it. */
function criteriaOf(asked: Query, { reach, userID, orgID }: Caller): Criteria {
  const { jobIDs, workflowCodes, statuses, currentStatus, filterByStartTime: span } = asked;
  let users = asked.isReviewer ? undefined : (asked.userIDs ?? [userID]);
  if (reach === 'user') users = (users ?? [userID]).filter((each) => each === userID);
  const orgs = (asked.orgIDs ?? [orgID]).filter((each) => reach === 'all' || each === orgID);
  // Jobs from the early contract have no organisation.
  if (orgs.includes(orgID) && (reach === 'all' || users?.every((each) => each === userID))) orgs.push('');
  const labels = [{ name: 'orgID', values: orgs }];
  const withoutLabels = [{ name: 'active', value: 'false' }];
  if (users) labels.push({ name: 'userID', values: users });
  if (workflowCodes) labels.push({ name: 'workflowCode', values: workflowCodes });
  if (currentStatus?.includes(machineStatus)) {
    const others = reviewStatuses.filter((each) => !currentStatus.includes(each));
    withoutLabels.push(...others.map((value) => ({ name: 'currentStatus', value })));
  } else if (currentStatus) labels.push({ name: 'currentStatus', values: currentStatus });
  return {
    ...{ tenants, dialect, externalIds: jobIDs, labels, withoutLabels },
    statuses: statuses && jobStatuses.filter((each) => statuses.includes(statusNames[each])),
    created: span ? { from: span.startTimeStamp ?? undefined, to: span.endTimeStamp ?? undefined } : undefined,
  };
}

/** The keys of the jobs whose name matches, newest first. */
async function matching({ hub }: Manager, criteria: Criteria, source: string): Promise<string[]> {
  let pattern: RE2JS;
  try {
    pattern = RE2JS.compile(source);
  } catch (error) {
    throw new Problem(
      400,
      'invalid',
      `inputFileName is not a regular expression that can be used: ${messageOf(error)}`,
    );
  }
  const keys: string[] = [];
  for await (const rows of allJobs(hub, criteria, scanPage)) {
    for (const { key, labels } of rows) {
      const { jobName } = parse(labels ?? '{}') as Labels;
      if (jobName !== undefined && pattern.matcher(jobName).find()) keys.push(key);
    }
  }
  return keys.reverse();
}

/** The ASYNC jobs under way in the caller's organisation. */
export async function activeDocs({ hub }: Manager, caller: Caller) {
  const data = [];
  for await (const rows of allJobs(hub, { tenants, dialect, statuses: unfinishedStatuses }, scanPage)) {
    for (const row of rows) {
      const labels = parse(row.labels ?? '{}') as Labels;
      const workflow = workflowOf(await hub.pipelines.get(row.pipelineId));
      if (workflow?.type !== 'ASYNC' || !isNear(caller, labels)) continue;
      const jobID = row.externalId === null ? row.key : parse(row.externalId);
      const task = purposeOf(workflow);
      data.push({ jobID, workflowCode: workflow.code, task, userID: labels.userID, startTime: row.createdAt });
    }
  }
  return { code: '200', count: data.length, data };
}
