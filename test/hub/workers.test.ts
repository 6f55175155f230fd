import { expect, test } from 'vitest';
import { idOfKey } from '../../src/core/key.js';
import { numbered } from '../support/project.js';
import { openHub } from './support.js';

const work = (id, more = {}, settings = {}) => ({ id, worker: { queue: id, ...settings }, into: id, ...more });

test('a task is claimed once, completed once, and a repeat is told from a late result', async () => {
  const { register, submit, claim, complete, ended, tasks } = await openHub();
  const key = await submit(await register({ steps: [work('a', { retry: { delay: '1ms' } }, { lease: '300ms' })] }), {
    n: 1,
  });
  const [silent] = await claim('a');
  const [second] = await claim('a');
  expect([silent.input, second.idempotencyKey]).toEqual([{ n: 1 }, silent.idempotencyKey]);
  expect((await complete(second, 'new')).refusal).toBeUndefined();
  expect((await complete(second, 'again')).refusal.code).toBe('repeat');
  expect((await complete(silent, 'late')).refusal.code).toBe('stale');
  expect((await ended(key)).document).toEqual({ n: 1, a: 'new' });
  expect(await tasks(key)).toEqual(['a timedOut', 'a completed']);
});

test('far more jobs than there is room for wait at a queue, and come out by priority, then age', async () => {
  const { hub, register, submit, claim, complete, ended, parked, errors } = await openHub();
  const version = await register({ steps: [work('a'), work('b')] });
  const keys = await Promise.all(
    numbered(1500).map((input) => submit(version, input, { particulars: { priority: input.id === 1400 ? 5 : 0 } })),
  );
  await expect
    .poll(async () => (await parked()) && (await hub.queues.offers.states('default')), { timeout: 30_000 })
    .toEqual([{ queue: 'a', queued: 1500, running: 0 }]);
  const first = await claim('a', 1000);
  expect(first.slice(0, 3).map(({ input }) => input.id)).toEqual([1400, 0, 1]);
  await Promise.all([...first, ...(await claim('a', 1000))].map((task) => complete(task, 1)));
  for (let done = 0; done < 1500; )
    done += (await Promise.all((await claim('b', 400)).map((task) => complete(task, 2)))).length;
  expect((await ended(keys[1499])).document).toEqual({ id: 1499, a: 1, b: 2 });
  expect(errors).toEqual([]);
});

test("a claim outlives a crash, and a child's result reaches a family that has left memory", async () => {
  const before = await openHub();
  const steps = [
    { id: 'each', forEach: { in: '${doc.list}', steps: [{ id: 'a', worker: { queue: 'a' } }] }, into: 'list' },
  ];
  const key = await before.submit(await before.register({ steps }), { list: [1, 2, 3] });
  const [first] = await before.claim('a');
  const { claim, complete, ended, parked, view } = await before.restart();
  const rest = await claim('a', 5);
  expect(rest.map(({ input }) => input)).toEqual([2, 3]);
  await parked();
  await Promise.all([first, ...rest].map((task) => complete(task, task.input * 10)));
  expect((await ended(key)).document).toEqual({ list: [10, 20, 30] });
  expect(await view(rest[1].job)).toMatchObject({ parent: key, index: 2, output: 30 });
});

test("a cached step's result spares the next task, for its own tenant alone", async () => {
  const { hub, register, submit, claim, complete, ended } = await openHub();
  const definition = { steps: [work('a', { cache: true })] };
  const version = await register(definition);
  await submit(version, { n: 1 });
  await complete((await claim('a'))[0], 'once');
  expect((await ended(await submit(version, { n: 1 }))).document.a).toBe('once');
  await submit(await register(definition, 'p', 'other'), { n: 1 });
  expect(await hub.queues.claim('other', 'a', { max: 1, waitMs: 20_000 })).toHaveLength(1);
});

test('limits on a queue hold as tasks are handed out', async () => {
  const { hub, register, submit, claim, complete } = await openHub();
  hub.queues.limiters.push(async () => ({ concurrency: 2, rate: { limit: 3, windowMs: 600_000 } }));
  const version = await register({ steps: [work('a')] });
  await Promise.all(numbered(5).map((input) => submit(version, input)));
  const first = await claim('a', 5);
  expect([first.length, (await claim('a', 5, 0)).length]).toEqual([2, 0]);
  await Promise.all(first.map((task) => complete(task, 1)));
  expect(await claim('a', 5)).toHaveLength(1);
});

test("a paused job's tasks leave their queue until it is resumed, and those that workers have go on", async () => {
  const { hub, register, submit, claim, complete, ended, parked } = await openHub();
  const work = [{ id: 'own', worker: { queue: 'a' } }];
  const items = [{ id: 'each', forEach: { in: [1, 2, 3], steps: [{ id: 'item', worker: { queue: 'a' } }] } }];
  const key = await submit(await register({ steps: [{ id: 'both', parallel: { work, items } }] }));
  const [own, done] = await claim('a', 2);
  await hub.tell(key, { type: 'pause' });
  await hub.queues.report(`${own.job}.${own.task.id}`, { type: 'release', afterMs: 0 });
  expect(await hub.queues.offers.states('default')).toEqual([{ queue: 'a', queued: 0, running: 1 }]);
  expect((await complete(done, 1)).refusal).toBeUndefined();
  await parked();
  expect(await claim('a', 10, 0)).toEqual([]);
  await hub.tell(key, { type: 'unpause' });
  const rest = await claim('a', 10);
  expect(rest.map(({ task }) => task.step)).toEqual(['own', 'item', 'item']);
  await Promise.all(rest.map((each) => complete(each, 1)));
  expect((await ended(key)).status).toBe('completed');
});

test('a worker that reports and claims at once gets the next task in the same commit, unless another comes first', async () => {
  const { hub, register, submit, claim, complete, restart } = await openHub();
  const inQueue = (id) => work(id, {}, { queue: 'q' });
  const version = await register({ steps: ['a', 'b', 'c', 'd'].map(inQueue) });
  const key = await submit(version, { name: 'old' });
  const goOn = async (task) => (await Promise.all([complete(task, 1), claim('q')]))[1][0];
  const [a] = await claim('q');
  await submit(version, { name: 'young' });
  const commits = () => hub.journal.versionOf(idOfKey(key));
  const before = await commits();

  const b = await goOn(a);
  expect([b.job, b.task.step, await commits()]).toEqual([key, 'b', before + 1]);
  expect(await hub.queues.offers.states('default')).toEqual([{ queue: 'q', queued: 1, running: 1 }]);
  await submit(version, { name: 'urgent' }, { particulars: { priority: 1 } });
  expect((await goOn(b)).input.name).toBe('urgent');
  const d = await goOn((await claim('q'))[0]);
  expect([d.job, d.task.step]).toEqual([key, 'd']);

  const after = await restart();
  await after.complete(d, 1);
  expect((await after.ended(key)).status).toBe('completed');
  expect(await after.hub.queues.offers.states('default')).toEqual([{ queue: 'q', queued: 1, running: 1 }]);
});
