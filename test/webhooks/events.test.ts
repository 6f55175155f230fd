import { Webhook } from 'standardwebhooks';
import { expect, test } from 'vitest';
import { createProject } from '../support/project.js';
import { startServer } from '../support/serve.js';
import { eventsOfTwoSteps, startReceiver, subscribe, twoSteps, until } from './support.js';

const verify = (secret, { text, headers }) => new Webhook(secret).verify(text, headers);

test('each transition arrives signed and in order, with the job as it was then', async () => {
  const [server, receiver] = await Promise.all([startServer(), startReceiver()]);
  await server.register('p', twoSteps);
  const hook = await subscribe(server, receiver, { url: `${receiver.url}/in?x=1`, headers: { 'X-Team': 'a' } });
  const { id } = await server.submit('p', '{"big":12345678901234567890,"text":"é\\u0000\\ud800"}');
  const events = await receiver.received(4);
  expect(receiver.typesOf(id)).toEqual(eventsOfTwoSteps);
  for (const call of receiver.calls) {
    expect(verify(hook.secret, call)).toEqual(call.body);
    expect(call).toMatchObject({ method: 'POST', url: '/in?x=1', headers: { 'x-team': 'a' } });
  }
  const sequences = events.map(({ sequence }) => sequence);
  expect(sequences).toEqual([...new Set(sequences)].sort((a, b) => a - b));
  expect(Object.keys(events[0].data.document)).toEqual(['big', 'text']);
  expect(events[1].data).toMatchObject({ job: id, step: 'first', output: 1 });
  const job = await server.job(id);
  expect(job).toMatchObject(events[3].data);
  expect(events[3].timestamp).toBe(job.endedAt);
  expect(receiver.calls[3].text).toContain('{"big":12345678901234567890,"text":"é\\u0000\\ud800","a":1,"b":2}');
});

test("a worker's task reports each status, and no heartbeat", async () => {
  const [server, receiver] = await Promise.all([startServer(), startReceiver()]);
  await server.register('p', { steps: [{ id: 'w', worker: { queue: 'q' }, retry: { attempts: 2, delay: '1ms' } }] });
  await subscribe(server, receiver);
  const { id } = await server.submit('p');
  const claim = async () => (await server.ok('POST', '/v1/queues/q/claim', { wait: '30s' })).tasks[0].id;
  const first = await claim();
  await server.ok('POST', `/v1/tasks/${first}/heartbeat`, { progress: 1 });
  await server.ok('POST', `/v1/tasks/${first}/fail`, { message: 'no', retry: true });
  await claim();
  for (const verb of ['pause', 'resume', 'cancel']) await server.ok('POST', `/v1/jobs/${id}/${verb}`);
  await receiver.received(10);
  expect(receiver.typesOf(id)).toEqual([
    ...['job.running', 'task.queued', 'task.running', 'task.failed', 'task.queued', 'task.running'],
    ...['job.paused', 'job.running', 'task.cancelled', 'job.cancelled'],
  ]);
});

test('a subscription gets its events and pipelines, and children only if it asks', async () => {
  const [server, receiver] = await Promise.all([startServer(), startReceiver()]);
  await server.register('p', twoSteps);
  await server.register('fan', { steps: [{ id: 'each', forEach: { in: '${[1, 2]}', steps: [{ id: 's', set: 1 }] } }] });
  const wishes = {
    ends: { events: ['job.completed'] },
    family: { events: ['job.completed'], children: true, pipelines: ['fan'] },
    tasks: { events: ['task.*'], pipelines: ['p'] },
  };
  const hooks = [];
  for (const [name, wish] of Object.entries(wishes)) {
    hooks.push(await subscribe(server, receiver, { url: `${receiver.url}/${name}`, ...wish }));
  }
  const plain = await server.submit('p', {}, '?wait=60s');
  const fan = await server.submit('fan', {}, '?wait=60s');
  await server.call('POST', '/v1/pipelines/p/jobs', {}, { 'idempotency-key': 'k' });
  await server.call('POST', '/v1/pipelines/p/jobs', {}, { 'idempotency-key': 'k' });
  for (const hook of hooks) await hook.drained();
  const at = (path) => receiver.calls.filter((call) => call.path === path).map(({ body }) => body.data);
  expect(at('/ends').map(({ id }) => id)).toEqual(expect.arrayContaining([plain.id, fan.id]));
  expect(at('/ends')).toHaveLength(3);
  expect(
    at('/family')
      .map(({ parent }) => parent)
      .sort(),
  ).toEqual([fan.id, fan.id, undefined]);
  expect(
    at('/tasks')
      .map(({ step }) => step)
      .sort(),
  ).toEqual(['first', 'first', 'second', 'second']);
});

