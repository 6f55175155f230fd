import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test, vi } from 'vitest';
import { createProject, numbered } from '../support/project.js';
import { startServer } from '../support/serve.js';
import { describeWith } from '../support/servers.js';
import { usePostgres } from '../support/store.js';
import { reply, startStub } from '../support/stub.js';

const patiently = { timeout: 60_000, interval: 25 };
const calling = (stub, limits = {}, more = {}) => ({
  services: { nlp: { url: stub.url, ...limits } },
  steps: [{ id: 'call', http: { service: 'nlp', body: '${doc}' }, ...more }],
});
const slow = (ms) => startStub(() => sleep(ms, {}));
const stateOf = async (server) => (await server.ok('GET', '/v1/services')).services[0];
const submitAll = (server, name, count, more = undefined) =>
  Promise.all(numbered(count, more).map(async (document) => (await server.submit(name, document)).id));

async function finish(server, ids) {
  for (const id of ids) expect((await server.ended(id)).status).toBe('completed');
}

/** The most that had arrived for each second begun since a moment. Unlike a window, a late arrival cannot raise it. */
function mostPerSecond(calls, since, weigh = (_call) => 1) {
  let total = 0;
  return Math.max(
    ...calls.map((call) => {
      total += weigh(call);
      return total / Math.ceil((call.at - since) / 1000);
    }),
  );
}

/** A service that answers only when told to. */
async function startHeld() {
  const held = [];
  let open = false;
  const stub = await startStub(() => (open ? {} : new Promise((resolve) => held.push(resolve))));
  const release = () => {
    open = true;
    for (const resolve of held) resolve({});
  };
  return Object.assign(stub, { release });
}

describe('on one server', () => {
  test('pipelines share the strictest ceiling of their newest versions, and a new version retunes it', async () => {
    const [stub, server] = await Promise.all([startHeld(), startServer()]);
    await server.register('strict', calling(stub, { concurrency: 1 }));
    await server.register('lax', calling(stub, { concurrency: 3 }));
    // It must be known though only the lax one is compiled again.
    await server.stop();
    await server.start();
    const ids = await submitAll(server, 'lax', 4);
    await expect
      .poll(() => stateOf(server), patiently)
      .toMatchObject({ name: 'nlp', pipelines: ['lax', 'strict'], concurrency: 1, inFlight: 1, waiting: 3, limit: 1 });
    ids.push(...(await submitAll(server, 'strict', 2)));
    await server.register('strict', calling(stub, { concurrency: 2 }));
    await expect.poll(() => stateOf(server), patiently).toMatchObject({ concurrency: 2, waiting: 5, inFlight: 1 });
    await server.register('strict', { steps: [{ id: 'none', set: 1 }] });
    expect(await stateOf(server)).toMatchObject({ pipelines: ['lax'], concurrency: 3 });
    stub.release();
    await finish(server, ids);
    expect(stub.peak).toBeLessThanOrEqual(3);
  });

  test("a rate that is raised lets waiting calls go, and one tenant's use is not another's", async () => {
    const [stub, server] = await Promise.all([slow(0), startServer()]);
    const other = { 'millrace-tenant': 'other' };
    await server.register('p', calling(stub, { rate: '2/h' }));
    await server.ok('PUT', '/v1/pipelines/p', calling(stub, { rate: '2/h' }), other);
    const ids = await submitAll(server, 'p', 3);
    await vi.waitUntil(() => stub.calls.length === 2, patiently);
    await server.stop();
    await server.start();
    expect((await server.ok('POST', '/v1/pipelines/p/jobs?wait=30s', {}, other)).status).toBe('completed');
    await expect
      .poll(() => stateOf(server), patiently)
      .toMatchObject({ waiting: 1, waitingFor: expect.stringContaining('its rate of 2 calls') });
    expect(stub.calls).toHaveLength(3);
    await server.register('p', calling(stub, { rate: '3/h' }));
    await finish(server, ids);
  });

  test('a pause holds calls back, across a restart, until the service is resumed', async () => {
    const [stub, server] = await Promise.all([slow(0), startServer()]);
    await server.register('p', calling(stub));
    expect((await server.call('POST', '/v1/services/none/pause')).status).toBe(404);
    const { services } = await server.ok('POST', '/v1/services/nlp/pause', { reason: 'an upgrade' });
    expect(services[0].paused).toMatchObject({ by: 'operator', reason: 'an upgrade' });
    const ids = await submitAll(server, 'p', 3);
    await server.stop();
    await server.start();
    await expect.poll(() => stateOf(server), patiently).toMatchObject({ waiting: 3, paused: { by: 'operator' } });
    expect(stub.calls).toEqual([]);
    expect((await server.ok('POST', '/v1/services/nlp/resume')).services[0].paused).toBeUndefined();
    await finish(server, ids);
  });
});

