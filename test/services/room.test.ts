import { expect, test } from 'vitest';
import { definePipeline } from '../../src/pipeline/define.js';
import { MemoryJournal } from '../simulation/memory-journal.js';
import { engineFor } from '../support/engine.js';
import { FakeClock } from './fake-clock.js';

/** How many hours a document takes whose items each wait for one, with a store that says what they weigh. */
async function hoursFor(items, bytes) {
  const clock = new FakeClock();
  const { plan } = await definePipeline({
    steps: [{ id: 'each', forEach: { in: '${doc.list}', steps: [{ id: 'pause', wait: { for: '1h' } }] } }],
  });
  let status = 'running';
  const journal = new MemoryJournal();
  const { start } = engineFor(plan, {
    journal: {
      firstJobId: 1,
      commit: async (commit) => (await journal.commit(commit)).map(() => bytes),
      load: async (id) => ({ ...(await journal.load(id)), bytes }),
    },
    clock,
    onEnded: ({ job }) => {
      status = job.end.status;
    },
    onCrash: (error) => expect.unreachable(String(error)),
  });
  start({ list: Array(items).fill(0) }, 0);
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
