import { markOf } from './journal.js';
import { jobsBy, stepOfJob } from './search-sources.js';
import { oneOf, type Query, type Sql, sql } from './sql.js';

/** Counting the jobs in one place stops here. */
export const censusMax = 100_000;
const signalsMax = 100;

/** Where the open jobs are. It visits no job that has ended. */
export class Census {
  constructor(private readonly database: Sql) {}

  /** Children included. Jobs that have not had room to start are at no step. */
  async atSteps(pipelineIds: readonly number[]): Promise<Map<string, number>> {
    const open = sql`j.status IN ('running', 'paused')`;
    const own = sql`pipeline_id ${oneOf(pipelineIds)}`;
    const inMemory = await this.database.all<{ step: string; jobs: number }>(sql`
      SELECT step, count(*) AS jobs FROM (
        SELECT ${stepOfJob} AS step FROM ${jobsBy(sql`jobs_by_owner`)} WHERE owner IS NOT NULL AND j.step IS NULL AND ${own} AND ${open}
        UNION ALL
        SELECT ${stepOfJob} FROM ${jobsBy(sql`jobs_by_status`)} WHERE ${own} AND child = 1 AND ${open} AND j.step IS NULL
        LIMIT ${censusMax}
      ) AS found WHERE step IS NOT NULL GROUP BY step`);
    const counts = new Map(inMemory.map(({ step, jobs }) => [step, jobs]));
    for (const id of pipelineIds) {
      for (const child of [0, 1]) {
        const parked = sql`${jobsBy(sql`jobs_by_step`)} WHERE pipeline_id = ${id} AND child = ${child}`;
        for await (const step of this.#distinct(sql`step`, parked, '')) {
          const jobs = await this.#count(sql`SELECT 1 FROM ${parked} AND step = ${step} AND ${open}`);
          if (jobs > 0) counts.set(step, Math.min(censusMax, (counts.get(step) ?? 0) + jobs));
        }
      }
    }
    return counts;
  }

  /** The signals that a tenant's jobs await, themselves or in a child. */
  async signals(tenant: string): Promise<{ name: string; jobs: number }[]> {
    const start = markOf(tenant, 'signal').slice(0, -1);
    const found = [];
    for await (const mark of this.#distinct(sql`mark`, sql`marks WHERE mark < ${`${start}-`}`, `${start},`)) {
      const jobs = await this.#count(sql`SELECT DISTINCT created_at, root_id FROM marks WHERE mark = ${mark}`);
      if (found.push({ name: JSON.parse(mark)[2] as string, jobs }) === signalsMax) break;
    }
    return found;
  }

  /** Leaps through an index from one value to the next, where DISTINCT would read every row. */
  async *#distinct(column: Query, rows: Query, after: string): AsyncGenerator<string> {
    for (let last = after; ; ) {
      const [row] = await this.database.all<{ value: string }>(
        sql`SELECT ${column} AS value FROM ${rows} AND ${column} > ${last} ORDER BY ${column} LIMIT 1`,
      );
      if (!row) return;
      last = row.value;
      yield last;
    }
  }

  async #count(select: Query): Promise<number> {
    const [row] = await this.database.all<{ jobs: number }>(
      sql`SELECT count(*) AS jobs FROM (${select} LIMIT ${censusMax}) AS found`,
    );
    return row?.jobs ?? 0;
  }
}
