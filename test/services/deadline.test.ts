import { expect, test } from 'vitest';
import { definePipeline } from '../../src/pipeline/define.js';
import { engineFor } from '../support/engine.js';
import { FakeClock } from './fake-clock.js';

/** Runs the real engine on a fake clock, with a store that keeps nothing and a service that takes one second. */
async function statusesOf(documents, service) {
  const clock = new FakeClock();
  const { plan } = await definePipeline({
    timeout: '5s',
    services: { nlp: { url: 'http://nlp.invalid', ...service } },
    steps: [{ id: 'ask', http: { service: 'nlp', path: '/' }, cache: false }],
  });
  plan.steps[0].work.action.send = () =>
    new Promise((resolve) => clock.after(1000, () => resolve({ type: 'output', result: 1 })));
  const statuses = [];
  let submitted = 0;
  const feed = () => {
    while (submitted < documents && hasRoom()) start({}, submitted++);
  };
  const { hasRoom, start } = engineFor(plan, {
    journal: { firstJobId: 1, usage: async () => [], commit: async ({ jobs }) => jobs.map(() => 10) },
    clock,
    onRoom: feed,
    onEnded: ({ job }) => statuses.push(job.end.status),
    onCrash: (error) => expect.unreachable(String(error)),
  });
  feed();
  do await new Promise(setImmediate);
  while (statuses.length < documents && clock.tick());
  return { statuses, seconds: (clock.time - new FakeClock().time) / 1000 };
}

test.each([
  ['one call at a time', { concurrency: 1 }, 1],
  ['ten calls at a time', { concurrency: 10 }, 10],
  ['a rate', { rate: '2/s' }, 2],
  ['no limit', {}, 50],
])('a job deadline does not run while a document waits its turn: %s', async (_name, service, perSecond) => {
  const { statuses, seconds } = await statusesOf(600, service);
  expect(statuses).toEqual(Array(600).fill('completed'));
  expect(600 / seconds).toBeGreaterThan(0.85 * perSecond);
});
