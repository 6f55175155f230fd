import { setTimeout as sleep } from 'node:timers/promises';

const batchCount = 10;

/** Of each hundred documents, 2 fail at one of two steps, 5 await a signal, 5 a worker, and the rest complete. */
export const mixedPipeline = {
  steps: [
    { id: 'check', when: '${doc.id % 100 === 0}', stop: { status: 'failed', reason: 'document ${doc.id} is empty' } },
    { id: 'read', when: '${doc.id % 100 === 1}', set: '${doc.missing.text}' },
    { id: 'approve', when: '${doc.id % 20 === 2}', wait: { signal: 'approval' } },
    { id: 'review', when: '${doc.id % 20 === 3}', worker: { queue: 'review' } },
    { id: 'mark', set: true, into: 'seen' },
  ],
};

/** Fills a server that has `mixedPipeline` with ten labelled batches, and waits until no job has more to do. */
export async function fillStore(url, count) {
  const size = Math.ceil(count / batchCount / 100) * 100;
  const total = async (query) => (await (await fetch(`${url}/v1/jobs?limit=0&${query}`)).json()).total;
  for (let batch = 0; batch < batchCount; batch++) {
    const body = Array.from(
      { length: size },
      (_, index) => `{"id":${batch * size + index},"text":"a short text"}\n`,
    ).join('');
    const labels = `label=source:s${batch}&label=half:${batch % 2}&label=all:yes`;
    const reply = await fetch(`${url}/v1/pipelines/bench/batches?${labels}`, { method: 'POST', body });
    if (reply.status !== 202) throw new Error(`the batch was refused: ${await reply.text()}`);
    const { id } = await reply.json();
    while ((await total(`batch=${id}&status=running`)) > size / 10) await sleep(200);
  }
  // Jobs that wait stay in memory for a moment.
  await sleep(4000);
  return size * batchCount;
}
