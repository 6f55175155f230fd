import { expect, test, vi } from 'vitest';
import { sql } from '../../src/store/sql.js';
import { numbered } from '../support/project.js';
import { reply, startStub } from '../support/stub.js';
import { openHub } from './support.js';

const approval = { id: 'approval', wait: { signal: 'go' }, into: 'verdict' };
const call = (stub, id, more = {}) => ({ id, http: { url: `${stub.url}/${id}`, body: '${doc}' }, into: id, ...more });

test('a signal is kept if it comes early, counts once, and reaches a child that awaits it later', async () => {
  const { hub, register, submit, claim, complete, ended, parked } = await openHub();
  const each = { id: 'each', forEach: { in: [1, 2], steps: [{ ...approval, into: undefined }] }, into: 'all' };
  const key = await submit(await register({ steps: [{ id: 'a', worker: { queue: 'a' } }, each] }));
  const signal = (body, id) => hub.tell(key, { type: 'signal', name: 'go', body, id });
  await signal('early', 'one');
  expect((await signal('early', 'one')).refusal.code).toBe('repeat');
  await complete((await claim('a'))[0], null);
  await parked();
  await signal('late');
  expect((await ended(key)).document.all).toEqual(['early', 'late']);
});

test('a signal that does not come gives the default, or fails the step', async () => {
  const { register, submit, ended } = await openHub();
  const wait = { signal: 'go', timeout: '50ms' };
  const lenient = await register({ steps: [{ ...approval, wait: { ...wait, default: 'no' } }] });
  expect((await ended(await submit(lenient))).document).toEqual({ verdict: 'no' });
  const strict = await register({ steps: [{ ...approval, wait }] });
  expect((await ended(await submit(strict))).error.code).toBe('timeout');
});

test('only one job has a name, within a commit and after a restart', async () => {
  const first = await openHub();
  const stub = await startStub(() => ({}));
  const version = await first.register({ steps: [call(stub, 'a')] });
  const keys = await Promise.all(
    numbered(400).map(({ id }) => first.submit(version, {}, { idempotencyKey: `k${id % 2}` })),
  );
  expect(new Set(keys).size).toBe(2);
  await Promise.all(keys.slice(0, 2).map(first.ended));
  const { hub } = await first.restart();
  const again = await hub.submit(await hub.pipelines.find('default', 'p'), {
    input: {},
    bytes: 2,
    idempotencyKey: 'k1',
  });
  expect([again, stub.calls.length]).toEqual([{ key: keys[1], repeat: true }, 2]);
});

test("a repeat's children are neither stored nor called", async () => {
  const { hub, register, submit, ended, parked, errors } = await openHub();
  const stub = await startStub(() => ({}));
  const steps = [
    {
      id: 'each',
      forEach: { in: [1, 2], steps: [{ id: 'nap', wait: { for: '1ms' }, when: '${item === 1}' }, call(stub, 'a')] },
    },
  ];
  const version = await register({ steps });
  for (let round = 0; round < 3; round++) {
    const [key] = await Promise.all(numbered(20).map(() => submit(version, {}, { idempotencyKey: 'once' })));
    await ended(key);
  }
  await parked();
  const stored = await hub.database.all(sql`SELECT DISTINCT job_id FROM journal`);
  expect([stored.length, stub.calls.length, errors]).toEqual([3, 2, []]);
});

test('a pause takes the results in flight and starts nothing, in children too, across a restart', async () => {
  const first = await openHub();
  const held = [];
  const stub = await startStub(() => new Promise((resolve) => held.push(resolve)));
  const services = { s: { url: stub.url, concurrency: 1 } };
  const steps = [
    { id: 'each', forEach: { in: [1, 2, 3], steps: [{ id: 'a', http: { service: 's', body: '${item}' } }] } },
  ];
  const key = await first.submit(await first.register({ services, steps }));
  await vi.waitUntil(() => held.length === 1, 20_000);
  expect((await first.hub.tell(key, { type: 'pause' })).status).toBe('paused');
  held[0]({});
  await first.parked();
  const { hub, ended } = await first.restart();
  expect(stub.calls).toHaveLength(1);
  held.push = (resolve) => resolve({});
  await hub.tell(key, { type: 'unpause' });
  expect((await ended(key)).status).toBe('completed');
  expect(stub.calls.map(({ body }) => body).sort()).toEqual([1, 2, 3]);
});