describeWith('postgres', 'on three nodes', (url) => {
  usePostgres(url);

  async function startCluster(cluster = {}) {
    const project = createProject({ 'millrace.yaml': { cluster } });
    return Promise.all(numbered(3).map(() => startServer({}, { project })));
  }
  const toEach = async (nodes, count, more = undefined) =>
    (await Promise.all(nodes.map((node) => submitAll(node, 'p', count, more)))).flat();
  const callers = (stub) => new Set(stub.calls.map(({ headers }) => headers['idempotency-key'])).size;

  test.each([1, 5])('a ceiling of %i is reached and never passed', async (concurrency) => {
    const onceReached = (_call, stub) =>
      vi.waitUntil(() => stub.peak >= concurrency, patiently).then(() => sleep(60, {}));
    const [stub, nodes] = await Promise.all([startStub(onceReached), startCluster()]);
    await nodes[0].register('p', calling(stub, { concurrency }));
    await finish(nodes[1], await toEach(nodes, 12 * concurrency));
    expect([stub.peak, stub.calls.length, callers(stub)]).toEqual([concurrency, 36 * concurrency, 36 * concurrency]);
    expect((await stateOf(nodes[2])).nodes).toBe(3);
  });

  test('rates hold, even where one call costs more than an equal share, and a node that left still counts', async () => {
    const [stub, nodes] = await Promise.all([slow(0), startCluster()]);
    const rate = ['20/s', { limit: '100/s', of: 'cost' }, '45/h'];
    await nodes[0].register('p', calling(stub, { rate }, { cost: '${doc.cost}' }));
    await nodes[0].ok('POST', '/v1/services/nlp/pause');
    const ids = await toEach(nodes, 14, (id) => ({ cost: id === 3 ? 60 : 1 }));
    const resumedAt = performance.now();
    await nodes[0].ok('POST', '/v1/services/nlp/resume');
    await finish(nodes[0], ids);
    expect(mostPerSecond(stub.calls, resumedAt)).toBeLessThanOrEqual(20);
    expect(mostPerSecond(stub.calls, resumedAt, ({ body }) => body.cost)).toBeLessThanOrEqual(100);
    await Promise.all([nodes[0].stop(), nodes[1].stop()]);
    await submitAll(nodes[2], 'p', 5, () => ({ cost: 1 }));
    await expect
      .poll(async () => [stub.calls.length, (await stateOf(nodes[2])).waitingFor], patiently)
      .toEqual([45, expect.stringContaining('45 calls')]);
  });

  test('jobs that are all sent to one node spread to the others, each within its own cap', async () => {
    const [stub, nodes] = await Promise.all([startHeld(), startCluster({ concurrencyPerNode: 3 })]);
    await nodes[0].register('p', calling(stub));
    const ids = await submitAll(nodes[0], 'p', 40);
    await expect.poll(() => stateOf(nodes[1]), patiently).toMatchObject({ inFlight: 9, limit: 9, nodes: 3 });
    stub.release();
    await finish(nodes[2], ids);
    expect([stub.peak, stub.calls.length]).toEqual([9, 40]);
  });

  test("an operator's pause and a Retry-After each reach all nodes", async () => {
    const nodes = await startCluster();
    const stub = await startStub(({ body }) => (body.refuse ? reply(429, {}, { 'retry-after': '3600' }) : {}));
    await nodes[0].register('p', calling(stub));
    await nodes[0].ok('POST', '/v1/services/nlp/pause');
    const ids = await toEach(nodes, 1);
    await expect.poll(() => stateOf(nodes[1]), patiently).toMatchObject({ waiting: 3 });
    expect(stub.calls).toEqual([]);
    await nodes[2].ok('POST', '/v1/services/nlp/resume');
    await finish(nodes[0], ids);

    await nodes[0].submit('p', { refuse: true });
    await vi.waitUntil(() => nodes.every(({ running }) => running.stderr.includes('asks for a pause')), patiently);
    await toEach(nodes.slice(1), 1);
    await expect.poll(() => stateOf(nodes[1]), patiently).toMatchObject({ waiting: 3, paused: { by: 'retryAfter' } });
    expect(stub.calls).toHaveLength(4);
  });
});
