import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { createProject, numbered } from '../support/project.js';
import { reply, startStub } from '../support/stub.js';
import { ask, createRunner, echo, runOnce, runService } from './library.js';

const once = { attempts: 1 };

test.each([
  ['seconds', () => '1'],
  ['a date', () => new Date(Date.now() + 2000).toUTCString()],
])('Retry-After in %s pauses the whole service and costs no attempt', async (_form, retryAfter) => {
  const stub = await startStub((call, { calls }) =>
    calls.length === 3 ? reply(429, {}, { 'retry-after': retryAfter() }) : echo(call),
  );
  const run = await runService({ url: stub.url, concurrency: 1, retry: once }, 20);
  expect(run.completed).toBe(20);
  expect(stub.calls[3].at - stub.calls[2].at).toBeGreaterThanOrEqual(990);
  expect(run.notices).toContainEqual(expect.stringContaining('asks for a pause'));
  expect(run.reasons).toContain('nlp: the pause that it asked for (Retry-After)');
});

test('other services go on during a pause, with thousands of documents behind it', async () => {
  const paused = await startStub(() => reply(429, {}, { 'retry-after': '300' }));
  const stopper = new AbortController();
  const other = await startStub((call, { calls }) => {
    if (calls.length === 1500) stopper.abort();
    return echo(call);
  });
  const services = { paused: { url: paused.url }, other: { url: other.url } };
  const steps = [ask('paused', { when: '${doc.id % 2 === 0}' }), ask('other', { when: '${doc.id % 2 === 1}' })];
  const run = await runOnce({ services, steps }, 3000, { signal: stopper.signal });
  expect(run).toMatchObject({ completed: 1500, failed: 0 });
  expect(paused.calls.length).toBeLessThanOrEqual(4);
});

test('a service that goes away and comes back costs no attempt', async () => {
  let restarted = Promise.resolve();
  const stub = await startStub((call, { calls }) => {
    if (calls.length === 100) restarted = stub.stop().then(() => sleep(700).then(stub.start));
    return echo(call);
  });
  const run = await runService({ url: stub.url, retry: once }, 400);
  await restarted;
  expect(run.replies).toEqual(numbered(400));
  expect(run.notices).toContain('service nlp is back');
});

test.each([1, 50])('an outage past its time ends a run of %i with nothing failed, and it resumes', async (count) => {
  let down = true;
  const stub = await startStub((call) => (down && call.body.id >= count >> 1 ? reply(503) : echo(call)));
  const run = createRunner();
  const definition = { services: { nlp: { url: stub.url, outage: '600ms', retry: once } }, steps: [ask()] };
  const first = await run(definition, count);
  expect(first).toMatchObject({ failed: 0, interruption: { kind: 'outage' } });
  expect(first.interruption.message).toContain(stub.url);
  down = false;
  expect(await run(definition, count)).toMatchObject({ completed: count, earlier: first.completed });
});

test.each([1, 30])('repeated 401s pause the service and say so, with %i documents', async (count) => {
  let accepted = false;
  const stub = await startStub((call) => (accepted ? echo(call) : reply(401)));
  const onProgress = ({ waits }) => {
    accepted ||= waits.some(({ reason }) => reason === 'nlp: the end of an outage (HTTP 401 Unauthorized)');
  };
  const run = await runService({ url: stub.url, retry: once }, count, { onProgress });
  expect(run.completed).toBe(count);
  expect(run.notices).toContainEqual(expect.stringContaining('rejects the credentials'));
});

test('countOutages makes refusals use up attempts', async () => {
  const stub = await startStub(() => reply(503));
  const run = await runService({ url: stub.url, retry: { attempts: 2, delay: '1ms', countOutages: true } }, 2);
  expect(run).toMatchObject({ failed: 2, interruption: undefined });
  expect(stub.calls).toHaveLength(4);
});

