import type { Engine } from '../engine/engine.js';
import type { Line } from '../engine/line.js';
import { readable } from '../formats/input/record.js';
import type { InputRecord } from '../formats/read.js';
import type { Pipeline } from '../pipeline/load.js';
import type { Blobs } from '../store/blobs.js';
import type { JobSummary, RunStore } from '../store/runs.js';
import type { Choice } from './choose.js';
import type { Inputs } from './inputs.js';
import type { Ledger } from './ledger.js';
import { StoredJobs } from './stored-jobs.js';
import { findOutdated, type Turnstile } from './versions.js';

export interface Feeding {
  pipeline: Pipeline;
  inputs: Inputs;
  store: RunStore;
  blobs: Blobs;
  choice: Choice;
  engine: Engine;
  line: Line;
  ledger: Ledger;
  turnstile: Turnstile;
  limit: number;
  onNotice(message: string): void;
  onError(error: unknown): void;
}

/**
 * Walks the input beside the batch's stored jobs, as fast as the engine has room: a finished document is passed over,
 * an unfinished or failed one is taken up, and any other is submitted. Gives whether `limit` left some unread.
 */
export async function feed(feeding: Feeding): Promise<boolean> {
  const { inputs, store, choice, engine, line, ledger, turnstile, limit } = feeding;
  const stored = choice.resumed ? new StoredJobs(store, choice.batch.id) : undefined;
  const outdated = await outdatedIn(feeding);
  for await (const { records, fraction } of inputs.read(feeding.blobs)) {
    ledger.total = Math.min(limit, Math.round((ledger.frontier + records.length) / fraction));
    for (const record of records) {
      const position = ledger.frontier;
      if (position >= limit) return true;
      const job = stored && !stored.exhausted ? await stored.at(position) : undefined;
      if (job?.status === 'completed' || job?.status === 'dropped') ledger.passOver(job.status, true);
      else if (outdated?.has(position)) ledger.passOver('failed', true);
      else {
        while ((!engine.hasRoom(line) || turnstile.full) && !ledger.halted) await ledger.roomBell.wait();
        // A stored job's size is known only once it is loaded.
        const loading = ledger.halted ? undefined : admit(feeding, record, job);
        if (loading) await loading;
      }
      if (ledger.halted) return false;
    }
    ledger.resultBell.ring();
  }
  return false;
}

function admit(feeding: Feeding, record: InputRecord, job: JobSummary | undefined): Promise<void> | undefined {
  const { pipeline, choice, engine, line, ledger, turnstile, onError } = feeding;
  const { bytes } = record;
  const document = job && !pipeline.keyOf ? undefined : readable(record);
  if (!job && !document) {
    // It gets no job, so that a later run with other limits reads it anew.
    ledger.passOver('failed', false);
    return undefined;
  }
  const position = ledger.open();
  const start = () =>
    job
      ? engine.resume(job.id).catch(onError)
      : void engine.start(line, { input: document ?? {}, bytes, batchId: choice.batch.id, position });
  const key = document && pipeline.keyOf?.(document);
  return key === undefined || turnstile.enter(key, { position, bytes, start }) ? start() : undefined;
}

async function outdatedIn({ pipeline, inputs, store, choice, onNotice }: Feeding): Promise<Set<number> | undefined> {
  if (!choice.resumed || !pipeline.keyOf) return undefined;
  const outdated = await findOutdated(inputs, store, choice.batch.id, pipeline.keyOf);
  if (outdated.size > 0) {
    onNotice(`Not retrying ${outdated.size} of the failed documents, as a later one with the same id has completed.`);
  }
  return outdated;
}
