import type { Cell } from './counts.js';
import type { Filter } from './search.js';
import { either, joined, oneOf, type Query, type Sql, sql, storable } from './sql.js';

/** SQLite joins at most 500 SELECTs. */
export const sourcesPerQuery = 100;
/** Ways that are both longer than this are taken to be alike. */
const lengthMax = 150_000;

/** One walk through one index, whose rows `j` need no sorting unless they are few. */
export interface Source {
  from: Query;
  /** What the index itself answers, and what must then be checked of each row. */
  walk: Query[];
  checks: Query[];
  /** Both. */
  where: Query[];
  createdAt?: Query;
  id?: Query;
  /** The same walk without the jobs' rows. */
  indexOnly?: Query;
}

/** A job in memory writes only its journal, so that is where its step is. */
export const stepOfJob = sql`coalesce(j.step, CASE WHEN j.ended_at IS NULL
  THEN (SELECT step FROM journal WHERE job_id = j.id ORDER BY version DESC LIMIT 1) END)`;

export const jobsBy = (index: Query) => either(sql`jobs AS j INDEXED BY ${index}`, sql`jobs AS j`);
const ofCell = ({ pipelineId, child }: Cell) => sql`j.pipeline_id = ${pipelineId} AND j.child = ${child}`;

/** Of the ways to the jobs that a filter allows, the shortest. */
export async function shortestWay(database: Sql, filter: Filter, cells: Cell[]): Promise<Source[]> {
  const { ids, parent, step, errorCode, marks = [] } = filter;
  const checks = [inCells(cells), ...checksOf(filter), ...spanOf(filter)];
  if (ids) return [source(sql`jobs AS j`, [sql`j.id ${oneOf(ids)}`], checks)];
  if (parent)
    return [
      source(jobsBy(sql`jobs_by_root`), [sql`j.root_id = ${parent.rootId} AND j.parent_id = ${parent.id}`], checks),
    ];

  const ways = marks.map((list) => byMarks(filter, cells, list));
  if (step !== undefined) ways.unshift(byStep(filter, cells, step));
  if (errorCode !== undefined) ways.unshift(byError(filter, cells, errorCode));
  let best = cells.map((cell) => byStatus(filter, cell));
  let bestLength = cells.reduce((sum, { jobs }) => sum + jobs, 0);
  for (const way of ways) {
    const length = await lengthOf(database, way, Math.min(bestLength, lengthMax));
    if (length < bestLength) [best, bestLength] = [way, length];
  }
  return best;
}

async function lengthOf(database: Sql, way: Source[], most: number): Promise<number> {
  let length = 0;
  for (let at = 0; at < way.length && length < most; at += sourcesPerQuery) {
    const walks = way
      .slice(at, at + sourcesPerQuery)
      .map(
        ({ from, walk, indexOnly }) => sql`SELECT 1 FROM ${indexOnly ?? sql`${from} WHERE ${joined(walk, ' AND ')}`}`,
      );
    const [row] = await database.all<{ jobs: number }>(
      sql`SELECT count(*) AS jobs FROM (${joined(walks, ' UNION ALL ')} LIMIT ${most - length}) AS found`,
    );
    length += row?.jobs ?? 0;
  }
  return length;
}

function source(from: Query, walk: Query[], checks: Query[]): Source {
  return { from, walk, checks, where: [...walk, ...checks] };
}

function byStatus(filter: Filter, cell: Cell, ...more: Query[]): Source {
  const { batchId } = filter;
  const walk = [sql`j.status = ${cell.status}`, ...spanOf(filter)];
  // A run's batch has its pipeline's row to itself.
  if (batchId === undefined || cell.version === null) {
    return source(
      jobsBy(sql`jobs_by_status`),
      [ofCell(cell), ...walk],
      [...more, ...checksOf({ ...filter, batchId: undefined })],
    );
  }
  return source(
    jobsBy(sql`jobs_by_batch`),
    [sql`j.served_batch_id = ${batchId}`, ofCell(cell), ...walk],
    [...more, ...checksOf({ ...filter, batchId: undefined })],
  );
}

function byError(filter: Filter, cells: Cell[], code: string): Source[] {
  const checks = checksOf({ ...filter, errorCode: undefined });
  const walk = [sql`j.error_code = ${storable(code, 100)}`, ...spanOf(filter)];
  return cells.map((cell) => source(jobsBy(sql`jobs_by_error`), [ofCell(cell), ...walk], checks));
}

