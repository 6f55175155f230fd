import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { numbered } from '../support/project.js';
import { reply, startStub } from '../support/stub.js';
import { ask, createRunner, echo, runOnce } from './library.js';

const cached = ({ url }, step = {}, service = {}) => ({
  services: { nlp: { url, retry: { delay: '1ms' }, ...service } },
  steps: [ask('nlp', { cache: true, ...step })],
});
const copies = (count) => Array.from({ length: count }, () => ({ id: 1 }));

test('an identical request is made once, in flight and across runs', async () => {
  const stub = await startStub((call) => sleep(30, echo(call)));
  const run = createRunner();
  const documents = numbered(600).map(({ id }) => ({ id: id % 3 }));
  expect((await run(cached(stub), documents)).replies).toEqual(documents);
  expect((await run(cached(stub), documents)).steps[0]).toMatchObject({ calls: 0, reused: 600 });
  expect(stub.calls).toHaveLength(3);
});

test('a result is used only within its lifetime', async () => {
  const stub = await startStub(echo);
  const run = createRunner();
  await run(cached(stub, { cache: '1h' }), 1);
  await run(cached(stub, { cache: '1h' }), 1);
  expect(stub.calls).toHaveLength(1);
  await sleep(60);
  await run(cached(stub, { cache: '50ms' }), 1);
  expect(stub.calls).toHaveLength(2);
});

test('a rejected reply is neither cached nor shared', async () => {
  const stub = await startStub((_call, { calls }) => ({ good: calls.length > 1 }));
  const run = createRunner();
  const definition = cached(stub, { expect: '${output.good}' });
  expect((await run(definition, copies(5))).replies).toEqual(Array(5).fill({ good: true }));
  const calls = stub.calls.length;
  expect((await run(definition, copies(1))).replies).toEqual([{ good: true }]);
  expect(stub.calls).toHaveLength(calls);
});

test('a cached reply that a stricter step rejects is asked for again and replaced', async () => {
  const stub = await startStub((_call, { calls }) => ({ score: calls.length }));
  const run = createRunner();
  await run(cached(stub), 1);
  const stricter = cached(stub, { expect: '${output.score > 1}', retry: { attempts: 1 } });
  expect((await run(stricter, 1)).replies).toEqual([{ score: 2 }]);
  expect((await run(cached(stub), 1)).replies).toEqual([{ score: 2 }]);
});

test("one document's failure is not handed to those with the same request", async () => {
  const stub = await startStub((call, { calls }) => (calls.length === 1 ? reply(400) : echo(call)));
  expect(await runOnce(cached(stub), copies(5))).toMatchObject({ completed: 4, failed: 1 });
  expect(stub.calls).toHaveLength(2);
});

test('a rotated credential keeps the cache, and another header does not', async () => {
  const stub = await startStub(echo);
  const run = createRunner();
  const definition = cached(stub, {}, { headers: { authorization: 'Bearer ${env.TOKEN}', 'x-model': '${env.MODEL}' } });
  await run(definition, 1, { env: { TOKEN: 'the-first-token', MODEL: 'small' } });
  await run(definition, 1, { env: { TOKEN: 'the-second-token', MODEL: 'small' } });
  expect(stub.calls).toHaveLength(1);
  await run(definition, 1, { env: { TOKEN: 'the-second-token', MODEL: 'large' } });
  expect(stub.calls).toHaveLength(2);
});

test('after a later step is edited, the earlier ones make no calls', async () => {
  const stub = await startStub((call) => (call.path === '/wrong' ? reply(404) : echo(call)));
  const run = createRunner();
  const definition = (path) => ({
    services: { nlp: { url: stub.url } },
    steps: [ask(), { id: 'last', http: { service: 'nlp', path, body: {} } }],
  });
  expect((await run(definition('/wrong'), 20)).failed).toBe(20);
  expect((await run(definition('/right'), 20)).steps.map(({ calls }) => calls)).toEqual([0, 20]);
});
