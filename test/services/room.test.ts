import { expect, test } from 'vitest';
import { Engine } from '../../src/engine/engine.js';
import { definePipeline } from '../../src/pipeline/define.js';
import { FakeClock } from './fake-clock.js';

/** How many hours a document takes whose items each wait for one, with a store that only reports their weight. */
async function hoursFor(items, bytes) {
  const clock = new FakeClock();
  const { plan } = await definePipeline({
    steps: [{ id: 'each', forEach: { in: '${doc.list}', steps: [{ id: 'pause', wait: { for: '1h' } }] } }],
  });
  let status = 'running';
  const engine = new Engine({
    journal: { firstJobId: 1, commit: async ({ jobs }) => jobs.map(() => bytes) },
    ...{ clock, plan, nonce: 'n', batch: { id: 1, pipelineId: 1, hasSpares: false }, onRoom() {} },
    onEnded: (job) => {
      status = job.end.status;
    },
    onCrash: (error) => expect.unreachable(String(error)),
  });
  engine.submit({ list: Array(items).fill(0) }, 0, 10);
  do await new Promise(setImmediate);
  while (status === 'running' && clock.tick());
  expect(status).toBe('completed');
  return Math.round((clock.time - new FakeClock().time) / 3_600_000);
}

test('items that wait make room for the next', async () => {
  expect(await hoursFor(2000, 100)).toBe(1);
});

test('heavy items that wait do not pile up in memory', async () => {
  expect(await hoursFor(1000, 1_000_000)).toBe(4);
});
