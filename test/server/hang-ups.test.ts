import { expect, test } from 'vitest';
import { numbered } from '../support/project.js';
import { startServer } from '../support/serve.js';

const clients = 30;
const patiently = { timeout: 60_000, interval: 100 };

test('a client that hangs up while it waits leaves no timer behind, and its job goes on', async () => {
  const server = await startServer();
  await server.register('p', { steps: [{ id: 'go', wait: { signal: 'go' } }] });
  const headers = { 'idempotency-key': 'k' };
  const { id } = await server.ok('POST', '/v1/pipelines/p/jobs', {}, headers);
  const timers = async () =>
    Number(/^nodejs_active_resources\{type="Timeout"\} (\d+)/m.exec((await server.call('GET', '/metrics')).text)[1]);
  for (const [path, request] of [
    ['/v1/pipelines/p/jobs?wait=1h', { method: 'POST', body: '{}', headers }],
    [`/v1/jobs/${id}?wait=1h`, {}],
    ['/v1/queues/q/claim', { method: 'POST', body: '{"wait": "5m"}' }],
    ['/v1/events', {}],
  ] as const) {
    const hangUp = new AbortController();
    const asked = numbered(clients).map(() => fetch(server.url + path, { ...request, signal: hangUp.signal }));
    const settled = Promise.allSettled(asked);
    await expect.poll(timers, { ...patiently, message: path }).toBeGreaterThanOrEqual(clients);
    hangUp.abort();
    await settled;
    await expect.poll(timers, { ...patiently, message: path }).toBeLessThan(clients);
  }
  await server.ok('POST', `/v1/jobs/${id}/signals/go`, {});
  expect((await server.ended(id)).status).toBe('completed');
});
