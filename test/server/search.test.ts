import { expect, test } from 'vitest';
import { searchJobs } from '../../src/hub/search.js';
import { openHub } from '../hub/support.js';
import { numbered } from '../support/project.js';
import { startServer } from '../support/serve.js';

const steps = [
  { id: 'bad', when: '${doc.id % 5 === 0}', stop: { status: 'failed', reason: 'no good: ${doc.id}' } },
  {
    id: 'each',
    when: '${doc.id % 5 === 1}',
    forEach: { in: [1, 2], steps: [{ id: 'inner', wait: { signal: 'go' } }] },
  },
  { id: 'work', when: '${doc.id % 5 === 2}', worker: { queue: 'q' } },
];

test('each criterion finds its jobs, whether they are in memory or have left it', async () => {
  const { hub, register, submit, parked } = await openHub();
  const version = await register({ steps });
  await submit(await register({ steps }, 'p', 'other'), { id: 0 }, { particulars: { labels: { half: '0' } } });
  const particulars = (id) => ({ externalId: `doc-${id}`, labels: { half: `${id % 2}`, odd: '\0\ud800:' } });
  const keys = await Promise.all(
    numbered(20).map((input) => submit(version, input, { particulars: particulars(input.id) })),
  );
  const found = async (criteria) => {
    const { jobs, total } = await searchJobs(
      hub,
      { tenants: ['default'], ...criteria },
      { limit: 100, oldestFirst: true },
    );
    expect(total).toBe(jobs.length);
    return jobs.map(({ id, step }) => (keys.includes(id) ? keys.indexOf(id) : step));
  };
  const half = (...values) => [{ name: 'half', values }];
  for (const settle of [() => {}, parked]) {
    await settle();
    expect(await found({ statuses: ['failed'], pipelines: ['p'] })).toEqual([0, 5, 10, 15]);
    expect(await found({ step: 'work' })).toEqual([2, 7, 12, 17]);
    expect(await found({ step: 'bad', labels: half('0') })).toEqual([0, 10]);
    expect(await found({ signal: 'go' })).toEqual([1, 6, 11, 16]);
    expect(await found({ step: 'inner' })).toEqual([]);
    expect(await found({ step: 'inner', children: true })).toEqual(Array(8).fill('inner'));
    expect(await found({ parent: keys[6] })).toEqual(['inner', 'inner']);
    expect(await found({ errorCode: 'stop', errorText: 'good: 1' })).toEqual([10, 15]);
    expect(await found({ externalIds: ['doc-3', 'none'] })).toEqual([3]);
    expect(await found({ labels: [...half('0', '1'), { name: 'odd', values: ['\0\ud800:'] }] })).toHaveLength(20);
    expect(await found({ withoutLabels: [{ name: 'half', value: '0' }], statuses: ['failed'] })).toEqual([5, 15]);
    expect(await found({ created: { from: Date.now() + 1000 } })).toEqual([]);
  }
  await hub.tell(keys[4], { type: 'label', labels: { half: 'both' } });
  await hub.tell(keys[1], { type: 'cancel' });
  expect(await found({ labels: half('both') })).toEqual([4]);
  expect(await found({ labels: half('0') })).not.toContain(4);
  expect(await found({ signal: 'go' })).toEqual([6, 11, 16]);
});

test('pages cover every job once, across versions and statuses, while more arrive', async () => {
  const server = await startServer();
  const ids = [];
  for (const more of [[], [{ id: 'last', set: 1 }]]) {
    await server.register('p', { steps: [...steps, ...more] });
    for (const document of numbered(12)) ids.unshift((await server.submit('p', document)).id);
  }
  const seen = [];
  for (let after = ''; after !== null; ) {
    const page = await server.ok('GET', `/v1/jobs?pipeline=p&status=&limit=5&after=${after}`);
    seen.push(...page.jobs.map(({ id }) => id));
    after = page.next;
    await server.submit('p', { id: 3 });
  }
  expect(seen).toEqual(ids);
  expect((await server.ok('GET', '/v1/jobs?status=failed,paused&since=1h&limit=0')).total).toBe(6);
  for (const query of ['status=done', 'after=x', 'since=soon', 'colour=red']) {
    expect((await server.call('GET', `/v1/jobs?${query}`)).status).toBe(400);
  }
});

test('an action in bulk reaches each job that the search finds, once, and no other', async () => {
  const server = await startServer();
  await server.register('p', { steps });
  const documents = numbered(1500);
  while (documents.length > 0) await Promise.all(documents.splice(0, 30).map((each) => server.submit('p', each)));
  const total = async (query) => (await server.ok('GET', `/v1/jobs?limit=0&${query}`)).total;
  await expect.poll(() => total('step=work'), { timeout: 60_000 }).toBe(300);
  await expect.poll(() => total('status=running'), { timeout: 60_000 }).toBe(600);
  for (const query of ['', '?pipeline='])
    expect((await server.call('POST', `/v1/jobs/cancel${query}`)).status).toBe(400);
  expect(await server.ok('POST', '/v1/jobs/cancel?step=work')).toEqual({
    matched: 300,
    changed: 300,
    refused: 0,
    refusals: [],
  });
  expect((await server.ok('POST', '/v1/jobs/pause?all=true')).changed).toBe(300);

  await server.register('p', { steps: [{ id: 'bad', set: 'mended' }] });
  expect((await server.ok('POST', '/v1/jobs/retry?error=stop', { newest: true })).changed).toBe(300);
  await expect.poll(() => total('version=2&status=completed'), { timeout: 60_000 }).toBe(300);
  const gone = await server.ok('POST', '/v1/jobs/retry?status=cancelled', { newest: true });
  expect([gone.refused, gone.refusals[0].detail]).toEqual([300, expect.stringContaining('no step "work"')]);
});

test('a search from the first day of 1970 is taken, and one that cannot be is refused as a problem', async () => {
  const server = await startServer();
  const answer = async (path) => {
    const { status, headers } = await server.call('GET', path);
    return [status, headers.get('content-type').split(';')[0]];
  };
  expect(await answer('/v1/jobs?since=1970-01-01')).toEqual([200, 'application/json']);
  for (const path of [`/v1/jobs?${'label=a:b&'.repeat(1000)}`, '/v1/jobs/100%']) {
    expect(await answer(path)).toEqual([400, 'application/problem+json']);
  }
});
