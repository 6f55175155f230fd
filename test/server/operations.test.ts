import { readdirSync, statSync } from 'node:fs';
import { expect, test, vi } from 'vitest';
import { numbered } from '../support/project.js';
import { startServer } from '../support/serve.js';
import { onPostgres } from '../support/store.js';
import { reply, startStub } from '../support/stub.js';

const patiently = { timeout: 60_000, interval: 100 };
const image = ({ body }) => reply(200, Buffer.from(`\xff${body.id}`, 'latin1'), { 'content-type': 'image/png' });
const stepsFor = (stub) => [
  { id: 'draw', http: { url: stub.url, body: { id: '${doc.id}' } }, into: 'picture' },
  { id: 'hold', when: '${doc.hold}', wait: { signal: 'go' } },
  { id: 'bad', when: '${doc.bad}', stop: 'failed' },
];
const blobsOf = ({ project }, data = '.millrace') =>
  readdirSync(project.path(`${data}/blobs`))
    .filter((name) => name.length === 64)
    .sort();

// These two look into the data folder.
test.skipIf(onPostgres())(
  'retention keeps the disk level, and leaves unfinished jobs and their blobs and large values',
  async () => {
    const stub = await startStub(image);
    const server = await startServer({ 'millrace.yaml': { retention: { jobs: '300ms', failed: '1h', blobs: '3s' } } });
    await server.register('p', { steps: stepsFor(stub) });
    const text = 'shared '.repeat(2000);
    const held = await server.submit('p', { id: -1, hold: true, text });
    const failed = await server.submit('p', { id: -2, bad: true }, '?wait=30s');
    const sizes = [];
    for (let round = 0; round < 3; round++) {
      const documents = numbered(60, (id) => ({ text, own: `${round} ${id} `.repeat(20_000) }));
      await Promise.all(documents.map((document) => server.submit('p', document, '?wait=30s')));
      await vi.waitUntil(async () => (await server.ok('GET', '/v1/jobs')).total === 2, patiently);
      await server.stop();
      sizes.push(statSync(server.project.path('.millrace/millrace.db')).size);
      await server.start();
    }
    expect(sizes[2]).toBeLessThan(sizes[0] + 60 * 100_000);
    const { document } = await server.job(held.id);
    expect(document.text).toBe(text);
    await expect
      .poll(() => blobsOf(server), patiently)
      .toEqual([document.picture.$blob, failed.document.picture.$blob].sort());
  },
);

test.skipIf(onPostgres())('a backup taken while the server runs is a data folder that goes on from there', async () => {
  const stub = await startStub(image);
  const server = await startServer();
  await server.register('p', { steps: stepsFor(stub) });
  const { id } = await server.submit('p', { id: 1, hold: true });
  await vi.waitUntil(async () => (await server.job(id)).step === 'hold', patiently);
  expect(await server.project.millrace(['backup', 'copy'])).toMatchObject({
    code: 0,
    stderr: expect.stringMatching(/1 job and 1 blob/),
  });
  expect(await server.project.millrace(['backup', 'copy'])).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/not empty/),
  });
  const restored = await startServer({}, { project: server.project, flags: ['--data', 'copy'] });
  await restored.ok('POST', `/v1/jobs/${id}/signals/go`, {});
  expect(blobsOf(restored, 'copy')).toEqual([(await restored.ended(id)).document.picture.$blob]);
  expect(stub.calls).toHaveLength(1);
});

test('a stop lets the call in flight finish, so it is not made again; the log is JSON', async () => {
  const held = [];
  const stub = await startStub(() => new Promise((resolve) => held.push(resolve)));
  const server = await startServer();
  await server.register('p', { steps: [{ id: 'slow', http: { url: stub.url }, into: 'answer' }] });
  const { id } = await server.submit('p');
  await vi.waitUntil(() => held.length === 1, patiently);
  expect((await server.call('GET', '/readyz')).status).toBe(200);
  const stopped = server.stop();
  await vi.waitUntil(
    () =>
      server.call('GET', '/readyz').then(
        ({ status }) => status !== 200,
        () => true,
      ),
    patiently,
  );
  held[0](42);
  const { code, stderr } = await stopped;
  expect(code).toBe(0);
  expect(
    stderr
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line).msg),
  ).toContain('listening');
  await server.start();
  expect([(await server.ended(id)).document, stub.calls.length]).toEqual([{ answer: 42 }, 1]);
});

test('metrics count jobs, steps and queues, and a name stays a label', async () => {
  const server = await startServer();
  await server.register(encodeURIComponent('a"b'), {
    steps: [
      { id: 'one', set: 1 },
      { id: 'two', worker: { queue: 'q' } },
    ],
  });
  await server.submit(encodeURIComponent('a"b'));
  const { text, headers } = await server.call('GET', '/metrics');
  expect(headers.get('content-type')).toContain('text/plain');
  expect(text).toContain('millrace_jobs{tenant="default",pipeline="a\\"b",status="running"} 1');
  expect(text).toContain('millrace_steps_total{tenant="default",pipeline="a\\"b",step="one",outcome="completed"} 1');
  expect(text).toContain('millrace_queue_tasks{tenant="default",queue="q",status="queued"} 1');
  expect(text).toContain('process_resident_memory_bytes');
});

test('retention keeps a job until its events are delivered', async () => {
  const receiver = await startStub(() => ({}));
  await receiver.stop();
  const server = await startServer({ 'millrace.yaml': { retention: '100ms' } });
  for (const name of ['told', 'untold']) await server.register(name, { steps: [{ id: 'one', set: 1 }] });
  await server.ok('POST', '/v1/webhooks', { url: receiver.url, events: ['job.completed'], pipelines: ['told'] });
  const [kept, other] = [await server.submit('told'), await server.submit('untold')];
  const statusOf = async ({ id }) => (await server.call('GET', `/v1/jobs/${id}`)).status;
  await expect.poll(() => statusOf(other), patiently).toBe(404);
  expect(await statusOf(kept)).toBe(200);
  expect((await server.call('GET', '/metrics')).text).toMatch(/millrace_outbox_events\{.*"pending"\} 1/);
  await receiver.start();
  await expect.poll(() => statusOf(kept), patiently).toBe(404);
  expect(receiver.calls.map(({ body }) => body.data.id)).toEqual([kept.id]);
});

test('retention also drops results that were cached with no lifetime', async () => {
  const stub = await startStub(() => ({}));
  const server = await startServer({ 'millrace.yaml': { retention: '100ms' } });
  const steps = ['endless', 'timed'].map((id) => ({
    id,
    http: { url: `${stub.url}/${id}` },
    cache: id === 'timed' ? '1h' : true,
  }));
  await server.register('p', { steps });
  const callsTo = (id) => stub.calls.filter(({ path }) => path === `/${id}`).length;
  await vi.waitUntil(
    () => server.call('POST', '/v1/pipelines/p/jobs?wait=30s', {}).then(() => callsTo('endless') > 1),
    patiently,
  );
  expect(callsTo('timed')).toBe(1);
});
