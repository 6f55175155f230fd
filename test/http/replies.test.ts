import { brotliCompressSync, deflateRawSync, deflateSync, gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { reply, startStub } from '../support/stub.js';
import { callWith, failedWith, keysOf } from './helpers.js';

const typed = (type, body, more = {}) => reply(200, body, { 'content-type': type, ...more });
const packed = (encoding, body) => typed('application/json', body, { 'content-encoding': encoding });
const named = (disposition) => typed('image/png', 'x', { 'content-disposition': disposition });

test('reads each kind of reply', async () => {
  const cases = [
    [typed('application/ld+json; charset=UTF-8', '\ufeff{"a":"é"}'), { a: 'é' }],
    [typed('text/plain', '{"a":1}'), '{"a":1}'],
    [typed('text/html; charset="windows-1252"', Buffer.from([0x80, 0xe9])), '€é'],
    [typed('application/xml', '<a/>'), '<a/>'],
    [typed('text/plain', ''), ''],
    [reply(204, ''), null],
    [packed('gzip', gzipSync('[1]')), [1]],
    [packed('deflate', deflateSync('[2]')), [2]],
    [packed('br', brotliCompressSync('[3]')), [3]],
    [packed('deflate', deflateRawSync('[5]')), [5]],
    [packed('gzip, br', brotliCompressSync(gzipSync('[6]'))), [6]],
    [packed('UTF-8', '[7]'), [7]],
    [typed('image/png', 'x', { 'content-encoding': 'zstd' }), failedWith('reply')],
    [typed('application/json', '[8]', { 'set-cookie': 'x'.repeat(100_000) }), [8]],
    [typed('application/pdf; charset=utf-8', Buffer.from([0xff, 0])), { size: 2, mediaType: 'application/pdf' }],
    [named(`attachment; filename="e.png"; filename*=UTF-8''%C3%A9%201.png`), { name: 'é 1.png' }],
    [named('attachment; filename="../a;b.png"'), { name: 'a;b.png' }],
    [typed('application/json', '{"a":'), failedWith('reply', { reply: '{"a":' })],
    [typed('text/plain', Buffer.from([0xff])), failedWith('reply')],
    [packed('gzip', 'plain'), failedWith('reply')],
    [packed('gzip', gzipSync(Buffer.alloc(65 * 2 ** 20))), failedWith('limit.replySize')],
    [reply(404, 'no such model'), failedWith('http.404', { reply: 'no such model' })],
    [['[4]'], [4]],
    [['done'], 'done'],
    [['[PERSON] left'], '[PERSON] left'],
    [['[true]'], [true]],
    [['[4,'], failedWith('reply')],
    [[Buffer.from([0xff, 0xd8])], { size: 2, mediaType: 'application/octet-stream' }],
  ];
  const stub = await startStub(({ body, response }) => {
    const [answer] = cases[body.index];
    // These name no type at all.
    return Array.isArray(answer) ? void response.end(answer[0]) : answer;
  });
  const documents = cases.map((_, index) => ({ index }));
  const { results } = await callWith(stub, { http: { body: '${doc}' } }, { documents });
  expect(results).toMatchObject(cases.map(([, expected]) => expected));
});

test('reads UTF-8 in a redirect and in the name of a file', async () => {
  const stub = await startStub(({ url, response }) => {
    const head =
      url === '/' ? '302 Found\r\nlocation: /é' : '200 OK\r\ncontent-disposition: attachment; filename=voilà';
    response.socket.end(`HTTP/1.1 ${head}\r\nconnection: close\r\ncontent-length: 1\r\n\r\nx`);
  });
  const { results } = await callWith(stub, { http: { reply: 'binary' } });
  expect([results, stub.calls.map(({ url }) => url)]).toMatchObject([[{ name: 'voilà' }], ['/', '/%C3%A9']]);
});

test('"reply" overrides the type that the service names', async () => {
  const stub = await startStub(() => typed('text/html', '[1]'));
  const { results } = await callWith(stub, [
    { id: 'json', http: { reply: 'json' } },
    { http: { reply: 'binary' }, pick: ['${steps.json}', '${result.size}'] },
  ]);
  expect(results).toEqual([[[1], 3]]);
});

test('a retry keeps its idempotency key, and a rejected reply gets a new one', async () => {
  const replies = [reply(500), { other: 1 }, { text: '' }, { text: 'good' }];
  const stub = await startStub(() => replies.shift());
  const step = { http: { body: {} }, pick: '${result.text}', expect: '${output.length > 0}', retry: { attempts: 4 } };
  expect((await callWith(stub, step)).results).toEqual(['good']);
  const keys = keysOf(stub.calls);
  expect(keys.map((key) => keys.indexOf(key))).toEqual([0, 0, 2, 3]);
});

test('a client error is not retried, and others are until the attempts end', async () => {
  const stub = await startStub(({ query }) => reply(Number(query.status), { text: '' }));
  for (const [status, code, calls] of [
    [400, 'http.400', 1],
    [500, 'http.500', 3],
    [200, 'expect', 3],
  ]) {
    const { results } = await callWith(stub, { http: { query: { status } }, expect: '${output.text}' });
    expect(results).toMatchObject([failedWith(code, { reply: '{"text":""}' })]);
    expect(stub.calls.splice(0)).toHaveLength(calls);
  }
});

test('a timeout covers the whole reply, and onError: continue goes on', async () => {
  const stub = await startStub(({ path, response }) => (path === '/slow' ? void response.write('{') : 'next'));
  const slow = { id: 'slow', http: { path: '/slow' }, timeout: '50ms', retry: { attempts: 1 } };
  expect((await callWith(stub, slow)).results).toMatchObject([failedWith('timeout')]);
  expect((await callWith(stub, [{ ...slow, onError: 'continue' }, { http: {} }])).results).toEqual(['next']);
});

test('a reply that is cut short is asked for again', async () => {
  const stub = await startStub(({ response }, { calls }) => {
    if (calls.length > 1) return 'whole';
    response.writeHead(200, { 'content-type': 'text/plain', 'content-length': 5 });
    response.write('wh', () => response.destroy());
  });
  expect((await callWith(stub, { http: { body: {} } })).results).toEqual(['whole']);
  expect(new Set(keysOf(stub.calls)).size).toBe(1);
});

test('a short credential is scrubbed, and bytes that hold one are not stored', async () => {
  const stub = await startStub(({ path, headers }) =>
    reply(200, `key ${headers['x-api-key']}`, {
      'content-type': path === '/bytes' ? 'application/octet-stream' : 'text/plain',
    }),
  );
  const options = { service: { headers: { 'x-api-key': '${env.KEY}' } }, env: { KEY: 's3cr3t' } };
  expect((await callWith(stub, { http: {} }, options)).results).toEqual(['key [secret]']);
  expect((await callWith(stub, { http: { path: '/bytes' } }, options)).results).toMatchObject([failedWith('secret')]);
});

test('JSON that is labelled as text gets a hint', async () => {
  const stub = await startStub(() => '{"a": 1}');
  const { results } = await callWith(stub, { http: {}, pick: '${result.a}' });
  expect(results[0].error.message).toContain('reply: json');
});
