import { expect, test } from 'vitest';
import { startStub } from '../support/stub.js';
import { openHub } from './support.js';

test('a delay or a lifetime beyond what the store can count does not stop the engine', async () => {
  const { hub, errors, register, submit, claim, ended } = await openHub();
  await submit(await register({ steps: [{ id: 'a', worker: { queue: 'a' } }] }));
  const [{ job, task }] = await claim('a');
  expect((await hub.queues.report(`${job}.${task.id}`, { type: 'release', afterMs: 1e27 })).refusal).toBeUndefined();
  expect(await claim('a', 1, 0)).toEqual([]);

  const stub = await startStub(() => ({}));
  const cached = await register({ steps: [{ id: 'a', http: { url: stub.url }, cache: '99999999999999999d' }] });
  for (let round = 0; round < 2; round++) expect((await ended(await submit(cached))).status).toBe('completed');
  expect([stub.calls.length, errors]).toEqual([1, []]);
});
