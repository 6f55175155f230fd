import type { JobStatus } from '../core/events.js';
import { type Cell, countJobs } from './counts.js';
import { either, joined, oneOf, type Query, type Sql, sql, storable } from './sql.js';

/** Where the counts cannot give a total, counting stops here. */
export const totalMax = 20_000;
/** SQLite joins at most 500 SELECTs. */
const sourcesPerQuery = 100;

/** All that is given must hold. */
export interface Filter {
  tenants?: readonly string[] | undefined;
  pipelines?: readonly string[] | undefined;
  pipelineIds?: readonly number[] | undefined;
  dialect?: string | undefined;
  version?: number | undefined;
  statuses?: readonly JobStatus[] | undefined;
  /** Fan-out items and called pipelines too. */
  children?: boolean | undefined;
  ids?: readonly number[] | undefined;
  parent?: { id: number; rootId: number } | undefined;
  batchId?: number | undefined;
  /** Where it stands, or where it failed. */
  step?: string | undefined;
  errorCode?: string | undefined;
  /** Part of its error's message. */
  errorText?: string | undefined;
  /** Each list is made by `markOf`, and the job has at least one of it. */
  marks?: readonly (readonly string[])[] | undefined;
  withoutMarks?: readonly string[] | undefined;
  /** Both ends included. */
  created?: Span | undefined;
  ended?: Span | undefined;
}

type Span = { from?: number | undefined; to?: number | undefined };

/** A place in the order of jobs, which is that of their creation. */
export interface Place {
  createdAt: number;
  id: number;
}

export interface Page {
  limit: number;
  oldestFirst?: boolean | undefined;
  after?: Place | undefined;
  /** Costs as much as reading what it skips. */
  offset?: number | undefined;
}

export interface JobRow extends Place {
  key: string;
  pipelineId: number;
  status: JobStatus;
  step: string | null;
  priority: number;
  bytes: number;
  /** These two as JSON. */
  externalId: string | null;
  labels: string | null;
  batchId: number | null;
  position: number | null;
  parent: string | null;
  endedAt: number | null;
  errorCode: string | null;
  errorMessage: string | null;
}

/** One walk through one index, whose rows `j` need no sorting unless they are few. */
interface Source {
  from: Query;
  where: Query[];
  createdAt?: Query;
  id?: Query;
}

/** A job in memory writes only its journal, so that is where its step is. */
export const stepOfJob = sql`coalesce(j.step, CASE WHEN j.ended_at IS NULL
  THEN (SELECT step FROM journal WHERE job_id = j.id ORDER BY version DESC LIMIT 1) END)`;

/** A search, with the cheapest way into the jobs chosen. It reads the very rows that commits write. */
export class Search {
  private constructor(
    private readonly database: Sql,
    private readonly sources: Source[],
    /** Where the counts give it. */
    private readonly knownTotal: number | undefined,
  ) {}

  static async plan(database: Sql, filter: Filter): Promise<Search> {
    const cells = await countJobs(database, joined(cellConditions(filter), ' AND '), filter.batchId);
    const inCells = cells.reduce((sum, { jobs }) => sum + jobs, 0);
    const narrowed = Object.entries(filter).some(([key, value]) => value !== undefined && !countedKeys.includes(key));
    const sources = inCells === 0 ? [] : await sourcesOf(database, filter, cells, inCells);
    return new Search(database, sources, narrowed ? undefined : inCells);
  }

  async total(max = totalMax): Promise<{ total: number; exact: boolean }> {
    if (this.knownTotal !== undefined) return { total: this.knownTotal, exact: true };
    let total = 0;
    for (let at = 0; at < this.sources.length && total <= max; at += sourcesPerQuery) {
      const selects = this.sources
        .slice(at, at + sourcesPerQuery)
        .map(({ from, where }) => sql`SELECT 1 FROM ${from} WHERE ${joined(where, ' AND ')}`);
      const [row] = await this.database.all<{ jobs: number }>(
        sql`SELECT count(*) AS jobs FROM (${joined(selects, ' UNION ALL ')} LIMIT ${max + 1}) AS found`,
      );
      total += row?.jobs ?? 0;
    }
    return { total: Math.min(total, max), exact: total <= max };
  }