function byStep(filter: Filter, cells: Cell[], step: string): Source[] {
  const elsewhere = checksOf({ ...filter, step: undefined });
  const atStep = (cell: Cell) => [
    ofCell(cell),
    sql`j.step = ${storable(step)} AND j.status = ${cell.status}`,
    ...spanOf(filter),
  ];
  const openChildren = cells.filter(({ child, status }) => child && status === 'running');
  const held = [sql`j.step IS NULL`, inCells(cells), ...checksOf(filter), ...spanOf(filter)];
  return [
    ...cells.map((cell) => source(jobsBy(sql`jobs_by_step`), atStep(cell), elsewhere)),
    ...openChildren.map((cell) => byStatus(filter, cell, sql`j.step IS NULL`)),
    source(jobsBy(sql`jobs_by_owner`), [sql`j.owner IS NOT NULL`], held),
  ];
}

function byMarks(filter: Filter, cells: Cell[], marks: readonly string[]): Source[] {
  const [createdAt, id] = [sql`m.created_at`, sql`m.root_id`];
  // Asked of the mark's own columns, so that a job's row is read only if it passes.
  const others = checksOf({ ...filter, marks: filter.marks?.filter((list) => list !== marks) }, createdAt, id);
  return marks.map((mark, index) => {
    const walk = joined([sql`m.mark = ${mark}`, ...spanOf(filter, createdAt)], ' AND ');
    // Several children may await one signal, and a job may have several of the marks.
    const once = sql`(m.job_id = m.root_id OR NOT EXISTS (SELECT 1 FROM marks WHERE mark = m.mark AND created_at = m.created_at
      AND root_id = m.root_id AND (job_id < m.job_id OR job_id = root_id)))`;
    const checks = [
      once,
      ...(index > 0 ? [sql`NOT ${hasMark(marks.slice(0, index), createdAt, id)}`] : []),
      ...others,
      inCells(cells),
    ];
    const found = source(sql`marks AS m CROSS JOIN jobs AS j`, [walk, sql`j.id = m.root_id`], checks);
    return { ...found, createdAt, id, indexOnly: sql`marks AS m WHERE ${walk}` };
  });
}

function inCells(cells: Cell[]): Query {
  const among = (key: 'pipelineId' | 'status' | 'child') => {
    const values = [...new Set(cells.map((cell) => cell[key]))];
    return values.length === 1 ? sql`= ${values[0]}` : oneOf(values);
  };
  // As one value, which neither planner chooses an index by. Nor does PostgreSQL take it to be rare, and start from it.
  return sql`coalesce(j.pipeline_id ${among('pipelineId')} AND j.status ${among('status')} AND j.child ${among('child')}, false)`;
}

function spanOf({ created, ended }: Filter, createdAt = sql`j.created_at`): Query[] {
  // No job ends before it is created.
  const limits = [created?.to, ended?.to].flatMap((to) => (to === undefined ? [] : [sql`${createdAt} <= ${to}`]));
  return created?.from === undefined ? limits : [sql`${createdAt} >= ${created.from}`, ...limits];
}

function checksOf(filter: Filter, createdAt = sql`j.created_at`, id = sql`j.id`): Query[] {
  const { parent, batchId, step, errorCode, errorText, marks = [], withoutMarks, ended } = filter;
  const checks = marks.map((list) => hasMark(list, createdAt, id));
  if (withoutMarks) checks.push(sql`NOT ${hasMark(withoutMarks, createdAt, id)}`);
  if (parent) checks.push(sql`j.parent_id = ${parent.id}`);
  if (batchId !== undefined) checks.push(sql`j.batch_id = ${batchId}`);
  if (step !== undefined) checks.push(sql`${stepOfJob} = ${storable(step)}`);
  if (errorCode !== undefined) checks.push(sql`j.error_code = ${storable(errorCode, 100)}`);
  if (errorText !== undefined)
    checks.push(sql`${either(sql`instr`, sql`strpos`)}(j.error_message, ${storable(errorText)}) > 0`);
  if (ended?.from !== undefined) checks.push(sql`j.ended_at >= ${ended.from}`);
  if (ended?.to !== undefined) checks.push(sql`j.ended_at <= ${ended.to}`);
  return checks;
}

function hasMark(marks: readonly string[], createdAt: Query, id: Query): Query {
  const which = marks.length === 1 ? sql`= ${marks[0]}` : oneOf(marks);
  return sql`EXISTS (SELECT 1 FROM marks WHERE mark ${which} AND created_at = ${createdAt} AND root_id = ${id})`;
}
