import type { Json } from '../value/json.js';
import { parse } from '../value/parse.js';
import { stringify } from '../value/stringify.js';
import { type Query, type Sql, sql } from './sql.js';

export interface Kept<Body> {
  tenant: string;
  name: string;
  body: Body;
}

/** Small named records of one kind, which all nodes share. Names must be `storable`. */
export class Records<Body = Json> {
  constructor(
    private readonly database: Sql,
    private readonly kind: string,
  ) {}

  async put(tenant: string, name: string, body: Body): Promise<void> {
    await this.database.run(sql`${this.#insert(tenant, name, body)} DO UPDATE SET body = excluded.body`);
  }

  /** Gives false, and changes nothing, if the name is taken. */
  async add(tenant: string, name: string, body: Body): Promise<boolean> {
    return (await this.database.run(sql`${this.#insert(tenant, name, body)} DO NOTHING RETURNING name`)).length > 0;
  }

  async get(tenant: string, name: string): Promise<Body | undefined> {
    return (await this.#select(sql`AND tenant = ${tenant} AND name = ${name}`))[0]?.body;
  }

  /** One tenant's, or everyone's. */
  list(tenant?: string): Promise<Kept<Body>[]> {
    return this.#select(tenant === undefined ? sql`` : sql`AND tenant = ${tenant}`);
  }

  /** Gives whether there was one. */
  async remove(tenant: string, name: string): Promise<boolean> {
    const removed = await this.database.run(
      sql`DELETE FROM records WHERE kind = ${this.kind} AND tenant = ${tenant} AND name = ${name} RETURNING name`,
    );
    return removed.length > 0;
  }

  #insert(tenant: string, name: string, body: Body): Query {
    return sql`INSERT INTO records VALUES (${tenant}, ${this.kind}, ${name}, ${stringify(body as Json)})
      ON CONFLICT (kind, tenant, name)`;
  }

  async #select(where: Query): Promise<Kept<Body>[]> {
    const found = await this.database.all<Kept<string>>(
      sql`SELECT tenant, name, body FROM records WHERE kind = ${this.kind} ${where} ORDER BY tenant, name`,
    );
    return found.map((row) => ({ ...row, body: parse(row.body) as Body }));
  }
}
