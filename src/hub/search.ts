import type { Labels } from '../core/events.js';
import { markOf } from '../store/journal.js';
import { type Filter, type JobRow, type Page, type Place, Search, totalMax } from '../store/search.js';
import { oneOf, sql } from '../store/sql.js';
import { parse } from '../value/parse.js';
import type { Hub } from './hub.js';
import { Problem } from './problem.js';
import { timeOf } from './views.js';

/** What jobs are searched by. All that is given must hold; within a list, any one. */
export interface Criteria extends Omit<Filter, 'ids' | 'parent' | 'marks' | 'withoutMarks'> {
  keys?: readonly string[] | undefined;
  externalIds?: readonly string[] | undefined;
  /** A job's key. */
  parent?: string | undefined;
  labels?: readonly { name: string; values: readonly string[] }[] | undefined;
  withoutLabels?: readonly { name: string; value: string }[] | undefined;
  /** A signal that the job, or one of its children, awaits now. */
  signal?: string | undefined;
}

export interface Paging extends Omit<Page, 'after'> {
  /** The `next` of the page before. */
  after?: string | undefined;
  /** Count every match, however many. It may cost as much as reading their index entries. */
  countsAll?: boolean | undefined;
}

export type JobSummary = Awaited<ReturnType<typeof summariesOf>>[number];

export async function searchJobs(hub: Hub, criteria: Criteria, paging: Paging) {
  const search = await planSearch(hub, criteria);
  const { limit } = paging;
  const rows = await search.rows({ ...paging, limit: limit + 1, after: placeOf(paging.after) });
  const last = rows.length > limit ? rows[limit - 1] : undefined;
  const { total, exact } = await search.total(paging.countsAll ? Number.MAX_SAFE_INTEGER - 1 : undefined);
  const next = last ? `${last.createdAt.toString(36)}-${last.id.toString(36)}` : null;
  return {
    jobs: await summariesOf(hub, rows.slice(0, limit)),
    total: exact ? total : Math.max(total, rows.length),
    totalIsExact: exact,
    next,
  };
}

/** Every job that matches and was there at the start, oldest first. Acting on them does not disturb it. */
export async function* allJobs(hub: Hub, criteria: Criteria, pageSize: number): AsyncGenerator<JobRow[]> {
  const to = Math.min(criteria.created?.to ?? Number.POSITIVE_INFINITY, Date.now());
  const search = await planSearch(hub, { ...criteria, created: { ...criteria.created, to } });
  for (let after: Place | undefined; ; ) {
    const rows = await search.rows({ limit: pageSize, oldestFirst: true, after });
    if (rows.length === 0) return;
    after = rows.at(-1);
    yield rows;
  }
}

/** The failed jobs among those that match, by pipeline, step and code, the largest group first. */
export async function failureGroups(hub: Hub, criteria: Criteria) {
  const statuses = (criteria.statuses ?? ['failed']).filter((status) => status === 'failed');
  const rows = await (await planSearch(hub, { ...criteria, statuses })).causes();
  const versions = await hub.pipelines.definitions.list(sql`id ${oneOf(rows.map(({ pipelineId }) => pipelineId))}`);
  const groups = new Map<string, { jobs: number }>();
  let total = 0;
  for (const { pipelineId, step, code, message, jobs } of rows) {
    const { name: pipeline, version } = versions.find(({ id }) => id === pipelineId) ?? {};
    const group = { pipeline, step: step ?? undefined, code, ofRun: version === null };
    const key = JSON.stringify(group);
    groups.set(key, Object.assign(group, { message, jobs: jobs + (groups.get(key)?.jobs ?? 0) }));
    total += jobs;
  }
  return { groups: [...groups.values()].sort((one, other) => other.jobs - one.jobs), exact: total <= totalMax };
}

async function planSearch(hub: Hub, criteria: Criteria): Promise<Search> {
  const { keys, externalIds, parent, labels = [], withoutLabels, signal, ...plain } = criteria;
  const byTenant = labels.length > 0 || withoutLabels || signal !== undefined || externalIds;
  const tenants = criteria.tenants ?? (byTenant ? await hub.pipelines.definitions.tenants() : []);
  const marksOf = (kind: 'label' | 'signal', ...parts: string[]) =>
    tenants.map((tenant) => markOf(tenant, kind, ...parts));
  const marks = labels.map(({ name, values }) =>
    [...new Set(values)].flatMap((value) => marksOf('label', name, value)),
  );
  if (signal !== undefined) marks.push(marksOf('signal', signal));

  const locate = async (key: string | undefined) => {
    const found = await hub.roster.find(key ?? '');
    return found ? [found] : [];
  };
  const named =
    externalIds &&
    (await Promise.all(tenants.flatMap((tenant) => externalIds.map((id) => hub.keyOfExternalId(tenant, id)))));
  const wanted = keys && named ? keys.filter((key) => named.includes(key)) : (keys ?? named);
  let ids = wanted && (await Promise.all(wanted.map(locate))).flat().map(({ id }) => id);
  const [above] = await locate(parent);
  if (parent !== undefined && !above) ids = [];
  return Search.plan(hub.database, {
    ...plain,
    ids,
    parent: above,
    marks: marks.length > 0 ? marks : undefined,
    withoutMarks: withoutLabels?.flatMap(({ name, value }) => marksOf('label', name, value)),
  });
}

function placeOf(cursor: string | undefined): Place | undefined {
  if (cursor === undefined) return undefined;
  const [createdAt, id] = cursor.split('-').map((part) => Number.parseInt(part, 36));
  if (/^\w+-\w+$/.test(cursor) && Number.isSafeInteger(createdAt) && Number.isSafeInteger(id))
    return { createdAt, id } as Place;
  throw new Problem(400, 'invalid', '"after" must be the "next" of an earlier page');
}

async function summariesOf(hub: Hub, rows: JobRow[]) {
  const ids = [...new Set(rows.map(({ pipelineId }) => pipelineId))];
  const versions = new Map(
    (await hub.pipelines.definitions.list(sql`id ${oneOf(ids)}`)).map((each) => [each.id, each]),
  );
  return rows.map((row) => {
    const { name = '', version, tenant = '' } = versions.get(row.pipelineId) ?? {};
    const step = row.step ?? undefined;
    return {
      id: row.key,
      pipeline: name,
      version: version ?? undefined,
      tenant,
      status: row.status,
      step,
      priority: row.priority,
      externalId: row.externalId === null ? undefined : (parse(row.externalId) as string),
      labels: parse(row.labels ?? '{}') as Labels,
      batch: row.batchId ?? undefined,
      position: row.position ?? undefined,
      parent: row.parent ?? undefined,
      createdAt: timeOf(row.createdAt) as string,
      endedAt: timeOf(row.endedAt),
      error: row.errorCode === null ? null : { step, code: row.errorCode, message: row.errorMessage ?? '' },
    };
  });
}
