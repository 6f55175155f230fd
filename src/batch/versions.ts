import { readable } from '../formats/input/record.js';
import type { Pipeline } from '../pipeline/load.js';
import type { RunStore } from '../store/runs.js';
import type { Inputs } from './inputs.js';
import { StoredJobs } from './stored-jobs.js';

// Documents with the same key are versions of one record. Side by side, an older one could land last.

const heldBytesMax = 16 * 1024 * 1024;
const heldOverheadBytes = 500;

interface Held {
  position: number;
  bytes: number;
  start(): void;
}

/** Lets the versions of a record through one at a time, in input order, while other documents pass them. */
export class Turnstile {
  readonly #keys = new Map<number, string>();
  /** For each key that is under way, the versions behind it. */
  readonly #lines = new Map<string, Held[]>();
  #heldBytes = 0;

  get full(): boolean {
    return this.#heldBytes >= heldBytesMax;
  }

  /** Gives whether the document may start now. If not, its `start` is called when its turn comes. */
  enter(key: string, held: Held): boolean {
    const line = this.#lines.get(key);
    this.#keys.set(held.position, key);
    if (!line) this.#lines.set(key, []);
    else {
      line.push(held);
      this.#heldBytes += held.bytes + heldOverheadBytes;
    }
    return !line;
  }

  leave(position: number): void {
    const key = this.#keys.get(position);
    if (key === undefined) return;
    this.#keys.delete(position);
    const next = this.#lines.get(key)?.shift();
    if (!next) this.#lines.delete(key);
    else {
      this.#heldBytes -= next.bytes + heldOverheadBytes;
      next.start();
    }
  }
}

/** The failed documents of a batch that a later version has passed. A retry would put the old version over the new. */
export async function findOutdated(
  inputs: Inputs,
  store: RunStore,
  batchId: number,
  keyOf: NonNullable<Pipeline['keyOf']>,
): Promise<Set<number>> {
  const outdated = new Set<number>();
  const failedByKey = new Map<string, number[]>();
  const jobs = new StoredJobs(store, batchId);
  let position = 0;
  for await (const { records } of inputs.read()) {
    for (const record of records) {
      const job = await jobs.at(position++);
      if (jobs.exhausted) return outdated;
      if (!job || (job.status !== 'failed' && failedByKey.size === 0)) continue;
      const document = readable(record);
      const key = document && keyOf(document);
      if (key === undefined) continue;
      if (job.status === 'failed') failedByKey.set(key, [...(failedByKey.get(key) ?? []), job.position]);
      else if (job.status === 'completed') {
        for (const failed of failedByKey.get(key) ?? []) outdated.add(failed);
        failedByKey.delete(key);
      }
    }
  }
  return outdated;
}
