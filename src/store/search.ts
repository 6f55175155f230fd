import type { JobStatus } from '../core/events.js';
import { countJobs } from './counts.js';
import { type Source, shortestWay, sourcesPerQuery, stepOfJob } from './search-sources.js';
import { joined, oneOf, type Query, type Sql, sql, storable } from './sql.js';

/** Where the counts cannot give a total, counting stops once it has looked at this many jobs. */
export const totalMax = 20_000;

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

export type CauseRow = { pipelineId: number; step: string | null; code: string; message: string; jobs: number };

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
    const sources = inCells === 0 ? [] : await shortestWay(database, filter, cells);
    return new Search(database, sources, narrowed ? undefined : inCells);
  }

  async total(max = totalMax): Promise<{ total: number; exact: boolean }> {
    if (this.knownTotal !== undefined) return { total: this.knownTotal, exact: true };
    let [total, seen] = [0, 0];
    for (let at = 0; at < this.sources.length && seen <= max; at += sourcesPerQuery) {
      const selects = this.sources.slice(at, at + sourcesPerQuery).map(({ from, walk, checks }) => {
        const passes = joined([sql`1 = 1`, ...checks], ' AND ');
        return sql`SELECT CASE WHEN ${passes} THEN 1 END AS passes FROM ${from} WHERE ${joined(walk, ' AND ')}`;
      });
      const [row] = await this.database.all<{
        jobs: number;
        seen: number;
      }>(sql`SELECT count(passes) AS jobs, count(*) AS seen
        FROM (${joined(selects, ' UNION ALL ')} LIMIT ${max + 1 - seen}) AS found`);
      total += row?.jobs ?? 0;
      seen += row?.seen ?? 0;
    }
    return { total: Math.min(total, max), exact: seen <= max };
  }

  /** How the jobs divide by step and error, up to one past `totalMax` of them. A group may come in several parts. */
  async causes(): Promise<CauseRow[]> {
    const found: CauseRow[] = [];
    let left = totalMax + 1;
    for (let at = 0; at < this.sources.length && left > 0; at += sourcesPerQuery) {
      const selects = this.sources.slice(at, at + sourcesPerQuery).map(
        ({ from, where }) => sql`SELECT j.pipeline_id, ${stepOfJob} AS step, j.error_code, j.error_message
          FROM ${from} WHERE ${joined(where, ' AND ')}`,
      );
      const rows = await this.database.all<CauseRow>(sql`
        SELECT pipeline_id AS "pipelineId", step, error_code AS code, min(error_message) AS message, count(*) AS jobs
        FROM (${joined(selects, ' UNION ALL ')} LIMIT ${left}) AS found GROUP BY pipeline_id, step, error_code`);
      for (const row of rows) {
        found.push(row);
        left -= row.jobs;
      }
    }
    return found;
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
