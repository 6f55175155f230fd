import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Client } from '#dist/client/index.js';
import { numbered } from '../support/project.js';
import { startServer } from '../support/serve.js';

const working = (settings = {}) => ({
  steps: [{ id: 'a', worker: { queue: 'q/1', ...settings }, into: 'a', retry: { attempts: 2, delay: '1ms' } }],
});

async function start(definition, files = {}) {
  const server = await startServer(files);
  const client = new Client({ url: server.url });
  await client.pipelines.put('p', definition);
  const work = (handler, options = {}) => {
    const worker = client.work('q/1', handler, options);
    onTestFinished(() => worker.stop(0));
    return worker;
  };
  return { server, client, work };
}

const until = (condition) => vi.waitUntil(condition, { timeout: 60_000 });

test('values come back as they went, and refusals are ApiErrors', async () => {
  const { client, work } = await start(working());
  work((input) => input);
  const document = { long: 2n ** 70n, odd: '\0\ud800', ['__proto__']: 1 };
  const job = await client.jobs.run('p', document, { labels: { kind: 'a:b' }, externalId: 'x/1' });
  expect(Object.entries(job.document.a)).toEqual(Object.entries(document));
  expect((await client.jobs.search({ labels: { kind: 'a:b' } })).jobs).toMatchObject([{ externalId: 'x/1' }]);
  await expect(client.jobs.get('../queues')).rejects.toMatchObject({ name: 'ApiError', status: 404, code: 'unknown' });
  await expect(client.jobs.submit('p', { n: Number.NaN })).rejects.toThrow('cannot be held in JSON');
});

test('a submission whose reply is lost is tried again and makes one job; a rerun is not tried again', async () => {
  const { server, client } = await start({ steps: [{ id: 'a', set: 1 }] });
  let cuts = 1;
  const proxy = createServer((near) => {
    const far = connect(new URL(server.url).port, '127.0.0.1');
    for (const socket of [near, far]) socket.on('error', () => {});
    near.pipe(far).on('data', (bytes) => (cuts-- > 0 ? near.destroy() : near.write(bytes)));
  }).listen(0, '127.0.0.1');
  await once(proxy, 'listening');
  onTestFinished(() => void proxy.close());
  const distant = new Client({ url: `http://127.0.0.1:${proxy.address().port}` });
  const { id } = await distant.jobs.run('p', {});
  expect([cuts < 0, (await client.jobs.search()).total]).toEqual([true, 1]);
  cuts = 1;
  await expect(distant.jobs.rerun(id)).rejects.toMatchObject({ status: 0 });
  expect((await client.jobs.ended(id)).generation).toBe(1);
});

test('a worker keeps to its concurrency, and does each task once across a crash of the server', async () => {
  const { server, client, work } = await start(working());
  const jobs = await Promise.all(numbered(60).map((document) => client.jobs.submit('p', document)));
  let open = () => {};
  const gate = new Promise((resolve) => (open = resolve));
  const seen = [];
  const notices = [];
  const handler = async ({ id }) => {
    seen.push(id);
    await gate;
    return id * 2;
  };
  work(handler, { concurrency: 5, onNotice: (notice) => notices.push(notice) });
  await until(() => seen.length >= 5);
  await server.kill();
  expect(seen).toHaveLength(5);
  open();
  await until(() => notices.length > 0);
  await server.start();
  const ended = await Promise.all(jobs.map(({ id }) => client.jobs.ended(id)));
  expect(ended.map(({ document }) => document.a)).toEqual(numbered(60).map(({ id }) => id * 2));
  expect(seen).toHaveLength(60);
});

test('heartbeats keep a lease and show progress, and a cancel aborts the handler', async () => {
  const { client, work } = await start(working({ lease: '8s' }));
  const aborted = [];
  work(async (_input, { signal, heartbeat }) => {
    await new Promise((resolve) => setTimeout(resolve, 8500));
    heartbeat({ page: 7 });
    aborted.push(await once(signal, 'abort'));
  });
  const { id } = await client.jobs.submit('p', {});
  await until(async () => (await client.jobs.get(id)).tasks.at(-1).progress);
  expect((await client.jobs.get(id)).tasks).toMatchObject([{ status: 'running', progress: { page: 7 } }]);
  await client.jobs.cancel(id);
  await until(() => aborted.length === 1);
});

