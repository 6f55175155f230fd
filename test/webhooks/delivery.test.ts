import { expect, test } from 'vitest';
import { retryDelay } from '../../src/outbox/health.js';
import { startServer } from '../support/serve.js';
import { reply } from '../support/stub.js';
import { eventsOfTwoSteps, jobOf, startReceiver, submitMany, subscribe, twoSteps, until } from './support.js';

async function start(answer = undefined, settings = {}, files = {}) {
  const [server, receiver] = await Promise.all([startServer(files), startReceiver(answer)]);
  await server.register('p', twoSteps);
  return { server, receiver, hook: await subscribe(server, receiver, settings) };
}

test('with the receiver down, jobs finish; after kill -9 every event arrives, in order per job', async () => {
  const { server, receiver, hook } = await start();
  await receiver.stop();
  const ids = await submitMany(server, 400);
  expect(await hook.show()).toMatchObject({ pending: 1600, dead: 0 });
  await server.kill();
  await server.start();
  await receiver.start();
  await receiver.received(300);
  await server.kill();
  await server.start();
  await hook.drained();
  const byJob = new Map(ids.map((id) => [id, []]));
  for (const event of receiver.events()) byJob.get(jobOf(event)).push(event.type);
  expect([...byJob.values()]).toEqual(ids.map(() => eventsOfTwoSteps));
});

test('a receiver that fails at random gets every event once and in order, also of long jobs', async () => {
  let calls = 0;
  const refusals = [reply(500), reply(429), reply(302, {}, { location: '/elsewhere' })];
  const failed = new Set();
  const { server, receiver, hook } = await start(({ headers }) => {
    if (++calls % 37 !== 0 || failed.has(headers['webhook-id'])) return undefined;
    failed.add(headers['webhook-id']);
    return refusals[calls % 3];
  });
  const steps = Array.from({ length: 50 }, (_, n) => ({ id: `s${n}`, set: n }));
  await server.register('p', { steps });
  const ids = await submitMany(server, 12);
  await hook.drained();
  for (const id of ids) {
    const own = receiver.taken.filter(({ body }) => jobOf(body) === id);
    expect(own.map(({ body }) => body.data.step)).toEqual([undefined, ...steps.map((step) => step.id), undefined]);
  }
  expect(failed.size).toBeGreaterThan(10);
  expect(receiver.calls.filter(({ path }) => path !== '/')).toEqual([]);
});

test.each([400, 503])('events refused with %i hold up their own job, and no other', async (status) => {
  let poisonous = true;
  const { server, receiver, hook } = await start(({ body }) =>
    poisonous && body.data.document?.bad ? reply(status, 'not this one') : undefined,
  );
  const bad = await submitMany(server, 20, () => ({ bad: true }));
  const good = await submitMany(server, 50);
  await receiver.received(200);
  expect(new Set(receiver.events().map(jobOf))).toEqual(new Set(good));
  const tried = async () => (await hook.deliveries(`?job=${bad[0]}`)).find(({ attempts }) => attempts > 1);
  expect(await until(tried)).toMatchObject({
    ...{ type: 'job.running', status: 'pending', replyStatus: status },
    error: expect.stringContaining('not this one'),
  });
  const repeats = receiver.calls.filter(({ body }) => jobOf(body) === bad[0]);
  expect(new Set(repeats.map(({ headers, text }) => headers['webhook-id'] + text)).size).toBe(1);
  poisonous = false;
  await server.ok('POST', `${hook.path}/replay`, { status: 'pending' });
  await hook.drained();
  for (const id of bad) expect(receiver.typesOf(id)).toEqual(eventsOfTwoSteps);
});

test('a receiver that never answers holds up neither jobs nor another receiver', async () => {
  const { server, receiver: silent } = await start(() => null, { concurrency: 3, timeout: '5m' });
  const receiver = await startReceiver();
  await subscribe(server, receiver);
  const impatient = await subscribe(server, await startReceiver(() => null), { timeout: '50ms' });
  await submitMany(server, 30);
  await receiver.received(120);
  await until(() => silent.calls.length >= 3);
  expect(silent.calls).toHaveLength(3);
  await until(async () =>
    (await impatient.deliveries('?limit=200')).some(({ error }) => error === 'no answer in 50ms'),
  );
});

test('an event that fails for too long is a dead letter, lets its job go on, and can be replayed or discarded', async () => {
  let refusing = true;
  const { server, receiver, hook } = await start(
    ({ body }) => (refusing && body.type === 'job.running' ? reply(422) : undefined),
    { retryFor: '100ms' },
  );
  const ids = await submitMany(server, 3);
  await hook.drained();
  for (const id of ids) expect(receiver.typesOf(id)).toEqual(eventsOfTwoSteps.slice(1));
  const dead = await hook.deliveries('?status=dead');
  expect(dead.map(({ job }) => job).sort()).toEqual(ids.toSorted());

  refusing = false;
  expect(await server.ok('POST', `${hook.path}/discard`, { job: dead[0].job })).toEqual({ count: 1 });
  expect(await server.ok('POST', `${hook.path}/deliveries/${dead[1].id}/replay`)).toEqual({ count: 1 });
  expect(await server.ok('POST', `${hook.path}/replay`)).toEqual({ count: 1 });
  await hook.drained();
  const replayed = receiver.taken.slice(9).map(({ headers }) => headers['webhook-id']);
  expect(replayed.sort()).toEqual([dead[1].id, dead[2].id].sort());
  expect(await hook.show()).toMatchObject({ pending: 0, dead: 0 });
});

test('the log pages, shows bodies, replays what was delivered and is bounded', async () => {
  const files = { 'millrace.yaml': { webhooks: { log: { entries: 5 } } } };
  const { server, receiver, hook } = await start(undefined, {}, files);
  const ids = await submitMany(server, 3);
  await hook.drained();
  const listed = [];
  for (let after = ''; after !== null; ) {
    const page = await server.ok('GET', `${hook.path}/deliveries?limit=5${after && `&after=${after}`}`);
    listed.push(...page.deliveries);
    after = page.next;
  }
  expect(listed.map(({ id }) => id).sort()).toEqual(receiver.calls.map(({ headers }) => headers['webhook-id']).sort());
  expect(listed[0]).toMatchObject({ type: 'job.completed', status: 'delivered', attempts: 1, replyStatus: 200 });
  const [{ headers, text }] = receiver.calls;
  expect((await server.ok('GET', `${hook.path}/deliveries/${headers['webhook-id']}`)).body).toBe(text);
  expect((await server.call('GET', `${hook.path}/deliveries/none`)).status).toBe(404);

  expect(await server.ok('POST', `${hook.path}/replay`, { status: 'delivered', job: ids[1] })).toEqual({ count: 4 });
  await hook.drained();
  expect(receiver.calls.slice(12).map(({ body }) => body.type)).toEqual(eventsOfTwoSteps);

  await server.stop();
  await server.start();
  await until(async () => (await hook.deliveries()).length === 5);
  expect(receiver.calls).toHaveLength(16);
});

test('the wait between attempts doubles from a second to an hour', () => {
  expect([0, 1000, 2000, 60_000, 86_400_000].map((ms) => retryDelay(ms, 0))).toEqual([
    1000, 1000, 2000, 60_000, 3_600_000,
  ]);
});
