import { gathered } from './gather.js';
import { oneOf, type Sql, sql, storable } from './sql.js';

/** A message from outside that could not be read, or matched nothing. */
export interface Stray {
  tenant: string;
  at: number;
  /** Where it came from, such as a topic, partition and offset. */
  source: string;
  reason: string;
  /** The job that it named, if any. */
  job?: string | null | undefined;
  body: Uint8Array;
}

export class Strays {
  constructor(private readonly database: Sql) {}

  /** On disk when it resolves. */
  readonly add = gathered(async (strays: Stray[]) => {
    await this.database.transaction(function* () {
      for (const { tenant, at, source, reason, job, body } of strays) {
        yield sql`INSERT INTO strays (tenant, at, source, reason, job_key, body)
          VALUES (${tenant}, ${at}, ${storable(source)}, ${storable(reason)}, ${job && storable(job)}, ${body})`;
      }
    });
    return new Map<Stray, void>();
  });

  /** Newest first. */
  list(tenants: readonly string[] | undefined, limit: number, before = Number.MAX_SAFE_INTEGER) {
    return this.database.all<Stray & { id: number }>(sql`
      SELECT id, tenant, at, source, reason, job_key AS job, body FROM strays
      WHERE id < ${before} ${tenants ? sql`AND tenant ${oneOf(tenants)}` : sql``} ORDER BY id DESC LIMIT ${limit}`);
  }
}
