import { hash } from 'node:crypto';
import { defaultTenant } from './journal.js';
import { Records } from './records.js';
import { type Query, type Sql, sql } from './sql.js';

const kindOf = (batchId: number) => `pin:${batchId}`;

/** A name may hold a credential, so only its digest is stored. */
const keyOf = (name: string) => hash('sha256', name);

/** Bytes that stay the same for all of a run's batch, however often it is resumed. */
export class Pins {
  readonly #records: Records<string>;

  constructor(database: Sql, batchId: number) {
    this.#records = new Records(database, kindOf(batchId));
  }

  async get(name: string): Promise<Buffer | undefined> {
    const kept = await this.#records.get(defaultTenant, keyOf(name));
    return kept === undefined ? undefined : Buffer.from(kept, 'base64');
  }

  /** Gives what is pinned, which is whatever came first. */
  async add(name: string, bytes: Buffer): Promise<Buffer> {
    const added = await this.#records.add(defaultTenant, keyOf(name), bytes.toString('base64'));
    return added ? bytes : ((await this.get(name)) as Buffer);
  }
}

export function dropPins(batchId: number): Query {
  return sql`DELETE FROM records WHERE kind = ${kindOf(batchId)}`;
}
