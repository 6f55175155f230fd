import { setTimeout as sleep } from 'node:timers/promises';
import { outputsOf, statusOf } from '../core/job.js';
import { Batches, type Member, type Reject, type StoredBatch } from '../store/batches.js';
import type { Json } from '../value/json.js';
import { stringify } from '../value/stringify.js';
import type { Hub } from './hub.js';
import { timeOf } from './views.js';

const page = { entries: 256, bytes: 16 * 1024 * 1024 };
const pieceLength = 1024 * 1024;
const arrivalPollMs = 100;
const endWaitMs = 60_000;

export async function batchViews(hub: Hub, stored: StoredBatch[]) {
  const counts = await new Batches(hub.database).counts(stored.map(({ id }) => id));
  return stored.map(({ id, pipeline, version, status, size, createdAt }) => {
    const all = { running: 0, paused: 0, completed: 0, dropped: 0, failed: 0, cancelled: 0, rejected: 0 };
    for (const row of counts) if (row.id === id) all[row.status] = row.count;
    const { rejected, ...jobs } = all;
    const arrived = status !== 'receiving' && status !== 'interrupted';
    return {
      ...{ id, pipeline, version: version ?? undefined },
      status: arrived ? (jobs.running + jobs.paused > 0 ? 'running' : 'ended') : status,
      ...{ createdAt: timeOf(createdAt), size: size ?? undefined, jobs, rejected },
    };
  });
}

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
  for (let position = from; ; ) {
    signal.throwIfAborted();
    // First, so that whatever it says has arrived is found below.
    const status = (await batches.get(id))?.status;
    const members = await batches.members(id, position, page.entries);
    const rejects = await batches.rejects(id, position, page.entries);
    const entries = [...members, ...rejects].sort((one, other) => one.position - other.position).slice(0, page.entries);
    const [head] = entries;
    if (follow && head?.position !== position && status === 'receiving') await sleep(arrivalPollMs, 0, { signal });
    else if (status === 'interrupted' && (follow ? head?.position !== position : !head))
      return yield [{ position, status }];
    else if (!head) return;
    else if (follow && isOpen(head)) await hub.endings.wait((head as Member).key, endWaitMs, signal);
    else {
      const ready = leading(entries, follow);
      const lines = await Promise.all(ready.map((entry) => lineOf(hub, entry)));
      // One may have been retried since it was listed.
      const reopened = follow ? lines.findIndex((line) => line && isOpen(line)) : -1;
      position = ready[reopened]?.position ?? (ready.at(-1) as Member).position + 1;
      yield lines.slice(0, reopened === -1 ? undefined : reopened).filter((line) => line !== undefined);
    }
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

function isOpen(entry: object): boolean {
  return 'status' in entry && (entry.status === 'running' || entry.status === 'paused');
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

async function lineOf(hub: Hub, entry: Member | Reject) {
  if ('line' in entry) return { ...entry, status: 'rejected' };
  const { job } = (await hub.reader.read(entry.key)) ?? {};
  if (!job) return undefined;
  const { error, reason } = job.end ?? {};
  return {
    position: entry.position,
    id: job.key,
    status: statusOf(job),
    outputs: job.end && outputsOf(job),
    error,
    reason,
  };
}