test('a cancel takes a parked family off its queues', async () => {
  const { hub, register, submit, claim, complete, parked, view } = await openHub();
  const steps = [{ id: 'each', forEach: { in: [1, 2], steps: [{ id: 'a', worker: { queue: 'a' } }] } }];
  const key = await submit(await register({ steps }));
  const [task] = await claim('a');
  await parked();
  expect(await hub.tell(key, { type: 'cancel' }, ['other'])).toMatchObject({ refusal: { code: 'unknown' } });
  await hub.tell(key, { type: 'cancel' });
  expect(await hub.queues.offers.states('default')).toEqual([]);
  expect((await complete(task, 1)).refusal.code).toBe('stale');
  expect((await view(task.job)).status).toBe('cancelled');
});

test('retry, rerun and a newer version each go on from their step, and erase nothing', async () => {
  const { hub, register, submit, ended, tasks } = await openHub();
  const stub = await startStub(({ path }, { calls }) => (path === '/bad' ? reply(422) : calls.length));
  const key = await submit(await register({ steps: [call(stub, 'a'), call(stub, 'bad', { id: 'b', into: 'b' })] }));
  expect((await ended(key)).status).toBe('failed');
  await hub.tell(key, { type: 'label', labels: { seen: 'yes' } });
  await hub.tell(key, { type: 'retry' });
  await ended(key);
  const fixed = await register({ steps: [{ id: 'new', set: 0 }, call(stub, 'a'), call(stub, 'b')] });
  await hub.tell(key, { type: 'retry', pipelineId: fixed.id });
  expect(await ended(key)).toMatchObject({ status: 'completed', version: 2, document: { a: 1, b: 4 } });
  await hub.tell(key, { type: 'rerun', step: 'a' });
  expect(await ended(key)).toMatchObject({ generation: 3, labels: { seen: 'yes' }, document: { a: 5, b: 6 } });
  expect(stub.calls[4].body).toEqual({});
  expect(new Set(stub.calls.map(({ headers }) => headers['idempotency-key'])).size).toBe(6);
  expect(await tasks(key)).toEqual([
    'a completed',
    'b failed',
    'b failed',
    'b completed',
    'a completed',
    'b completed',
  ]);
});

test('a job that sleeps in the store is woken after a restart', async () => {
  const first = await openHub();
  const key = await first.submit(await first.register({ steps: [{ id: 'nap', wait: { for: '3500ms' } }] }));
  await first.parked();
  expect((await (await first.restart()).ended(key)).status).toBe('completed');
});

test('a job that starts over keeps the input that an earlier rerun gave it', async () => {
  const { hub, register, submit, ended } = await openHub();
  const key = await submit(await register({ steps: [{ id: 'a', set: '${doc.n}', into: 'a' }] }), { n: 'wrong' });
  await hub.tell(key, { type: 'rerun', input: { n: 'right' } });
  await hub.tell(key, { type: 'rerun' });
  expect(await ended(key)).toMatchObject({ generation: 2, document: { n: 'right', a: 'right' } });
});

test.each([
  ['a decision', (plan, bug) => Object.assign(plan.steps[0], { when: ({ doc }) => !doc.bad || bug() })],
  ['a request', (plan, bug) => Object.assign(plan.steps[0].work, { cost: ({ doc }) => (doc.bad ? bug() : 0) })],
  [
    'a call',
    (plan, bug) =>
      Object.assign(plan.steps[0].work.action, {
        send: async (_, { scope }) => (scope.doc.bad ? bug() : { type: 'output', result: 1 }),
      }),
  ],
])('a bug in %s fails its job alone, and the job can be retried', async (_where, plant) => {
  const { hub, register, submit, ended, errors } = await openHub();
  const version = await register({ steps: [call(await startStub(() => 1), 'a')] });
  const bug = vi.fn(() => undefined.length);
  plant(version.plan, bug);
  const { engine } = hub;
  const keys = await Promise.all([submit(version, { bad: true }), submit(version)]);
  const [bad, good] = await Promise.all(keys.map(ended));
  expect([bad.error, good.status]).toMatchObject([{ code: 'internal', step: 'a' }, 'completed']);
  expect([hub.engine === engine, errors]).toEqual([true, [expect.any(TypeError)]]);
  await hub.tell(bad.id, { type: 'retry' });
  expect([(await ended(bad.id)).generation, bug.mock.calls.length]).toEqual([1, 2]);
});