test('the command keeps under the ceiling across steps, and totals the cost', async () => {
  const stub = await startStub((call) => sleep(2, echo(call)));
  const project = createProject({
    'pipeline.yaml': {
      services: { nlp: { url: stub.url, concurrency: 3 } },
      steps: [ask('nlp', { cost: '${doc.id}' }), ask('nlp', { id: 'again', cost: 2 })],
    },
    'docs.jsonl': numbered(40),
  });
  const { code, stderr } = await project.run();
  expect(code).toBe(0);
  expect(stderr).toContain('Total cost: 860');
  expect(stub.peak).toBeLessThanOrEqual(3);
});

test('a rate holds across runs, and a call that could never fit it fails by name', async () => {
  const stub = await startStub(echo);
  const run = createRunner();
  const nlp = { url: stub.url, rate: { limit: '10/1500ms', of: 'cost' } };
  const definition = { services: { nlp }, steps: [ask('nlp', { cost: '${doc.id}' })] };
  const startedAt = performance.now();
  await run(definition, [{ id: 6 }]);
  const second = await run(definition, [{ id: 7 }, { id: 11 }]);
  expect(stub.calls[1].at - startedAt).toBeGreaterThanOrEqual(1500);
  expect(second.results.map(({ error }) => error?.code)).toEqual([undefined, 'limit.cost']);
});

test('waiting tasks say why', async () => {
  const held = await startStub(() => undefined);
  const quick = await startStub(echo);
  const failing = await startStub(() => reply(500));
  const services = {
    held: { url: held.url, concurrency: 1 },
    rated: { url: quick.url, rate: '1/min' },
    batched: { url: quick.url },
    failing: { url: failing.url, retry: { attempts: 50, delay: '2s', maxDelay: '2s' } },
  };
  const batched = {
    http: { service: 'batched', path: '/', body: '${batch}' },
    batch: { item: '${doc.id}', wait: '1m' },
  };
  const parallel = Object.fromEntries(
    Object.keys(services).map((name) => [name, [ask(name, { into: name, ...(name === 'batched' && batched) })]]),
  );
  const missing = new Set([
    'held: its reply',
    'held: a free slot',
    'rated: its rate of 1 calls per 1m',
    'batched: more items for a batched call',
    'a retry after http.500',
  ]);
  const stopper = new AbortController();
  const onProgress = ({ waits }) => {
    for (const { reason } of waits) missing.delete(reason);
    if (missing.size === 0) stopper.abort();
  };
  const forceSignal = AbortSignal.any([stopper.signal, AbortSignal.timeout(20_000)]);
  const run = await runOnce({ services, steps: [{ id: 'all', parallel }] }, 2, { onProgress, forceSignal });
  expect([...missing], [...run.reasons].join('; ')).toEqual([]);
});

test('documents for another service get past a thousand that wait for a paused one', async () => {
  const paused = await startStub(() => reply(429, {}, { 'retry-after': '300' }));
  const stopper = new AbortController();
  const other = await startStub((call, { calls }) => {
    if (calls.length === 100) stopper.abort();
    return echo(call);
  });
  const services = { paused: { url: paused.url }, other: { url: other.url } };
  const steps = [ask('paused', { when: '${doc.id < 1000}' }), ask('other', { when: '${doc.id >= 1000}' })];
  expect(await runOnce({ services, steps }, 1100, { signal: stopper.signal })).toMatchObject({
    completed: 100,
    failed: 0,
  });
});

test('batched calls to a service that fails from its first call cost no attempt', async () => {
  const stub = await startStub(({ body }, { calls }) => (calls.length <= 14 ? reply(500) : body));
  const step = { id: 'many', http: { service: 'nlp', body: '${batch}' }, batch: { item: '${doc.id}', size: 32 } };
  const run = await runOnce({ services: { nlp: { url: stub.url, retry: once } }, steps: [step] }, 3000);
  expect(run).toMatchObject({ completed: 3000, failed: 0 });
  expect(run.notices).toContain('service nlp is back');
});
