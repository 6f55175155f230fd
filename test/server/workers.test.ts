import { expect, test } from 'vitest';
import { startServer } from '../support/serve.js';

const pipeline = (settings = {}, more = {}, top = {}) => ({
  ...top,
  steps: [{ id: 'a', worker: { queue: 'q', ...settings }, into: 'a', retry: { delay: '1ms' }, ...more }],
});

async function start(definition) {
  const server = await startServer();
  await server.register('p', definition);
  const claim = async (body = {}) => (await server.ok('POST', '/v1/queues/q/claim', { wait: '30s', ...body })).tasks;
  const say = (task, verb, body = {}) => server.call('POST', `/v1/tasks/${task.id}/${verb}`, body);
  return { server, claim, say };
}

test('a task is claimed, shows its progress and is completed once, with exact values, across a crash', async () => {
  const { server, claim, say } = await start(pipeline());
  const waiting = server.call('POST', '/v1/queues/q/claim', { wait: '30s', worker: 'w1' });
  const { id } = await server.submit('p', '{"n":12345678901234567890}');
  const { text, body } = await waiting;
  const [task] = body.tasks;
  expect(text).toContain('"input":{"n":12345678901234567890}');
  expect(task).toMatchObject({ job: id, pipeline: 'p', step: 'a', attempt: 1, leaseMs: 60_000 });
  expect((await say(task, 'heartbeat', { progress: { page: 2 } })).status).toBe(200);
  expect((await say(task, 'heartbeat', { progress: 'x'.repeat(20_000) })).status).toBe(413);
  await server.kill();
  await server.start();
  expect((await server.job(id)).tasks).toMatchObject([{ status: 'running', worker: 'w1', progress: { page: 2 } }]);
  expect(await server.ok('GET', '/v1/queues')).toEqual({ queues: [{ queue: 'q', queued: 0, running: 1 }] });
  expect(await claim({ wait: 0 })).toEqual([]);
  expect((await say(task, 'complete', { result: 1 })).status).toBe(400);
  expect((await say(task, 'complete', '{"output":{"__proto__":1.10}}')).body).toEqual({ id: task.id, repeat: false });
  expect((await say(task, 'complete', { output: 2 })).body).toEqual({ id: task.id, repeat: true });
  expect((await say(task, 'fail')).status).toBe(409);
  expect((await server.call('GET', `/v1/jobs/${id}`)).text).toContain('"a":{"__proto__":1.10}');
  for (const unknown of ['nonsense', `${id}.99`]) expect((await say({ id: unknown }, 'complete')).status).toBe(404);
});

test('a failure is retried unless it is final, a release costs no attempt, and a cancel shows as 409', async () => {
  const { server, claim, say } = await start(pipeline());
  const { id } = await server.submit('p');
  const [first] = await claim();
  await say(first, 'release');
  expect(await claim()).toMatchObject([{ id: first.id, attempt: 1 }]);
  await say(first, 'fail', { message: 'busy' });
  const [second] = await claim();
  expect([second.attempt, second.idempotencyKey]).toEqual([2, first.idempotencyKey]);
  expect((await say(first, 'fail', { message: 'busy' })).body.repeat).toBe(true);
  expect((await say(first, 'complete')).status).toBe(409);
  await say(second, 'fail', { message: 'unreadable', retry: false, code: 'pdf' });
  expect((await server.ended(id)).error).toMatchObject({ code: 'worker.pdf', message: 'unreadable', attempts: 2 });

  await server.register('p', pipeline({}, {}, { timeout: '1s' }));
  const timed = await server.submit('p');
  await server.ended(timed.id);
  expect((await say({ id: `${timed.id}.1` }, 'heartbeat')).status).toBe(409);
});

test("a silent worker's task goes to another, and its late result is refused", async () => {
  const { server, claim, say } = await start(pipeline({ lease: '100ms' }));
  await server.submit('p');
  const [silent] = await claim();
  expect(await claim()).toMatchObject([{ attempt: 2 }]);
  expect((await say(silent, 'complete')).body).toMatchObject({ status: 409, code: 'stale' });
});

test('reports go many to a call, also with a claim, and a result past the limit fails its step', async () => {
  const { server, claim } = await start(pipeline({}, {}, { limits: { replySize: '1KB' } }));
  const jobs = [];
  for (const n of [0, 1, 2]) jobs.push(await server.submit('p', { n }));
  const [small, large] = await claim({ max: 2 });
  const reports = [
    { id: small.id, type: 'complete', output: 'ok' },
    { id: 'nonsense', type: 'heartbeat' },
    { id: large.id, type: 'complete', output: 'x'.repeat(2000) },
  ];
  const { tasks, results } = await server.ok('POST', '/v1/queues/q/claim', { max: 5, reports });
  expect(results.map(({ status }) => status)).toEqual([200, 404, 200]);
  expect(tasks.map(({ input }) => input)).toEqual([{ n: 2 }]);
  await server.ok('POST', '/v1/tasks/reports', { reports: [{ id: tasks[0].id, type: 'complete' }] });
  expect(await Promise.all(jobs.map(({ id }) => server.ended(id)))).toMatchObject([
    { document: { a: 'ok' } },
    { status: 'failed', error: { code: 'limit.replySize' } },
    { document: { a: null } },
  ]);
});
