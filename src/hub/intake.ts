import { isDeepStrictEqual } from 'node:util';
import type { Particulars } from '../core/events.js';
import { InputError, type InputRecord } from '../formats/read.js';
import { Batches, type Reject, type StoredBatch } from '../store/batches.js';
import { markOf } from '../store/journal.js';
import { Fault } from '../value/fault.js';
import type { JsonObject } from '../value/json.js';
import type { Hub } from './hub.js';
import type { Version } from './pipelines.js';
import { Problem } from './problem.js';
import { confirmRepeat } from './repeats.js';

/** This much is stored together, and no more is read meanwhile. */
const share = { records: 1000, bytes: 8 * 1024 * 1024 };
const originalLengthMax = 64 * 1024;

export interface BatchRequest {
  groups: AsyncIterable<InputRecord[]>;
  particulars: Particulars;
  /** The same input under the same key gives the same batch, and adds only what that lacks. */
  idempotencyKey: string | undefined;
}

/** Makes a job of each record, and resolves when all are on disk. A Problem names the batch, whose jobs go on. */
export async function takeBatch(
  hub: Hub,
  newest: Version,
  request: BatchRequest,
): Promise<{ id: number; repeat: boolean }> {
  const batches = new Batches(hub.database);
  const { idempotencyKey: key } = request;
  const name = key && markOf(newest.tenant, 'idempotency', newest.definition.name, key);
  const { id, repeat } = await batches.open(newest.id, name, Date.now());
  try {
    const batch = (await batches.get(id)) as StoredBatch;
    await new Intake(hub, batches, batch, await hub.pipelines.get(batch.pipelineId), request, repeat).take();
  } catch (error) {
    await batches.interrupt(id);
    if (error instanceof InputError) throw new Problem(400, 'input', error.message, { batch: id });
    if (error instanceof Problem) throw new Problem(error.status, error.code, error.message, { batch: id });
    throw error;
  }
  return { id, repeat };
}

class Intake {
  #position = 0;

  constructor(
    private readonly hub: Hub,
    private readonly batches: Batches,
    private readonly batch: StoredBatch,
    private readonly version: Version,
    private readonly request: BatchRequest,
    private readonly resent: boolean,
  ) {}

  async take(): Promise<void> {
    const gathered: InputRecord[] = [];
    let bytes = 0;
    for await (const records of this.request.groups) {
      for (const record of records) {
        gathered.push(record);
        bytes += record.bytes;
        if (gathered.length < share.records && bytes < share.bytes) continue;
        await this.#store(gathered.splice(0));
        bytes = 0;
      }
    }
    await this.#store(gathered);
    if (this.resent && (await this.#storedFrom(this.#position, 1)).size > 0) throw differs('it is shorter');
    await this.batches.close(this.batch.id, this.#position);
  }

  async #store(records: InputRecord[]): Promise<void> {
    const first = this.#position;
    this.#position += records.length;
    if (this.#position > (this.batch.size ?? this.#position)) throw differs('it is longer');
    const read = records.map((record, index) => readRecord(record, first + index));
    const stored = this.resent ? await this.#storedFrom(first, records.length) : undefined;
    // All of a share is compared before any of it is added.
    if (stored) await Promise.all(read.map((each) => this.#compare(each, stored.get(each.position))));
    const fresh = read.filter(({ position }) => !stored?.has(position));
    const rejects = fresh.filter((each) => 'error' in each);
    if (rejects.length > 0) await this.batches.reject(this.batch.id, rejects);
    const outcomes = await Promise.allSettled(fresh.flatMap((each) => ('input' in each ? this.#submit(each) : [])));
    for (const outcome of outcomes) if (outcome.status === 'rejected') throw outcome.reason;
  }

  /** By position: a job's key, or a reject. */
  async #storedFrom(position: number, count: number): Promise<Map<number, string | Reject>> {
    const stored = new Map<number, string | Reject>();
    for (const { position: at, key } of await this.batches.members(this.batch.id, position, count)) stored.set(at, key);
    for (const reject of await this.batches.rejects(this.batch.id, position, count))
      stored.set(reject.position, reject);
    return stored;
  }

  async #compare(now: Read, before: string | Reject | undefined): Promise<void> {
    if (before === undefined) return;
    const earlier = typeof before === 'string' ? (await this.hub.reader.read(before))?.job.created.input : undefined;
    if (!isDeepStrictEqual(earlier, 'input' in now ? now.input : undefined)) throw differs(`line ${now.line} differs`);
  }

  async #submit({ input, bytes, position }: Extract<Read, { input: object }>): Promise<void> {
    const { hub, version, request } = this;
    const batchId = this.batch.id;
    // For a resend that overtakes the first. No header can hold a line break, so no caller's key is the same.
    const idempotencyKey = request.idempotencyKey && `${batchId}\n${position}`;
    const asked = { input, bytes, batchId, position, particulars: request.particulars, idempotencyKey };
    const { key, repeat } = await hub.submit(version, asked);
    if (repeat) await confirmRepeat(hub, version, asked, key);
  }
}

type Read = Reject | { position: number; line: number; input: JsonObject; bytes: number };

function readRecord(record: InputRecord, position: number): Read {
  const { line, bytes } = record;
  try {
    return { position, line, bytes, input: record.document() };
  } catch (error) {
    if (!(error instanceof Fault)) throw error;
    const original: JsonObject = record.original();
    for (const [form, text] of Object.entries(original)) {
      if (typeof text !== 'string' || text.length <= originalLengthMax) continue;
      Object.assign(original, { [form]: text.slice(0, originalLengthMax), truncated: true });
    }
    return { position, line, error: { code: error.code, message: error.message }, original };
  }
}

function differs(how: string): Problem {
  return new Problem(422, 'idempotencyKey', `that Idempotency-Key came with another input before: ${how}`);
}
