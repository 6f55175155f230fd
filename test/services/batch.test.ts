import { expect, test } from 'vitest';
import { numbered } from '../support/project.js';
import { reply, startStub } from '../support/stub.js';
import { createRunner, runOnce } from './library.js';

const double = ({ body }) => ({ results: body.items.map((item) => item * 2) });
const doubles = (count) => numbered(count).map(({ id }) => id * 2);
const sizes = ({ calls }) => calls.map(({ body }) => body.items.length);
const keys = ({ calls }) => calls.map(({ headers }) => headers['idempotency-key']);

const step = ({ batch = {}, body = {}, ...more } = {}) => ({
  id: 'double',
  http: { service: 'nlp', path: '/', body: { items: '${batch}', ...body } },
  batch: { item: '${doc.id}', size: 8, wait: '200ms', results: '${result.results}', ...batch },
  retry: { attempts: 1 },
  into: 'reply',
  ...more,
});
const pipeline = ({ url }, only = step()) => ({ services: { nlp: { url } }, steps: [only] });

test('1,000 documents at size 32 take at most 40 calls, and each gets its own result', async () => {
  const stub = await startStub(double);
  const run = await runOnce(pipeline(stub, step({ batch: { size: 32, wait: undefined } })), 1000);
  expect(run.replies).toEqual(doubles(1000));
  expect(stub.calls.length).toBeLessThanOrEqual(40);
  expect(Math.max(...sizes(stub))).toBe(32);
});

test('only documents that agree on the rest of the request share a call', async () => {
  const stub = await startStub(({ body }) => ({ results: body.items.map((item) => `${body.lang}${item}`) }));
  const documents = numbered(48, (id) => ({ lang: ['en', 'fr', 'de'][id % 3] }));
  const run = await runOnce(pipeline(stub, step({ body: { lang: '${doc.lang}' } })), documents);
  expect(run.replies).toEqual(documents.map(({ id, lang }) => `${lang}${id}`));
  expect(stub.calls).toHaveLength(6);
});

test('a call stays within its cost, and an item above it goes alone', async () => {
  const stub = await startStub(double);
  const run = await runOnce(pipeline(stub, step({ cost: '${doc.id}', batch: { cost: 20 } })), 24);
  expect(run.replies).toEqual(doubles(24));
  expect(run.steps[0].cost).toBe(276);
  const shared = stub.calls.map(({ body }) => body.items).filter((items) => items.length > 1);
  expect(Math.max(...shared.map((items) => items.reduce((sum, item) => sum + item)))).toBeLessThanOrEqual(20);
});

test.each([400, 413, 422, 500])('a call that meets HTTP %i is halved until the bad item fails alone', async (code) => {
  const stub = await startStub((call) => (call.body.items.includes(13) ? reply(code) : double(call)));
  const run = await runOnce(pipeline(stub), 32);
  expect(run.replies).toEqual(doubles(32).with(13, undefined));
  expect(run.results[13].error.code).toBe(`http.${code}`);
  expect(stub.calls.length).toBeLessThanOrEqual(11);
  expect(new Set(keys(stub)).size).toBe(new Set(stub.calls.map(({ text }) => text)).size);
});

test.each([
  [429, 3],
  [503, 3],
  [500, 1],
])('a call that meets HTTP %i %i times is sent again whole, under the same key', async (code, times) => {
  const stub = await startStub((call, { calls }) => (calls.length <= times ? reply(code) : double(call)));
  expect((await runOnce(pipeline(stub), 8)).replies).toEqual(doubles(8));
  expect(sizes(stub)).toEqual(Array(times + 1).fill(8));
  expect(new Set(keys(stub)).size).toBe(1);
});

test('an outage that meets only a few calls uses up no attempts', async () => {
  // The first call is answered. The outage then lasts until the other two are halved to single items.
  const stub = await startStub((call, { calls }) =>
    calls.length > 1 && calls.length <= 27 ? reply(500) : double(call),
  );
  expect((await runOnce(pipeline(stub), 24)).replies).toEqual(doubles(24));
});

test('a reply of the wrong length is an error, and gives nobody a wrong result', async () => {
  const stub = await startStub((call) => ({ results: double(call).results.filter((result) => result !== 6) }));
  const run = await runOnce(pipeline(stub), 8);
  expect(run.replies).toEqual(doubles(8).with(3, undefined));
  expect(run.results[3].error.message).toContain('wrong length');
});

test('the cache is kept per item', async () => {
  const stub = await startStub(double);
  const run = createRunner();
  const definition = pipeline(stub, step({ cache: true }));
  await run(definition, [...numbered(10), ...numbered(10)]);
  expect((await run(definition, 16)).replies).toEqual(doubles(16));
  const sent = stub.calls.flatMap(({ body }) => body.items).sort((first, second) => first - second);
  expect(sent).toEqual(numbered(16).map(({ id }) => id));
});

test('the items of different documents share calls inside forEach', async () => {
  const stub = await startStub(double);
  const inner = step({ batch: { item: '${item}', size: 32 }, into: undefined });
  const each = { id: 'each', forEach: { in: '${doc.parts}', steps: [inner] }, into: 'reply' };
  const documents = numbered(200, (id) => ({ parts: [id, id + 1000, id + 2000] }));
  const run = await runOnce(pipeline(stub, each), documents);
  expect(run.replies).toEqual(documents.map(({ parts }) => parts.map((part) => part * 2)));
  expect(stub.calls.length).toBeLessThanOrEqual(25);
});

test('an item that is refused for good fails alone', { timeout: 240_000 }, async () => {
  const stub = await startStub(({ body }) => (body.includes(1) ? reply(503) : body));
  const step = { id: 'many', http: { service: 'nlp', body: '${batch}' }, batch: { item: '${doc.id}', size: 2 } };
  const run = await runOnce({ services: { nlp: { url: stub.url } }, steps: [step] }, 40);
  expect(run.results.filter(({ error }) => error)).toMatchObject([{ position: 1, error: { code: 'http.503' } }]);
});
