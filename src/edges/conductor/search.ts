import type { JobStatus } from '../../core/events.js';
import { Problem } from '../../hub/problem.js';
import type { JobRecord } from '../../hub/reader.js';
import { type Criteria, type JobSummary, searchJobs } from '../../hub/search.js';
import { stringify } from '../../value/stringify.js';
import { asJson } from './definition/model.js';
import type { Conductor } from './host.js';
import { lookup } from './lookup.js';
import { taskSummary, workflowSummary } from './notices/summaries.js';
import { failedRunStatusOf, labels, pipelineNameOf } from './run.js';
import type { Listed } from './view.js';

// What the store can decide it does. The rest is sifted here, from no more than a stated number of runs.

export interface Query {
  query: string;
  freeText: string;
  sort: string;
  start: number;
  size: number;
}

type Clause = { field: string; operator: string; values: string[] };
type Fields = Record<string, string | number | undefined>;

const siftedMax = 20_000;
const readMax = 2000;
const runFields = [
  'workflowId',
  'workflowType',
  'correlationId',
  'status',
  'startTime',
  'endTime',
  'updateTime',
  'parentWorkflowId',
];
const taskFields = [...runFields.slice(0, -1), 'taskId', 'taskType', 'taskDefName'];
const jobStatuses = new Map<string, JobStatus[]>([
  ['RUNNING', ['running']],
  ['PAUSED', ['paused']],
  ['COMPLETED', ['completed', 'dropped']],
  ['FAILED', ['failed']],
  ['TIMED_OUT', ['failed']],
  ['TERMINATED', ['cancelled', 'failed']],
]);

export async function searchRuns({ hub }: Conductor, tenant: string, query: Query) {
  const clauses = clausesOf(query.query, runFields);
  const { criteria, exact } = criteriaOf(tenant, clauses);
  const { start, size, sort, freeText } = query;
  const read = async (jobs: JobSummary[]) =>
    (await Promise.all(jobs.map(({ id }) => hub.reader.read(id)))).flatMap((record) => record ?? []);
  const anyText = freeText === '' || freeText === '*';
  if (exact && anyText && /^(?:startTime(?::(?:ASC|DESC))?)?$/i.test(sort)) {
    const { jobs, total } = await searchJobs(hub, criteria, {
      limit: size,
      offset: start,
      oldestFirst: /ASC$/i.test(sort),
    });
    return { totalHits: total, records: await read(jobs) };
  }
  let jobs = sift(await candidates(hub, criteria, anyText ? siftedMax : readMax), fieldsOfJob, clauses, sort);
  if (!anyText) {
    const found = (await read(jobs)).filter((record) => mentions(summaryOf(record), freeText));
    const ids = new Set(found.map(({ job }) => job.key));
    jobs = jobs.filter(({ id }) => ids.has(id));
  }
  return { totalHits: jobs.length, records: await read(jobs.slice(start, start + size)) };
}

export async function searchTasks({ hub, runs }: Conductor, tenant: string, query: Query) {
  const clauses = clausesOf(query.query, taskFields);
  const ofRuns = clauses.filter(({ field }) => ['workflowId', 'workflowType', 'correlationId'].includes(field));
  const ids = clauses.find((clause) => clause.field === 'taskId' && isLiteral(clause))?.values;
  const listed: Listed[] = [];
  for (const id of ids ?? []) listed.push(...(await runs.task(id, [tenant]).then((one) => [one], nothingIfUnknown)));
  for (const { id } of ids ? [] : await candidates(hub, criteriaOf(tenant, ofRuns).criteria, readMax)) {
    const record = await hub.reader.read(id);
    for (const each of record ? await runs.tasks(record) : []) listed.push(each);
  }
  const fieldsOf = ({ view }: Listed) => ({ ...view, workflowId: view.workflowInstanceId }) as unknown as Fields;
  const found = sift(listed, fieldsOf, clauses, query.sort).filter((each) => mentions(each.view, query.freeText));
  return { totalHits: found.length, tasks: found.slice(query.start, query.start + query.size) };
}

export function summaryOf(record: JobRecord) {
  return withoutNulls(workflowSummary(record, lookup.workflow(record), record.events.at(-1)?.at ?? 0));
}

export function summaryOfTask({ record, past, facts }: Listed) {
  return withoutNulls(taskSummary(record, past, lookup.workflow(record), facts));
}

function withoutNulls(summary: object): object {
  return Object.fromEntries(Object.entries(summary).filter(([, value]) => value !== null));
}

function nothingIfUnknown(error: unknown): [] {
  if (error instanceof Problem && error.status === 404) return [];
  throw error;
}

export async function candidates(hub: Conductor['hub'], criteria: Criteria, most = siftedMax): Promise<JobSummary[]> {
  const { jobs, next } = await searchJobs(hub, criteria, { limit: most });
  if (next === null) return jobs;
  throw new Problem(
    400,
    'limit.search',
    `this would sift more than ${most} workflows; narrow it by workflowType or startTime`,
  );
}