  async rows({ limit, oldestFirst, after, offset = 0 }: Page): Promise<JobRow[]> {
    const [direction, beyond, sign] = oldestFirst ? [sql`ASC`, sql`>`, 1] : [sql`DESC`, sql`<`, -1];
    let places: Place[] = [];
    for (let at = 0; at < this.sources.length; at += sourcesPerQuery) {
      const selects = this.sources.slice(at, at + sourcesPerQuery).map((source) => {
        const { from, createdAt = sql`j.created_at`, id = sql`j.id` } = source;
        const where = [...source.where];
        if (after) where.push(sql`(${createdAt}, ${id}) ${beyond} (${after.createdAt}, ${after.id})`);
        return sql`SELECT * FROM (SELECT ${createdAt} AS "createdAt", ${id} AS id FROM ${from} WHERE ${joined(where, ' AND ')}
          ORDER BY ${createdAt} ${direction}, ${id} ${direction} LIMIT ${offset + limit}) AS found`;
      });
      places = places.concat(await this.database.all<Place>(joined(selects, ' UNION ALL ')));
    }
    const inOrder = (one: Place, other: Place) => sign * (one.createdAt - other.createdAt || one.id - other.id);
    const ids = places
      .sort(inOrder)
      .slice(offset, offset + limit)
      .map(({ id }) => id);
    const rows = await this.database.all<JobRow>(sql`
      SELECT id, key, pipeline_id AS "pipelineId", status, ${stepOfJob} AS step, priority, bytes, external_id AS "externalId", labels,
        batch_id AS "batchId", position, (SELECT key FROM jobs WHERE id = j.parent_id) AS parent, created_at AS "createdAt",
        ended_at AS "endedAt", error_code AS "errorCode", error_message AS "errorMessage"
      FROM jobs AS j WHERE id ${oneOf(ids)}`);
    return rows.sort(inOrder);
  }
}

const countedKeys = ['tenants', 'dialect', 'pipelines', 'pipelineIds', 'version', 'statuses', 'children', 'batchId'];

function cellConditions({
  tenants,
  pipelines,
  pipelineIds,
  version,
  statuses,
  children,
  parent,
  ...rest
}: Filter): Query[] {
  const where = [parent ? sql`child = 1` : children ? sql`child >= 0` : sql`child = 0`];
  if (tenants) where.push(sql`tenant ${oneOf(tenants)}`);
  if (pipelines) where.push(sql`name ${oneOf(pipelines.map((name) => storable(name)))}`);
  if (pipelineIds) where.push(sql`pipeline_id ${oneOf(pipelineIds)}`);
  if (rest.dialect !== undefined) where.push(sql`dialect = ${rest.dialect}`);
  if (version !== undefined) where.push(sql`version = ${version}`);
  if (statuses) where.push(sql`status ${oneOf(statuses)}`);
  if (rest.errorCode !== undefined || rest.errorText !== undefined) where.push(sql`status = 'failed'`);
  return where;
}

/** The versions that have such jobs, as far as the counts tell. */
export async function pipelineIdsOf(database: Sql, filter: Pick<Filter, 'dialect' | 'statuses'>): Promise<number[]> {
  const cells = await countJobs(database, joined(cellConditions(filter), ' AND '));
  return [...new Set(cells.map(({ pipelineId }) => pipelineId))];
}

