import { hash } from 'node:crypto';
import { jobStatuses } from '../core/events.js';
import { defaultTenant } from './journal.js';
import { Records } from './records.js';
import { oneOf, type Query, type Sql, sql } from './sql.js';

const kindOf = (batchId: number) => `pin:${batchId}`;
const servedKind = 'pin';
/** On a server, the jobs of one version that are submitted within one such period share their pins. */
const periodMs = 30 * 60_000;
const periodsKeptMax = 16;

/** Bytes that stay the same for some jobs, whichever process or node takes them up. */
export class Pins {
  constructor(
    private readonly records: Records<string>,
    private readonly prefix = '',
  ) {}

  async get(name: string): Promise<Buffer | undefined> {
    const kept = await this.records.get(defaultTenant, this.#keyOf(name));
    return kept === undefined ? undefined : Buffer.from(kept, 'base64');
  }

  /** Gives what is pinned, which is whatever came first. */
  async add(name: string, bytes: Buffer): Promise<Buffer> {
    const added = await this.records.add(defaultTenant, this.#keyOf(name), bytes.toString('base64'));
    return added ? bytes : ((await this.get(name)) as Buffer);
  }

  /** A name may hold a credential, so only its digest is stored. */
  #keyOf(name: string): string {
    return this.prefix + hash('sha256', name);
  }
}

/** The pins of a job that was submitted at a time. */
export type PinsAt = (submittedAt: number) => Pins;

/** A run's are for all of its batch, however often that is resumed. */
export function pinsOfBatch(database: Sql, batchId: number): PinsAt {
  const pins = new Pins(new Records(database, kindOf(batchId)));
  return () => pins;
}

export function dropPins(batchId: number): Query {
  return sql`DELETE FROM records WHERE kind = ${kindOf(batchId)}`;
}

export function pinsOfVersion(database: Sql, pipelineId: number): PinsAt {
  const byStart = new Map<number, Pins>();
  return (submittedAt) => {
    const start = submittedAt - (submittedAt % periodMs);
    const pins = byStart.get(start) ?? new Pins(new Records(database, servedKind), `${pipelineId} ${start} `);
    if (!byStart.has(start) && byStart.size === periodsKeptMax) byStart.clear();
    byStart.set(start, pins);
    return pins;
  };
}

/** Of the periods that ended before a time and have no job left. */
export async function dropUnusedPins(database: Sql, before: number): Promise<void> {
  const pinned = await database.all<{ name: string }>(sql`SELECT name FROM records WHERE kind = ${servedKind}`);
  for (const prefix of new Set(pinned.map(({ name }) => name.replace(/\w+$/, '')))) {
    const [pipelineId = 0, start = 0] = prefix.split(' ').map(Number);
    if (start + periodMs > before) continue;
    await database.run(sql`DELETE FROM records WHERE kind = ${servedKind} AND name LIKE ${`${prefix}%`}
      AND NOT EXISTS (SELECT 1 FROM jobs WHERE pipeline_id = ${pipelineId} AND child = 0 AND status ${oneOf(jobStatuses)}
        AND created_at >= ${start} AND created_at < ${start + periodMs})`);
  }
}
