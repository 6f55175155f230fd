import { expect, test } from 'vitest';
import { startGuarded } from '../server/tenants.js';
import { startServer } from '../support/serve.js';
import { jobOf, startReceiver, subscribe, twoSteps, until } from './support.js';

test('a tenant hears only of its own jobs, and cannot reach the webhooks of others', async () => {
  const [receiver, operator] = await Promise.all([startReceiver(), startReceiver()]);
  const webhooks = {
    allow: [new URL(receiver.url).host],
    subscriptions: [{ name: 'all', url: operator.url, events: ['job.completed'], tenant: '*' }],
  };
  const { server, as } = await startGuarded({ 'millrace.yaml': { webhooks } });
  const [north, south, reader] = await Promise.all([as('admin', 'north'), as('admin', 'south'), as('read', 'north')]);
  const hook = await subscribe(server, receiver, {}, north.headers);
  const ids = [];
  for (const tenant of [south, north]) {
    await tenant.ok('PUT', '/v1/pipelines/p', twoSteps);
    ids.push((await tenant.ok('POST', '/v1/pipelines/p/jobs?wait=60s', {})).id);
  }
  await hook.drained();
  expect(new Set(receiver.events().map(jobOf))).toEqual(new Set([ids[1]]));
  expect((await operator.received(2)).map(jobOf).sort()).toEqual(ids.toSorted());

  expect(await south.ok('GET', '/v1/webhooks')).toEqual({ webhooks: [] });
  const calls = [
    ['GET', ''],
    ['GET', '/secret'],
    ['GET', '/deliveries'],
    ['POST', '/replay'],
    ['DELETE', ''],
  ];
  for (const [method, rest] of calls) {
    expect((await south.call(method, hook.path + rest)).status).toBe(404);
    expect((await north.call(method, `/v1/webhooks/all${rest}`)).status).toBe(404);
    expect((await reader.call(method, hook.path + rest)).status).toBe(403);
  }
});

test('with authentication, a private URL from the API is refused, also one from before there was any', async () => {
  const receiver = await startReceiver();
  const open = await startServer();
  await open.register('p', twoSteps);
  const { path } = await subscribe(open, receiver);
  await open.stop();
  const { server } = await startGuarded({}, { flags: ['--data', open.project.path('.millrace')] });
  for (const url of [receiver.url, `http://localhost:${receiver.port}/`]) {
    const { status, body } = await server.call('POST', '/v1/webhooks', { url, events: ['*'] });
    expect([status, body.detail]).toEqual([400, expect.stringContaining('webhooks.allow')]);
  }
  await server.submit('p');
  const refused = async () => (await server.ok('GET', `${path}/deliveries`)).deliveries.find(({ error }) => error);
  expect(await until(refused)).toMatchObject({ status: 'pending', error: expect.stringContaining('webhooks.allow') });
  expect(receiver.calls).toEqual([]);
});