test('errors are retried or final, and a result that cannot be sent fails its own task alone', async () => {
  const { client, work } = await start(working(), { 'millrace.yaml': 'limits: { bodySize: 10KB }' });
  const handlers = [
    () => Promise.reject(new Error('flaky')),
    () => Promise.reject(Object.assign(new Error('bad'), { retry: false })),
    () => Promise.reject(Object.assign(new Error('gone'), { status: 404 })),
    () => new Map(),
    () => 'x'.repeat(20_000),
    () => 'fine',
  ];
  const jobs = await Promise.all(handlers.map((_, id) => client.jobs.submit('p', { id })));
  work(({ id }) => handlers[id]());
  expect(await Promise.all(jobs.map(({ id }) => client.jobs.ended(id)))).toMatchObject([
    { error: { message: 'flaky', attempts: 2 } },
    { error: { message: 'bad', attempts: 1 } },
    { error: { message: 'gone', attempts: 1 } },
    { error: { message: 'a Map cannot be held in JSON', attempts: 1 } },
    { error: { code: 'worker.limit', attempts: 1 } },
    { document: { a: 'fine' } },
  ]);
});

test('a stop lets tasks finish within the grace, and puts the rest back', async () => {
  const { client, work } = await start(working());
  const [quick, stuck] = await Promise.all([0, 1].map((id) => client.jobs.submit('p', { id })));
  const finishers = [];
  const worker = work(({ id }) => new Promise((resolve) => (finishers[id] = resolve)));
  await until(() => finishers[0] && finishers[1]);
  worker.stop(60_000);
  finishers[0]('done');
  expect((await client.jobs.ended(quick.id)).document.a).toBe('done');
  await worker.stop(0);
  expect(await client.tasks.claim('q/1')).toMatchObject([{ job: stuck.id, attempt: 1 }]);
});

test('claims made at once get different tasks', async () => {
  const { client } = await start(working());
  await client.batches.submit('p', numbered(40));
  const claims = await Promise.all(numbered(8).map(() => client.tasks.claim('q/1', { max: 5, wait: '30s' })));
  expect(new Set(claims.flat().map(({ id }) => id)).size).toBe(40);
  expect(await client.queues()).toEqual({ queues: [{ queue: 'q/1', queued: 0, running: 40 }] });
});

test("a batch's output goes on after a crash, and events, bulk actions and webhooks are within reach", async () => {
  const { server, client } = await start(working());
  const events = (await client.events({ type: 'job' }))[Symbol.asyncIterator]();
  const { id } = await client.batches.submit('p', numbered(2));
  expect((await events.next()).value).toMatchObject({ type: 'job.running', batch: id });
  await events.return();
  const output = client.batches.output(id);
  const [task] = await client.tasks.claim('q/1', { wait: '30s' });
  await client.tasks.complete(task.id, 'a\u2028b');
  expect((await output.next()).value.outputs).toEqual([{ id: 0, a: 'a\u2028b' }]);
  await server.kill();
  await server.start();
  expect(await client.jobs.bulk('cancel', { batch: id })).toMatchObject({ changed: 1 });
  expect((await output.next()).value).toMatchObject({ position: 1, status: 'cancelled' });
  expect((await output.next()).done).toBe(true);
  const hook = await client.webhooks.create({ url: server.url, events: ['job.dropped'] });
  expect(await client.webhooks.secret(hook.id)).toEqual({ secret: hook.secret });
  await client.webhooks.delete(hook.id);
  expect(await client.webhooks.list()).toEqual({ webhooks: [] });
});

test('a service is paused and resumed', async () => {
  const services = { ocr: { url: 'http://127.0.0.1:1' } };
  const { client } = await start({ services, steps: [{ id: 'a', http: { service: 'ocr' } }] });
  expect((await client.services.pause('ocr', 'upgrade')).services).toMatchObject([{ paused: { reason: 'upgrade' } }]);
  await client.services.resume('ocr');
  expect((await client.services.list()).services.map(({ paused }) => paused)).toEqual([undefined]);
});
