import type { Engine } from '../engine/engine.js';
import type { InputRecord } from '../formats/read.js';
import type { JobSummary, Store } from '../store/store.js';
import { Fault } from '../value/fault.js';
import type { JsonObject } from '../value/json.js';
import type { Choice } from './choose.js';
import type { Inputs } from './inputs.js';
import type { Ledger } from './ledger.js';

const pageSize = 1000;

export interface Feeding {
  inputs: Inputs;
  store: Store;
  choice: Choice;
  engine: Engine;
  ledger: Ledger;
  limit: number;
}

/**
 * Walks the input beside the batch's stored jobs, as fast as the engine has room: a finished document is passed over,
 * an unfinished or failed one is taken up, and any other is submitted. Gives whether `limit` left some unread.
 */
export async function feed({ inputs, store, choice, engine, ledger, limit }: Feeding): Promise<boolean> {
  /** The next stored job last. Nothing, once there are no more. */
  let stored: JobSummary[] | undefined = choice.resumed ? [] : undefined;
  for await (const { records, fraction } of inputs.read()) {
    ledger.total = Math.min(limit, Math.round((ledger.frontier + records.length) / fraction));
    for (const record of records) {
      const position = ledger.frontier;
      if (position >= limit) return true;
      if (stored?.length === 0) {
        const page = await store.jobsFrom(choice.batch.id, position, pageSize);
        stored = page.length > 0 ? page.reverse() : undefined;
      }
      const job = stored?.at(-1)?.position === position ? stored.pop() : undefined;
      const finished = job?.status === 'completed' || job?.status === 'dropped' ? job.status : undefined;
      while (!finished && !engine.hasRoom && !ledger.halted) await ledger.roomBell.wait();
      if (ledger.halted) return false;

      const document = job ? undefined : readable(record);
      if (job ? !finished : document) ledger.opened(position);
      ledger.frontier++;
      if (finished) {
        ledger.counts[finished]++;
        ledger.earlier++;
      } else if (job) await engine.resume(job.id);
      else if (document) engine.submit(document, position, record.bytes);
      // It gets no job, so that a later run with other limits reads it anew.
      else ledger.counts.failed++;
    }
    ledger.resultBell.ring();
  }
  return false;
}

function readable(record: InputRecord): JsonObject | undefined {
  try {
    return record.document();
  } catch (error) {
    if (error instanceof Fault) return undefined;
    throw error;
  }
}