test('subscriptions are checked, listed without secrets, kept over a restart and deleted', async () => {
  const [server, receiver] = await Promise.all([startServer(), startReceiver()]);
  const bad = [
    ...[{ url: 'ftp://127.0.0.1/' }, { events: [] }, { events: ['job.done'] }, { secret: 'short' }, { evnts: [] }],
    ...[{ headers: { 'webhook-id': 'x' } }, { headers: { a: 'b\r\nc: d' } }, { timeout: 5 }],
  ];
  for (const each of bad) {
    expect((await server.call('POST', '/v1/webhooks', { url: receiver.url, events: ['*'], ...each })).status).toBe(400);
  }
  await server.register('p', twoSteps);
  const hook = await subscribe(server, receiver, { url: receiver.url.replace('//', '//me:sesame@') });
  await server.kill();
  await server.start();
  const list = await server.call('GET', '/v1/webhooks');
  expect(list.body.webhooks).toMatchObject([{ id: hook.id, url: `${receiver.url}/`, source: 'api', events: ['*'] }]);
  expect(list.text).not.toMatch(/sesame|whsec/);
  await server.submit('p');
  await receiver.received(4);
  expect(receiver.calls[0].headers.authorization).toBe(`Basic ${btoa('me:sesame')}`);

  await server.ok('DELETE', hook.path);
  expect((await server.call('GET', hook.path)).status).toBe(404);
  const witness = await subscribe(server, receiver, { events: ['job.completed'] });
  await server.submit('p', {}, '?wait=60s');
  await witness.drained();
  expect(receiver.calls).toHaveLength(5);
});

test("the config's subscriptions keep their secret and backlog over a restart, and a change of URL", async () => {
  const [old, receiver] = await Promise.all([startReceiver(), startReceiver()]);
  await old.stop();
  const config = (url) => ({ webhooks: [{ name: 'audit', url, events: ['job.completed'] }] });
  const server = await startServer({ 'millrace.yaml': config(old.url) });
  await server.register('p', twoSteps);
  const { secret } = await server.ok('GET', '/v1/webhooks/audit/secret');
  const { id } = await server.submit('p', {}, '?wait=60s');
  expect((await server.call('DELETE', '/v1/webhooks/audit')).status).toBe(409);
  const restartWith = async (content) => {
    expect((await server.stop()).code).toBe(0);
    server.project.write('millrace.yaml', content);
    await server.start();
  };
  await restartWith({});
  await until(() => server.running.stderr.includes('the config no longer has'));
  await restartWith(config(receiver.url));
  await receiver.received(1);
  expect(verify(secret, receiver.calls[0]).data.id).toBe(id);
});

test('a mistake in the config names its line', async () => {
  const yaml = 'webhooks:\n  - url: http://127.0.0.1/\n    events: [job.finished]\n';
  const { code, stderr } = await createProject({ 'millrace.yaml': yaml }).millrace(['serve', '--port', '0']);
  expect(code).toBe(2);
  expect(stderr).toContain('millrace.yaml:3');
});
