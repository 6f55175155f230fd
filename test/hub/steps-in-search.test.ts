import { expect, test, vi } from 'vitest';
import { searchJobs } from '../../src/hub/search.js';
import { startStub } from '../support/stub.js';
import { openHub } from './support.js';

const at = async (hub, step) => (await searchJobs(hub, { step }, { limit: 10 })).jobs.map((job) => [job.id, job.step]);

test.each([
  ['a message', { signal: 'go' }],
  ['its time', { for: '3100ms' }],
])('a job that %s has brought back from the store is found at its present step', async (_cause, wait) => {
  const { hub, register, submit, parked } = await openHub();
  const stub = await startStub(() => new Promise(() => {}));
  const steps = [
    { id: 'first', wait },
    { id: 'second', http: { url: stub.url } },
  ];
  const key = await submit(await register({ steps }));
  if (wait.signal) {
    await parked();
    await hub.tell(key, { type: 'signal', name: 'go', body: null });
  }
  await vi.waitUntil(() => stub.calls.length === 1, 30_000);
  expect([await at(hub, 'first'), await at(hub, 'second')]).toEqual([[], [[key, 'second']]]);

  // Until the next engine has room for it, it is nobody's.
  await hub.stop(0);
  expect(await at(hub, 'second')).toEqual([[key, 'second']]);
});
