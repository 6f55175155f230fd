import type { JobStatus } from '../core/events.js';
import { type Query, type Sql, sql } from './sql.js';

/** The jobs of one pipeline version that have one status. */
export interface Cell {
  pipelineId: number;
  tenant: string;
  pipeline: string;
  version: number | null;
  child: 0 | 1;
  status: JobStatus;
  jobs: number;
}

/** Costs the same however many jobs there are. @param where On the columns of `counts` and `pipelines`. */
export function countJobs(database: Sql, where: Query, batchId = 0): Promise<Cell[]> {
  return database.all(sql`
    SELECT pipeline_id AS "pipelineId", tenant, name AS pipeline, version, child, status, CAST(sum(jobs) AS BIGINT) AS jobs
    FROM counts JOIN pipelines ON id = pipeline_id WHERE batch_id = ${batchId} AND ${where}
    GROUP BY pipeline_id, tenant, name, version, child, status HAVING sum(jobs) > 0`);
}
