import { oneOf, type Sql, sql } from './sql.js';

export interface StoredTerms<Body> {
  tenant: string;
  service: string;
  pipeline: string;
  pipelineId: number;
  /** It is the pipeline's newest version that says so. */
  current: boolean;
  body: Body;
}

/** The limits that pipelines state for services. */
export class ServiceTerms<Body> {
  constructor(private readonly database: Sql) {}

  /** What a later version has said stays. @param terms By service. */
  put(tenant: string, pipeline: string, pipelineId: number, terms: ReadonlyMap<string, Body>): Promise<void> {
    return this.database.transaction(function* () {
      for (const [service, body] of terms) {
        yield sql`INSERT INTO service_terms VALUES (${tenant}, ${service}, ${pipeline}, ${pipelineId}, ${JSON.stringify(body)})
          ON CONFLICT (tenant, service, pipeline) DO UPDATE SET pipeline_id = excluded.pipeline_id, body = excluded.body
          WHERE service_terms.pipeline_id <= excluded.pipeline_id`;
      }
    });
  }

  /** One tenant's, or everyone's. */
  async list(tenant?: string): Promise<StoredTerms<Body>[]> {
    const found = await this.database.all<Omit<StoredTerms<string>, 'current'> & { newest: number }>(sql`
      SELECT t.tenant, service, pipeline, pipeline_id AS "pipelineId", body,
        (SELECT id FROM pipelines WHERE tenant = t.tenant AND name = t.pipeline AND version IS NOT NULL
          ORDER BY version DESC LIMIT 1) AS newest
      FROM service_terms AS t JOIN pipelines AS p ON p.id = pipeline_id
      ${tenant === undefined ? sql`` : sql`WHERE t.tenant = ${tenant}`} ORDER BY pipeline_id`);
    return found.map(({ newest, ...row }) => ({
      ...row,
      current: newest === row.pipelineId,
      body: JSON.parse(row.body),
    }));
  }
}

export interface StoredShare<Body> {
  service: string;
  node: number;
  /** Its node has not left or been given up. */
  alive: boolean;
  body: Body;
}

/** What nodes claim of services' limits. Only a shared database has it. */
export class ServiceShares<Body> {
  constructor(private readonly database: Sql) {}

  async of(services: string[]): Promise<StoredShare<Body>[]> {
    const found = await this.database.all<StoredShare<string>>(sql`
      SELECT service, node, body, EXISTS (SELECT FROM nodes WHERE id = node) AS alive
      FROM service_shares WHERE service ${oneOf(services)}`);
    return found.map((row) => ({ ...row, body: JSON.parse(row.body) }));
  }

  async put(node: number, shares: { service: string; body: Body; keepUntil: number }[]): Promise<void> {
    await this.database.run(sql`
      INSERT INTO service_shares SELECT service, ${node}, body, keep_until FROM unnest(
        ${shares.map(({ service }) => service)}::text[], ${shares.map(({ body }) => JSON.stringify(body))}::text[],
        ${shares.map(({ keepUntil }) => Math.ceil(keepUntil))}::bigint[]) AS given (service, body, keep_until)
      ON CONFLICT (service, node) DO UPDATE SET body = excluded.body, keep_until = excluded.keep_until`);
  }

  async dropSpent(now: number): Promise<void> {
    await this.database.run(
      sql`DELETE FROM service_shares WHERE keep_until < ${now} AND node NOT IN (SELECT id FROM nodes)`,
    );
  }
}
