import { setTimeout as sleep } from 'node:timers/promises';
import { startMillraceServer } from '../peers/millrace-server.js';
import { withTables } from './tables.js';

const batchCount = 10;
const realCountMax = 10_000;

/** Of each hundred documents, 2 fail at one of two steps, 5 await a signal, 5 a worker, and the rest complete. */
const mixedPipeline = {
  steps: [
    { id: 'check', when: '${doc.id % 100 === 0}', stop: { status: 'failed', reason: 'document ${doc.id} is empty' } },
    { id: 'read', when: '${doc.id % 100 === 1}', set: '${doc.missing.text}' },
    { id: 'approve', when: '${doc.id % 20 === 2}', wait: { signal: 'approval' } },
    { id: 'review', when: '${doc.id % 20 === 3}', worker: { queue: 'review' } },
    { id: 'mark', set: true, into: 'seen' },
  ],
};

/**
 * Stores about `count` jobs of the pipeline `bench`, in ten labelled batches, and gives their number.
 * A server runs the first 10,000 until none has more to do, and is killed. The rest are copies of those.
 */
export async function fillStore(folder, count, { db, flags } = {}) {
  const size = Math.ceil(Math.min(count, realCountMax) / batchCount / 100) * 100;
  const times = Math.ceil(count / size / batchCount);
  const { addresses, stop } = await startMillraceServer(folder, mixedPipeline, flags);
  for (let batch = 0; batch < batchCount; batch++) {
    const lineOf = (_, index) => `{"id":${batch * size + index},"text":"a short text"}\n`;
    const body = Array.from({ length: size }, lineOf).join('');
    const labels = `label=source:s${batch}&label=half:${batch % 2}&label=all:yes`;
    const reply = await fetch(`${addresses.serverUrl}/v1/pipelines/bench/batches?${labels}`, { method: 'POST', body });
    if (reply.status !== 202) throw new Error(`the batch was refused: ${await reply.text()}`);
  }
  await withTables(folder, db, async (tables) => {
    while (await tables.value('SELECT count(*) FROM jobs WHERE owner IS NOT NULL OR wake_at = 0')) await sleep(200);
    await stop();
    await copyJobs(tables, times, size);
  });
  return size * batchCount * times;
}

async function copyJobs({ value, run, multiply, either }, times, batchSize) {
  const [first, last] = [await value('SELECT min(id) FROM jobs'), await value('SELECT max(id) FROM jobs')];
  const newId = (id) => `(${last} + (${id} - ${first}) * ${times - 1} + copy)`;
  // A job's key ends in its id.
  const keyEnd = (id) => either(`printf('-%012x', ${id})`, `'-' || lpad(to_hex(${id}), 12, '0')`);
  const rekeyed = (text, id) => `replace(${text}, ${keyEnd(id)}, ${keyEnd(newId(id))})`;
  await multiply('jobs', times, {
    id: newId('id'),
    key: rekeyed('key', 'id'),
    position: `position + copy * ${batchSize}`,
    error_message: "replace(error_message, 'document ', 'document ' || copy || '-')",
  });
  await multiply('journal', times, { job_id: newId('job_id'), body: rekeyed('body', 'job_id') });
  await multiply('marks', times, { root_id: newId('root_id'), job_id: newId('job_id') });
  await multiply('offers', times, { job_id: newId('job_id'), job_key: rekeyed('job_key', 'job_id') });
  await run(`UPDATE counts SET jobs = jobs * ${times}; UPDATE batches SET size = size * ${times}`);
}