function clausesOf(query: string, known: string[]): Clause[] {
  const parts = query.match(/(?:"[^"]*"|'[^']*'|(?! AND )[\s\S])+| AND /g) ?? [];
  return parts.flatMap((part) => {
    if (part === ' AND ' || part.trim() === '' || part.trim() === '*') return [];
    const [, field = '', operator, rest = ''] = /^\s*(\w+)\s*(=|>|<|\sIN\b)([\s\S]*)$/i.exec(part) ?? [];
    if (!operator) throw new Problem(400, 'invalid', `the query has a clause that is not field =, >, < or IN: ${part}`);
    const many = operator.length > 1;
    const texts = many ? listedIn(rest) : [rest];
    const values = texts.map((text) => text.trim().replace(/^(["'])(.*)\1$/s, '$2'));
    return known.includes(field) ? [{ field, operator: many ? '=' : operator, values }] : [];
  });
}

/** A comma within quotes is part of its value. */
function listedIn(text: string): string[] {
  const inner = text.trim().replace(/^\(|\)$/g, '');
  return inner.match(/\s*(?:"[^"]*"|'[^']*')\s*(?=,|$)|[^,]+/g) ?? [''];
}

function isLiteral({ operator, values }: Clause): boolean {
  return operator === '=' && !values.some((value) => value.includes('*'));
}

/** `exact`: the store's answer needs no sifting. */
function criteriaOf(tenant: string, clauses: Clause[]): { criteria: Criteria; exact: boolean } {
  const criteria: Criteria = { tenants: [tenant] };
  const narrow = (clause: Clause): boolean => {
    const { field, operator, values } = clause;
    const span = field === 'startTime' ? 'created' : field === 'endTime' ? 'ended' : undefined;
    const time = Number(values[0]);
    const side = operator === '>' ? 'from' : 'to';
    if (span && operator !== '=' && Number.isSafeInteger(time) && criteria[span]?.[side] === undefined) {
      criteria[span] = { ...criteria[span], [side]: time + (operator === '>' ? 1 : -1) };
      return true;
    }
    if (!isLiteral(clause)) return false;
    const label = field === 'correlationId' ? labels.correlationId : field === 'parentWorkflowId' && labels.parent;
    if (label) criteria.labels = [...(criteria.labels ?? []), { name: label, values }];
    else if (field === 'workflowId' && !criteria.keys) criteria.keys = values;
    else if (field === 'workflowType' && !criteria.pipelines)
      criteria.pipelines = [...values, ...values.map(pipelineNameOf)];
    else if (field === 'status' && !criteria.statuses) {
      criteria.statuses = [...new Set(values.flatMap((value) => jobStatuses.get(value) ?? []))];
      return (
        !criteria.statuses.includes('failed') ||
        ['FAILED', 'TIMED_OUT', 'TERMINATED'].every((each) => values.includes(each))
      );
    } else return false;
    return true;
  };
  return { criteria, exact: clauses.map(narrow).every(Boolean) };
}

function fieldsOfJob({ id, pipeline, status, error, labels: own, createdAt, endedAt }: JobSummary): Fields {
  const failed = status === 'failed' && error && (own[labels.terminated] ? 'TERMINATED' : failedRunStatusOf(error));
  return {
    workflowId: id,
    workflowType: pipeline.replace(pipelineNameOf(''), ''),
    correlationId: own[labels.correlationId],
    parentWorkflowId: own[labels.parent],
    status: failed || [...jobStatuses].find(([, statuses]) => statuses.includes(status))?.[0],
    startTime: Date.parse(createdAt),
    endTime: endedAt === undefined ? undefined : Date.parse(endedAt),
    updateTime: Date.parse(endedAt ?? createdAt),
  };
}

function sift<Item>(items: Item[], fieldsOf: (item: Item) => Fields, clauses: Clause[], sort: string): Item[] {
  const keys = sort.split('|').map((each) => each.split(':'));
  const inOrder = (one: Fields, other: Fields) => {
    for (const [field = '', direction = ''] of keys) {
      // A task's input and output have no order.
      const [first = '', second = ''] = [one[field], other[field]].map((value) =>
        typeof value === 'object' ? '' : value,
      );
      if (first !== second) return (first < second ? -1 : 1) * (direction.toUpperCase() === 'DESC' ? -1 : 1);
    }
    return 0;
  };
  return items
    .map((item) => ({ item, fields: fieldsOf(item) }))
    .filter(({ fields }) => clauses.every((clause) => holds(clause, fields[clause.field])))
    .sort((one, other) => inOrder(one.fields, other.fields))
    .map(({ item }) => item);
}

function holds({ operator, values }: Clause, value: string | number | undefined): boolean {
  if (value === undefined) return false;
  if (operator === '=') return values.some((pattern) => matches(`${value}`, pattern));
  const bound = typeof value === 'number' ? Number(values[0]) : (values[0] as string);
  return operator === '>' ? value > bound : value < bound;
}

/** `*` stands for any text. */
function matches(text: string, pattern: string): boolean {
  const [first = '', ...rest] = pattern.split('*');
  const last = rest.pop();
  if (last === undefined || !text.startsWith(first)) return text === pattern;
  let at = first.length;
  for (const part of rest) {
    const found = text.indexOf(part, at);
    if (found === -1) return false;
    at = found + part.length;
  }
  return text.length - at >= last.length && text.endsWith(last);
}

function mentions(summary: object, text: string): boolean {
  return text === '' || text === '*' || matches(stringify(asJson(summary)).toLowerCase(), `*${text.toLowerCase()}*`);
}
