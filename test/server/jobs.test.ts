import { expect, test } from 'vitest';
import * as replies from '../../src/server/replies.js';
import { startServer } from '../support/serve.js';
import { startStub } from '../support/stub.js';

test('a document goes through with its values intact, and its job is there after a kill', async () => {
  const stub = await startStub(() => ({ language: 'en' }));
  const server = await startServer();
  await server.register('p', { steps: [{ id: 'detect', http: { url: stub.url }, into: '.' }] });
  const { status, text, body } = await server.call('POST', '/v1/pipelines/p/jobs?wait=30s', '{"n":9007199254740993}');
  expect([status, body.status, body.tasks[0].writes]).toEqual([200, 'completed', ['language']]);
  expect(text).toContain('"document":{"n":9007199254740993,"language":"en"}');
  await server.kill();
  await server.start();
  expect(await server.job(body.id)).toMatchObject(body);
  expect((await server.stop()).code).toBe(0);
});

const approval = { steps: [{ id: 'approve', wait: { signal: 'ok' }, into: 'verdict' }] };

test('a repeated submission gives the first job, and a different one under its names is refused', async () => {
  const server = await startServer();
  await server.register('p', { steps: [{ id: 'a', set: 1, into: 'a' }] });
  const post = (document, query, key) =>
    server.call('POST', `/v1/pipelines/p/jobs?wait=30s&${query}`, document, key ? { 'idempotency-key': key } : {});
  const first = await post({ n: 1, m: 2 }, 'externalId=x&priority=5&label=team:a:b&label=__proto__:z', 'k');
  expect(first.body).toMatchObject({ status: 'completed', priority: 5, externalId: 'x', labels: { team: 'a:b' } });
  expect(first.text).toContain('"__proto__":"z"');
  const again = await post({ m: 2, n: 1 }, 'externalId=x', 'k');
  expect([again.status, again.body.id, again.headers.get('idempotent-replayed')]).toEqual([200, first.body.id, 'true']);
  expect((await post({ n: 2 }, 'externalId=x', 'k')).body).toMatchObject({ status: 422, job: first.body.id });
  for (const key of [undefined, 'other']) {
    expect((await post({ n: 1, m: 2 }, 'externalId=x', key)).body).toMatchObject({ status: 409, code: 'externalId' });
  }
  for (const query of ['label=x', 'label=a:1&label=a:2', 'priority=high', 'priorty=1']) {
    expect((await post({}, query)).status, query).toBe(400);
  }
  for (const body of ['', '[]', '{', `${'{"a":'.repeat(600)}1${'}'.repeat(600)}`])
    expect((await post(body, '')).status).toBe(400);
  const { id } = first.body;
  await server.ok('PATCH', `/v1/jobs/${id}/labels`, { team: null, seen: 'yes' });
  expect(Object.keys((await server.job(id)).labels)).toEqual(['__proto__', 'seen']);
});

test('a job shows its requests without credentials, its past documents and who wrote what', async () => {
  const stub = await startStub(() => ({ language: 'en' }));
  const server = await startServer();
  const http = { url: `${stub.url}/x?token=\${doc.pass}`, headers: { 'x-api-key': '${doc.pass}' }, body: '${doc.big}' };
  await server.register('p', {
    steps: [
      { id: 'detect', http, into: 'meta' },
      {
        id: 'both',
        parallel: { a: [{ id: 'left', set: 1, into: 'meta.left' }], b: [{ id: 'right', set: 2, into: 'n' }] },
      },
    ],
  });
  const trace = { traceparent: `00-${'ab'.repeat(16)}-${'cd'.repeat(8)}-01`, tracestate: 'a=b' };
  const input = { n: 0, pass: 'hunter22', big: 'x'.repeat(5000) };
  const { id } = await server.ok('POST', '/v1/pipelines/p/jobs', input, trace);
  const get = (path) => server.ok('GET', `/v1/jobs/${id}${path}`);
  const job = replies.job.strict().parse(await get('?wait=30s'));
  expect(stub.calls[0].headers).toMatchObject(trace);
  expect(job.tasks[0]).toMatchObject({ output: { language: 'en' }, request: { headers: { 'x-api-key': '[secret]' } } });
  expect(JSON.stringify(job.tasks)).not.toContain('hunter22');
  expect(await get(`/tasks/${job.tasks[0].id}`)).toEqual(job.tasks[0]);
  expect((await get('/document?step=detect')).document).toEqual({ ...input, meta: { language: 'en' } });
  expect((await get('/document?input=true')).document).toEqual(input);
  expect((await get('/fields')).fields.map(({ path, step }) => [path, step])).toEqual([
    ['n', 'right'],
    ['pass', undefined],
    ['big', undefined],
    ['meta', 'detect'],
    ['meta.left', 'left'],
  ]);
  const brief = await get('?valueSize=1KB&tasks=1&offset=-1');
  expect(brief).toMatchObject({
    taskCount: 4,
    tasks: [{ step: 'right' }],
    document: { n: 2, big: { $omitted: true } },
  });
});

test('a job is paused, signalled, cancelled, retried and rerun on a newer version', async () => {
  const server = await startServer();
  await server.register('p', approval);
  const { id } = await server.submit('p');
  const post = (path, body = undefined, headers = {}) =>
    server.call('POST', `/v1/jobs/${id}/${path}`, body, headers).then(({ body }) => body);
  expect(await post('pause')).toEqual({ id, status: 'paused', changed: true });
  expect(await post('pause')).toEqual({ id, status: 'paused', changed: false });
  expect(await post('resume')).toMatchObject({ status: 'running' });
  expect(await post('retry')).toMatchObject({ status: 409 });
  expect(await post('cancel', { reason: 'no' })).toMatchObject({ status: 'cancelled' });
  expect(await post('retry')).toMatchObject({ status: 'running' });
  for (const changed of [true, false])
    expect(await post('signals/ok', { by: 'me' }, { 'idempotency-key': 's' })).toMatchObject({ changed });
  await post('notes', { text: 'checked' });
  expect(await server.ended(id)).toMatchObject({
    document: { verdict: { by: 'me' } },
    notes: [{ note: { text: 'checked' } }],
  });
  await server.register('p', { steps: [...approval.steps, { id: 'more', set: 2, into: 'more' }] });
  await post('rerun', { step: 'more', newest: true });
  expect(await server.ended(id)).toMatchObject({ version: 2, document: { verdict: { by: 'me' }, more: 2 } });
});

test('past the limits of backlog and size a submission is refused, and parked jobs do not count', async () => {
  const stub = await startStub(() => undefined);
  const server = await startServer({ 'millrace.yaml': { limits: { backlog: 5, bodySize: '9MB' } } });
  await server.register('parked', approval);
  for (let count = 0; count < 10; count++) await server.submit('parked');
  await server.register('p', {
    services: { s: { url: stub.url, concurrency: 1 } },
    steps: [{ id: 'a', http: { service: 's' } }],
  });
  const post = (document) => server.call('POST', '/v1/pipelines/p/jobs?tasks=0', document);
  expect((await post({ text: 'x'.repeat(10 * 2 ** 20) })).status).toBe(413);
  const statuses = [];
  while (!statuses.includes(429) && statuses.length < 2000) {
    statuses.push(...(await Promise.all(Array.from({ length: 50 }, () => post({}).then(({ status }) => status)))));
  }
  expect(new Set(statuses)).toEqual(new Set([202, 429]));
  const { body, headers } = await post({});
  expect([body.code, headers.get('retry-after')]).toEqual(['limit.backlog', '1']);
  await server.submit('parked');
});
