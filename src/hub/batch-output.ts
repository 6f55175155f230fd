import { setTimeout as sleep } from 'node:timers/promises';
import { isUnfinished } from '../core/events.js';
import { type Job, outputsOf, statusOf } from '../core/job.js';
import type { HeldJob } from '../engine/held-job.js';
import { Batches, type Member, type Reject } from '../store/batches.js';
import type { Json } from '../value/json.js';
import { stringify } from '../value/stringify.js';
import type { Hub } from './hub.js';

const page = { entries: 256, bytes: 16 * 1024 * 1024 };
const pieceLength = 1024 * 1024;
const arrivalPollMs = 100;
const endWaitMs = 60_000;

export interface OutputLine {
  position: number;
  status: string;
  outputs?: Json[] | undefined;
}

/**
 * A batch's results in the order of its input. Where that was cut short, the last line is `interrupted`.
 * @param follow Waits for each job to end, and for the input that is still on its way.
 */
export async function* batchOutput(
  hub: Hub,
  id: number,
  from: number,
  follow: boolean,
  signal: AbortSignal,
): AsyncGenerator<OutputLine[]> {
  const batches = new Batches(hub.database);
  const lookout = new Lookout(id, from);
  if (follow) hub.endings.listeners.add(lookout.see);
  try {
    for (let position = from; ; ) {
      signal.throwIfAborted();
      // First, so that whatever it says has arrived is found below.
      const status = (await batches.get(id))?.status;
      const members = await batches.members(id, position, page.entries);
      const rejects = await batches.rejects(id, position, page.entries);
      const entries = [...members, ...rejects]
        .sort((one, other) => one.position - other.position)
        .slice(0, page.entries);
      const [head] = entries;
      if (follow && head?.position !== position && status === 'receiving') await sleep(arrivalPollMs, 0, { signal });
      else if (status === 'interrupted' && (follow ? head?.position !== position : !head))
        return yield [{ position, status }];
      else if (!head) return;
      else if (follow && isOpen(head)) await hub.endings.wait((head as Member).key, endWaitMs, signal);
      else {
        const ready = leading(entries, follow);
        const lines = await Promise.all(ready.map((entry) => lookout.take(entry) ?? readLine(hub, entry)));
        // One may have been retried since it was listed.
        const reopened = follow ? lines.findIndex((line) => line && isOpen(line)) : -1;
        position = ready[reopened]?.position ?? (ready.at(-1) as Member).position + 1;
        yield lines.slice(0, reopened === -1 ? undefined : reopened).filter((line) => line !== undefined);
      }
    }
  } finally {
    hub.endings.listeners.delete(lookout.see);
  }
}

/** Keeps the lines of jobs that end while their batch is followed, as far as a page holds, to spare reading them back. */
class Lookout {
  readonly #kept = new Map<number, { line: OutputLine; bytes: number }>();
  #bytes = 0;

  constructor(
    private readonly batchId: number,
    private from: number,
  ) {}

  readonly see = ({ job, bytes, placement: { batchId, position = -1 } }: HeldJob): void => {
    if (batchId !== this.batchId || position < this.from) return;
    this.#forget(position);
    if (this.#bytes + bytes > page.bytes) return;
    this.#kept.set(position, { line: lineOf(position, job), bytes });
    this.#bytes += bytes;
  };

  take(entry: Member | Reject): OutputLine | undefined {
    const line = this.#kept.get(entry.position)?.line;
    this.#forget(entry.position);
    this.from = entry.position + 1;
    return 'status' in entry && entry.status === line?.status ? line : undefined;
  }

  #forget(position: number): void {
    this.#bytes -= this.#kept.get(position)?.bytes ?? 0;
    this.#kept.delete(position);
  }
}

/** Lines as JSON Lines, in pieces, as the copies of one split may be more than a text can hold. */
export function* printed(lines: OutputLine[], bare: boolean): Generator<string> {
  let text = '';
  for (const line of lines) {
    const { outputs = [], ...rest } = line;
    const piecewise = bare || outputs.length > 1;
    if (!bare) text += piecewise ? `${stringify(rest).slice(0, -1)},"outputs":[` : `${stringify({ ...line })}\n`;
    for (const [index, output] of piecewise ? outputs.entries() : []) {
      text += stringify(output) + (bare ? '\n' : index < outputs.length - 1 ? ',' : ']}\n');
      if (text.length < pieceLength) continue;
      yield text;
      text = '';
    }
  }
  yield text;
}

function isOpen(entry: Member | Reject | OutputLine): boolean {
  return 'status' in entry && isUnfinished(entry.status);
}

/** Those that follow the first without a gap, as far as they have ended and fit in memory. */
function leading(entries: (Member | Reject)[], onlyEnded: boolean): (Member | Reject)[] {
  let bytes = 0;
  const first = entries[0]?.position ?? 0;
  const end = entries.findIndex((entry, index) => {
    bytes += 'bytes' in entry ? entry.bytes : 0;
    return index > 0 && (bytes > page.bytes || entry.position !== first + index || (onlyEnded && isOpen(entry)));
  });
  return end === -1 ? entries : entries.slice(0, end);
}

async function readLine(hub: Hub, entry: Member | Reject): Promise<OutputLine | undefined> {
  if ('line' in entry) return { ...entry, status: 'rejected' };
  const record = await hub.reader.read(entry.key);
  return record && lineOf(entry.position, record.job);
}

function lineOf(position: number, job: Job) {
  const { error, reason } = job.end ?? {};
  return { position, id: job.key, status: statusOf(job), outputs: job.end && outputsOf(job), error, reason };
}
