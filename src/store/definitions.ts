import { hash } from 'node:crypto';
import type { Json } from '../value/json.js';
import { parse } from '../value/parse.js';
import { stringify } from '../value/stringify.js';
import { lock, type Query, rows, type Sql, type Steps, sql } from './sql.js';

/** A pipeline as it was written. */
export interface Written {
  name: string;
  dialect: string;
  source: string;
  /** Whatever else its dialect needs to compile it the same way again, such as the definitions that it calls. */
  context: Json;
}

export interface StoredDefinition extends Written {
  id: number;
  tenant: string;
  /** From 1. A run's definition has none. */
  version: number | null;
  createdAt: number;
}

export type VersionSummary = Omit<StoredDefinition, 'source' | 'context'>;

type Row = Omit<StoredDefinition, 'context'> & { context: string | null };

const summary = sql`id, tenant, name, version, dialect, created_at AS "createdAt"`;

/** Every version of every pipeline. One is never changed, so a job keeps what it started with. */
export class Definitions {
  constructor(private readonly database: Sql) {}

  /**
   * Stores a definition as its pipeline's newest version, unless it is that already.
   * @param reuse Any earlier version that is the same will do, though it is not the newest.
   */
  put(tenant: string, written: Written, now: number, reuse = false): Promise<{ id: number; created: boolean }> {
    const { name, dialect, source } = written;
    const context = stringify(written.context);
    const digest = hash('sha256', stringify([dialect, source, context]), 'base64url');
    const own = sql`tenant = ${tenant} AND name = ${name} AND version IS NOT NULL`;
    return this.database.transaction(function* (): Steps<{ id: number; created: boolean }> {
      yield lock(JSON.stringify(['pipeline', tenant, name]));
      const [last] = yield* rows<{ id: number; version: number; digest: string }>(
        sql`SELECT id, version, digest FROM pipelines WHERE ${own} ORDER BY version DESC LIMIT 1`,
      );
      if (last?.digest === digest) return { id: last.id, created: false };
      const [same] = reuse
        ? yield* rows<{ id: number }>(sql`SELECT id FROM pipelines WHERE ${own} AND digest = ${digest}`)
        : [];
      if (same) return { id: same.id, created: false };
      const [made] = yield* rows<{ id: number }>(sql`
        INSERT INTO pipelines (tenant, name, version, dialect, source, context, digest, created_at)
        VALUES (${tenant}, ${name}, ${(last?.version ?? 0) + 1}, ${dialect}, ${source}, ${context}, ${digest}, ${now})
        RETURNING id`);
      return { id: made?.id as number, created: true };
    });
  }

  async get(id: number): Promise<StoredDefinition | undefined> {
    const [row] = await this.database.all<Row>(sql`SELECT ${summary}, source, context FROM pipelines WHERE id = ${id}`);
    return row && { ...row, context: parse(row.context ?? 'null') };
  }

  /** Of one version, or of the newest. */
  async idOf(tenant: string, name: string, version?: number): Promise<number | undefined> {
    const which = version === undefined ? sql`IS NOT NULL` : sql`= ${version}`;
    const [row] = await this.database.all<{ id: number }>(sql`
      SELECT id FROM pipelines WHERE tenant = ${tenant} AND name = ${name} AND version ${which} ORDER BY version DESC LIMIT 1`);
    return row?.id;
  }

  async tenants(): Promise<string[]> {
    const found = await this.database.all<{ tenant: string }>(sql`SELECT DISTINCT tenant FROM pipelines`);
    return found.map(({ tenant }) => tenant);
  }

  /** Oldest first. */
  list(where: Query): Promise<VersionSummary[]> {
    return this.database.all(sql`SELECT ${summary} FROM pipelines WHERE ${where} ORDER BY id`);
  }
}
