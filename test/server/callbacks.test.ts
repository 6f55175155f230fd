import { gzipSync } from 'node:zlib';
import { expect, test, vi } from 'vitest';
import { startServer } from '../support/serve.js';
import { reply, startStub } from '../support/stub.js';

const secret = 'k3y-of-the-service';

async function start(handle = () => reply(202), { callback = true, ...more } = {}) {
  const stub = await startStub(handle);
  const server = await startServer();
  await server.register('p', {
    services: { ocr: { url: stub.url, headers: { authorization: secret } } },
    steps: [
      {
        id: 'a',
        http: { service: 'ocr', path: '/jobs', body: { n: '${doc.n}', notify: '${callback}' }, callback },
        into: 'a',
        retry: { delay: '1ms' },
        ...more,
      },
    ],
  });
  /** The path that the nth call was told to answer at. */
  const path = async (index) => new URL((await vi.waitUntil(() => stub.calls[index], 30_000)).body.notify).pathname;
  return { stub, server, path };
}

test('the URL outlasts retries and a crash, is shown to no reader, and takes a result once', async () => {
  const { stub, server, path } = await start(({ text }, { calls }) => reply(calls.length === 1 ? 500 : 202, text));
  const { id } = await server.submit('p', { n: 1 });
  const url = await path(1);
  expect(stub.calls.map(({ body }) => body.notify)).toEqual([server.url + url, server.url + url]);
  await server.ok('POST', `${url}/progress`, { page: 1, url });
  await server.kill();
  await server.start();
  const shown = await server.call('GET', `/v1/jobs/${id}`);
  expect(shown.body.tasks.at(-1).progress.page).toBe(1);
  expect(shown.text).not.toContain(url.slice(-32));
  for (const guess of [`${url.slice(0, -32)}${'0'.repeat(32)}`, url.replace(/-1\./, '-2.'), '/v1/callbacks/x'])
    expect((await server.call('POST', guess, {})).status).toBe(404);
  expect((await server.call('POST', url, '{"a":', { 'content-type': 'application/json' })).status).toBe(400);
  expect(await server.ok('POST', url, { text: 'done', key: secret })).toEqual({ repeat: false });
  expect(await server.ok('PUT', url, { text: 'again' })).toEqual({ repeat: true });
  expect((await server.ended(id)).document.a).toEqual({ text: 'done', key: '[secret]' });
  expect([stub.calls.length, (await server.ok('GET', '/v1/strays')).strays]).toEqual([2, []]);
});

test('a callback may come before its call returns, and the URL is no part of the cache key', async () => {
  const early = async ({ body }) => (await fetch(body.notify, { method: 'POST', body: 'early' })).json();
  const { stub, server } = await start(early, { cache: true });
  for (const _ of [1, 2]) expect((await server.submit('p', { n: 1 }, '?wait=30s')).document.a).toBe('early');
  expect(stub.calls).toHaveLength(1);
});

test('a failure asks anew under another URL, a late result is a stray, and a final failure ends the job', async () => {
  const { server, path } = await start();
  const { id } = await server.submit('p', { n: 1 });
  const first = await path(0);
  await server.ok('POST', `${first}/fail`, `out of memory with ${secret}`);
  const second = await path(1);
  expect(second).not.toBe(first);
  expect(await server.ok('POST', `${first}/fail`)).toEqual({ repeat: true });
  for (const n of [1, 2]) expect((await server.call('POST', first, { late: n, secret })).status).toBe(409);
  const page = await server.ok('GET', '/v1/strays?limit=1');
  expect(page.strays).toMatchObject([{ job: id, text: '{"late":2,"secret":"[secret]"}' }]);
  expect(await server.ok('GET', `/v1/strays?after=${page.next}`)).toMatchObject({ strays: [{ job: id }], next: null });
  await server.ok('POST', `${second}/fail`, { message: 'not a PDF', retry: false });
  expect((await server.ended(id)).tasks.map(({ error }) => error.message)).toEqual([
    'the service reports that the work failed: out of memory with [secret]',
    'the service reports that the work failed: not a PDF',
  ]);
});

test('a silent service is asked again when its lease ends', async () => {
  const { server } = await start(undefined, { callback: { lease: '50ms' }, retry: { attempts: 2, delay: '1ms' } });
  const { error } = await server.submit('p', { n: 1 }, '?wait=30s');
  expect(error).toMatchObject({ code: 'timeout.lease', attempts: 2 });
});

test('bodies of other types become text, fields or blobs', async () => {
  const { server, path } = await start();
  const form = new FormData();
  form.append('state', 'done');
  form.append('file', new Blob(['%PDF'], { type: 'application/pdf' }), 'ü.pdf');
  const typed = (type, body, more = {}) => ({ body, headers: { 'content-type': type, ...more } });
  const cases = [
    [typed('text/xml', '<a/>'), '<a/>'],
    [typed('application/x-www-form-urlencoded', '{"a":"b=c"}'), { a: 'b=c' }],
    [{ body: new URLSearchParams('a=1&a=2&b=x+y') }, { a: ['1', '2'], b: 'x y' }],
    [typed('application/json', gzipSync('[1]'), { 'content-encoding': 'gzip' }), [1]],
    [typed('image/png', Buffer.from([0x89, 0xff])), { size: 2, mediaType: 'image/png' }],
    [{ body: form }, { state: 'done', file: { size: 4, mediaType: 'application/pdf', name: 'ü.pdf' } }],
    [{}, null],
  ];
  for (const [index, [request, a]] of cases.entries()) {
    const { id } = await server.submit('p', { n: index });
    expect((await fetch(server.url + (await path(index)), { method: 'POST', ...request })).status).toBe(200);
    expect((await server.ended(id)).document).toMatchObject({ a });
  }
  const steps = [{ id: 'a', http: { url: 'http://127.0.0.1:1/', callback: true } }];
  expect((await server.call('PUT', '/v1/pipelines/bad', { steps })).text).toContain('never reads ${callback}');
});