async function sourcesOf(database: Sql, filter: Filter, cells: Cell[], inCells: number): Promise<Source[]> {
  const { ids, parent, step, errorCode, marks = [] } = filter;
  const by = (index: Query) => either(sql`jobs AS j INDEXED BY ${index}`, sql`jobs AS j`);
  const distinct = <Key extends 'pipelineId' | 'status' | 'child'>(key: Key) =>
    oneOf([...new Set(cells.map((cell) => cell[key]))]);
  // The plus keeps either planner from choosing an index by these.
  const anyCell = sql`+j.pipeline_id ${distinct('pipelineId')} AND j.status ${distinct('status')} AND j.child ${distinct('child')}`;
  const ofCell = ({ pipelineId, child }: Cell) => sql`j.pipeline_id = ${pipelineId} AND j.child = ${child}`;
  const rest = rowConditions(filter);
  if (ids) return [{ from: sql`jobs AS j`, where: [sql`j.id ${oneOf(ids)}`, anyCell, ...rest] }];
  if (parent) {
    return [{ from: by(sql`jobs_by_root`), where: [sql`j.root_id = ${parent.rootId}`, anyCell, ...rest] }];
  }

  const sizes = await Promise.all(marks.map((list) => countMarked(database, list)));
  const rarest = marks[sizes.indexOf(Math.min(...sizes))];
  if (rarest && Math.min(...sizes) < inCells) {
    const others = rowConditions({ ...filter, marks: marks.filter((list) => list !== rarest) }, sql`m.created_at`);
    return rarest.map((mark, index) => ({
      from: sql`marks AS m CROSS JOIN jobs AS j`,
      createdAt: sql`m.created_at`,
      id: sql`m.root_id`,
      where: [
        sql`m.mark = ${mark} AND j.id = m.root_id`,
        // Several children may await one signal, and a job may have several of the marks.
        sql`NOT EXISTS (SELECT 1 FROM marks WHERE mark = m.mark AND created_at = m.created_at AND root_id = m.root_id AND job_id < m.job_id)`,
        ...(index > 0 ? [sql`NOT ${hasMark(rarest.slice(0, index))}`] : []),
        anyCell,
        ...others,
      ],
    }));
  }
  const byStatus = (cell: Cell, ...more: Query[]) => ({
    from: by(sql`jobs_by_status`),
    where: [ofCell(cell), sql`j.status = ${cell.status}`, ...more, ...rest],
  });
  if (step !== undefined) {
    const elsewhere = rowConditions({ ...filter, step: undefined });
    const open = cells.filter(({ status }) => status === 'running' || status === 'paused');
    return [
      ...cells.map((cell) => ({
        from: by(sql`jobs_by_step`),
        where: [ofCell(cell), sql`j.step = ${storable(step)} AND j.status = ${cell.status}`, ...elsewhere],
      })),
      ...open.filter(({ child }) => child).map((cell) => byStatus(cell, sql`j.step IS NULL`)),
      { from: by(sql`jobs_by_owner`), where: [sql`j.owner IS NOT NULL AND j.step IS NULL`, anyCell, ...rest] },
    ];
  }
  if (errorCode !== undefined)
    return cells.map((cell) => ({ from: by(sql`jobs_by_error`), where: [ofCell(cell), ...rest] }));
  return cells.map((cell) => byStatus(cell));
}

function rowConditions(filter: Filter, createdAt = sql`j.created_at`): Query[] {
  const { parent, batchId, step, errorCode, errorText, marks = [], withoutMarks } = filter;
  const where = marks.map(hasMark);
  if (withoutMarks) where.push(sql`NOT ${hasMark(withoutMarks)}`);
  if (parent) where.push(sql`j.parent_id = ${parent.id}`);
  if (batchId !== undefined) where.push(sql`j.batch_id = ${batchId}`);
  if (step !== undefined) where.push(sql`${stepOfJob} = ${storable(step)}`);
  if (errorCode !== undefined) where.push(sql`j.error_code = ${storable(errorCode, 100)}`);
  if (errorText !== undefined) {
    where.push(sql`${either(sql`instr`, sql`strpos`)}(j.error_message, ${storable(errorText)}) > 0`);
  }
  for (const [column, span] of [
    [createdAt, filter.created],
    [sql`j.ended_at`, filter.ended],
  ] as const) {
    if (span?.from !== undefined) where.push(sql`${column} >= ${span.from}`);
    if (span?.to !== undefined) where.push(sql`${column} <= ${span.to}`);
  }
  // No job ends before it is created.
  if (filter.ended?.to !== undefined) where.push(sql`${createdAt} <= ${filter.ended.to}`);
  return where;
}

function hasMark(marks: readonly string[]): Query {
  const which = marks.length === 1 ? sql`= ${marks[0]}` : oneOf(marks);
  return sql`EXISTS (SELECT 1 FROM marks WHERE mark ${which} AND created_at = j.created_at AND root_id = j.id)`;
}

async function countMarked(database: Sql, marks: readonly string[]): Promise<number> {
  const [row] = await database.all<{ jobs: number }>(
    sql`SELECT count(*) AS jobs FROM (SELECT 1 FROM marks WHERE mark ${oneOf(marks)} LIMIT ${5 * totalMax}) AS found`,
  );
  return row?.jobs ?? 0;
}
