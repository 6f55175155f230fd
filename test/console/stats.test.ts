import { describe, expect, test } from 'vitest';
import { startGuarded } from '../server/tenants.js';
import { jsonLines, numbered } from '../support/project.js';
import { startServer } from '../support/serve.js';
import { describeWith } from '../support/servers.js';
import { freshDatabase } from '../support/servers-database.js';
import { startStub } from '../support/stub.js';

const eventually = (read) => expect.poll(read, { timeout: 60_000, interval: 200 });

const mixed = {
  steps: [
    { id: 'check', when: '${doc.id < 3}', stop: { status: 'failed', reason: 'empty' } },
    { id: 'read', when: '${doc.id === 3}', set: '${doc.missing.text}' },
    {
      id: 'each',
      when: '${doc.id === 4}',
      forEach: { in: '${[1, 2]}', steps: [{ id: 'sign', wait: { signal: 'signed' } }] },
    },
    { id: 'review', when: '${doc.id === 5}', worker: { queue: 'review' } },
    { id: 'rest', when: '${doc.id === 6}', wait: { for: '1h' } },
    { id: 'mark', set: { seen: true, text: 'new' }, into: '.' },
  ],
};

function statistics(flagsFor) {
  test("count one tenant's jobs over time, by step, cause and signal, and outlast a restart", async () => {
    const { server, as } = await startGuarded({}, { flags: await flagsFor() });
    await server.register('mixed', mixed);
    await server.ok('POST', '/v1/pipelines/mixed/batches', jsonLines(numbered(10, () => ({ text: 'old' }))));
    const get = (path) => server.ok('GET', `/v1/${path}`);
    const jobAt = async (query) => (await get(`jobs?${query}`)).jobs[0].id;
    const waitsOf = async (query) => (await get(`jobs/${await jobAt(query)}/waits`)).waits;
    await eventually(async () => (await get('stats/activity')).total).toMatchObject({ completed: 3, failed: 4 });
    await server.stop();
    await server.start();

    for (const window of ['15m', '1h', '6h', '24h', '7d', '30d']) {
      const { points, total } = await get(`stats/activity?pipeline=mixed&window=${window}`);
      expect(points.reduce((sum, { completed }) => sum + completed, 0)).toBe(3);
      expect(total.p95Ms).toBeGreaterThanOrEqual(total.medianMs);
    }
    const jobs = { running: 3, paused: 0, completed: 3, dropped: 0, failed: 4, cancelled: 0 };
    await eventually(() => get('stats/pipelines')).toEqual({
      pipelines: [{ name: 'mixed', tenant: 'default', version: 1, jobs, backlog: 0 }],
    });
    const { steps } = await get('stats/steps?pipeline=mixed');
    expect(Object.fromEntries(steps.map(({ step, jobs }) => [step, jobs]))).toMatchObject({
      check: 0,
      each: 1,
      sign: 2,
      review: 1,
      rest: 1,
      mark: 0,
    });
    expect(steps.find(({ step }) => step === 'read')).toMatchObject({ failed: 1, skipped: 6, completed: 0 });
    expect(await get('stats/failures?batch=1')).toMatchObject({
      groups: [
        { step: 'check', jobs: 3, message: 'empty', ofRun: false },
        { step: 'read', jobs: 1 },
      ],
      exact: true,
    });
    expect((await get('stats/failures?status=completed')).groups).toEqual([]);
    expect(await get('stats/signals')).toEqual({ signals: [{ name: 'signed', jobs: 1 }] });
    expect(await waitsOf('step=review')).toEqual([{ step: 'review', reason: 'a worker', count: 1 }]);
    expect(await waitsOf('step=rest')).toEqual([{ step: 'rest', reason: 'its time', count: 1 }]);
    expect(await waitsOf('status=completed')).toEqual([]);
    const done = await get(`jobs/${await jobAt('status=completed')}`);
    const changes = `jobs/${done.id}/tasks/${done.tasks.at(-1).id}/changes`;
    expect((await get(changes)).changes).toEqual([
      { path: 'text', before: 'old', after: 'new' },
      { path: 'seen', after: true },
    ]);

    const other = await as('read', 'north');
    const seen = (path) => other.ok('GET', `/v1/stats/${path}`);
    expect((await seen('activity')).total).toEqual({ completed: 0, dropped: 0, failed: 0, cancelled: 0 });
    expect(await seen('steps?pipeline=mixed')).toMatchObject({ steps: [], waits: [] });
    expect({ ...(await seen('pipelines')), ...(await seen('failures')), ...(await seen('signals')) }).toMatchObject({
      pipelines: [],
      groups: [],
      signals: [],
    });
    for (const path of [changes, `jobs/${done.id}/waits`])
      expect((await other.call('GET', `/v1/${path}`)).status).toBe(404);
  });
}

describe('statistics on SQLite', () => statistics(async () => []));
describeWith('postgres', 'statistics on PostgreSQL', (url) =>
  statistics(async () => ['--db', await freshDatabase(url)]),
);

test('a job that has no room says so, and is counted as backlog', async () => {
  const stub = await startStub(() => undefined);
  const server = await startServer();
  await server.register('slow', {
    services: { ocr: { url: stub.url, concurrency: 1 } },
    steps: [{ id: 'ocr', http: { service: 'ocr', path: '/' } }],
  });
  await server.ok('POST', '/v1/pipelines/slow/batches', jsonLines(numbered(5000)));
  const reasonOf = async (order) => {
    const [{ id }] = (await server.ok('GET', `/v1/jobs?limit=1&order=${order}`)).jobs;
    return (await server.ok('GET', `/v1/jobs/${id}/waits`)).waits[0].reason;
  };
  await eventually(() => reasonOf('oldest')).toBe('ocr: its reply');
  expect(await reasonOf('newest')).toBe('room among the running jobs');
  const [{ backlog }] = (await server.ok('GET', '/v1/stats/pipelines')).pipelines;
  expect(backlog).toBeGreaterThan(0);
  await eventually(async () => (await server.ok('GET', '/v1/stats/steps?pipeline=slow')).steps[0].jobs).toBe(
    5000 - backlog,
  );
});

test('a long job that is read again and again is never stale, and stays with its tenant', async () => {
  const { server, as } = await startGuarded();
  await server.register('wide', {
    steps: [{ id: 'each', forEach: { in: '${doc.items}', steps: [{ id: 'item', set: 1 }] } }],
  });
  const { id } = await server.submit('wide', { items: numbered(3000) }, '?wait=60s&tasks=0');
  const first = await server.job(id);
  expect(await server.job(id)).toEqual(first);
  expect((await (await as('read', 'north')).call('GET', `/v1/jobs/${id}`)).status).toBe(404);
  await server.ok('PATCH', `/v1/jobs/${id}/labels`, { seen: 'yes' });
  expect(await server.job(id)).toEqual({ ...first, labels: { seen: 'yes' } });
});

test("the console's files need no token, and come under a strict policy", async () => {
  const { server } = await startGuarded();
  const page = await fetch(`${server.url}/`);
  expect(page.headers.get('content-security-policy')).toMatch(
    /default-src 'none'; script-src 'self';.*frame-ancestors 'none'/,
  );
  const named = [...(await page.text()).matchAll(/(?:src|href)="([^"]+)"/g)].map(([, path]) => path);
  expect(await Promise.all(named.map(async (path) => (await fetch(`${server.url}/${path}`)).status))).toEqual([
    200, 200, 200,
  ]);
});
