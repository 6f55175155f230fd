import { randomBytes } from 'node:crypto';
import { expect, test } from 'vitest';
import { reply, startStub } from '../support/stub.js';
import { callWith, failedWith } from './helpers.js';

const text = 'a/b?c=d&e#f %41 + "é" 日本 ${doc.x}';
const formOf = ({ bytes, headers }) =>
  new Response(bytes, { headers: { 'content-type': headers['content-type'] } }).formData();

test('sends every method, and by default POST with a body and GET without', async () => {
  const stub = await startStub(() => ({}));
  const steps = [
    {},
    { body: { a: 1 } },
    ...['put', 'PATCH', 'DELETE', 'GET'].map((method) => ({ method, body: [0] })),
    ...['HEAD', 'OPTIONS', 'POST', 'PROPFIND'].map((method) => ({ method })),
    { body: false },
  ];
  await callWith(
    stub,
    steps.map((http) => ({ http })),
  );
  expect(stub.calls.map((call) => call.method + call.text).join(' ')).toBe(
    'GET POST{"a":1} PUT[0] PATCH[0] DELETE[0] GET[0] HEAD OPTIONS POST PROPFIND POSTfalse',
  );
});

test("a document's text stays text in path, query and header", async () => {
  const stub = await startStub(() => ({}));
  const rest = { query: { q: '${doc.text}', tag: [1, 'b'], none: null }, headers: { 'X-Text': '${doc.text}' } };
  const path = '/größe/${doc.text}/x?in=${doc.text}';
  await callWith(stub, [{ http: { path, ...rest } }, { http: { url: `${stub.url}/v1${path}`, ...rest } }], {
    documents: [{ text }],
    service: { url: `${stub.url}/v1/`, headers: { 'x-text': 'overridden' } },
  });
  expect(stub.calls).toHaveLength(2);
  for (const { path, url, headers } of stub.calls) {
    expect(path.split('/').map(decodeURIComponent)).toEqual(['', 'v1', 'größe', text, 'x']);
    expect([...new URL(url, stub.url).searchParams].flat()).toEqual(['in', text, 'q', text, 'tag', '1', 'tag', 'b']);
    expect(Buffer.from(headers['x-text'], 'latin1').toString()).toBe(text);
  }
});

test('a value that cannot be sent fails its document by name, with no call', async () => {
  const stub = await startStub(() => ({}));
  const good = { id: 'a', title: 'b', meta: { text: 'c' } };
  const changes = [{ meta: {} }, { title: 'x\r\nx-b: 1' }, { id: '..' }, { id: '\ud800' }, { id: '' }, { id: null }];
  const http = { path: '/docs/${doc.id}', headers: { 'x-title': '${doc.title}' }, body: { a: ['${doc.meta.text}'] } };
  const { results } = await callWith(stub, { http }, { documents: changes.map((change) => ({ ...good, ...change })) });
  expect(results.map(({ error }) => error?.message)).toEqual(
    ['doc.meta.text', 'x-title', '".."', 'lone surrogate', 'empty', 'null'].map((part) =>
      expect.stringContaining(part),
    ),
  );
  expect(stub.calls).toEqual([]);
});

test('JSON, text, form and multipart bodies arrive as they were meant', async () => {
  const stub = await startStub(() => ({}));
  const lines = `${text}\r\n--x\n`;
  const file = { content: '${doc.text}', filename: 'é "1".txt', type: 'text/markdown' };
  const steps = [
    { body: { text: '${doc.text}', n: '${doc.n}', s: 'n=${doc.n}' } },
    { body: '${doc.text}' },
    { body: '${doc.text}', headers: { 'Content-Type': 'application/json' } },
    { form: { text: '${doc.text}', n: ['${doc.n}', 2] } },
    { multipart: { text: '${doc.text}', options: { n: '${doc.n}' }, file } },
  ];
  await callWith(
    stub,
    steps.map((http) => ({ http })),
    { documents: [{ text: lines, n: 1 }] },
  );
  const [json, plain, string, form, multipart] = stub.calls;
  expect(json.body).toEqual({ text: lines, n: 1, s: 'n=1' });
  expect([plain.text, plain.headers['content-type']]).toEqual([lines, 'text/plain; charset=utf-8']);
  expect(string.body).toBe(lines);
  expect([...(await formOf(form))].flat()).toEqual(['text', lines, 'n', '1', 'n', '2']);
  const parts = Object.fromEntries(await formOf(multipart));
  expect(parts).toMatchObject({ text: lines, options: '{"n":1}', file: { name: file.filename, type: file.type } });
  expect(await parts.file.text()).toBe(lines);
});

test("a service's JSON content type does not spoil a form, and a step's own is kept", async () => {
  const stub = await startStub(() => ({}));
  const type = 'application/x-www-form-urlencoded; charset=utf-8';
  const steps = [{ http: { form: { a: 1 } } }, { http: { form: { a: 1 }, headers: { 'content-type': type } } }];
  await callWith(stub, steps, { service: { headers: { 'Content-Type': 'application/json' } } });
  expect(stub.calls.map(({ headers }) => headers['content-type'])).toEqual(['application/x-www-form-urlencoded', type]);
});

test('a binary reply becomes a blob that later steps send on, also through a redirect', async () => {
  const bytes = randomBytes(300_000);
  const headers = { 'content-type': 'application/pdf', 'content-disposition': 'attachment; filename="scan.pdf"' };
  const stub = await startStub(
    ({ path }) => ({ '/get': reply(200, bytes, headers), '/moved': reply(307, '', { location: '/put' }) })[path] ?? {},
  );
  const { results } = await callWith(stub, [
    { id: 'scan', http: { path: '/get' } },
    { http: { path: '/moved', body: '${steps.scan}' } },
    { http: { multipart: { file: '${steps.scan}' } }, pick: '${steps.scan}' },
  ]);
  expect(results).toEqual([
    { $blob: expect.any(String), size: 300_000, mediaType: 'application/pdf', name: 'scan.pdf' },
  ]);
  const [, , raw, multipart] = stub.calls;
  expect(raw.headers).toMatchObject({ 'content-type': 'application/pdf', 'content-length': '300000' });
  const file = (await formOf(multipart)).get('file');
  expect([raw.bytes.equals(bytes), bytes.equals(Buffer.from(await file.arrayBuffer()))]).toEqual([true, true]);
  expect(file).toMatchObject({ name: 'scan.pdf', type: 'application/pdf' });
});

test('a blob that is not in the store fails its document alone', async () => {
  const stub = await startStub(() => ({}));
  const documents = [{ file: { $blob: '../millrace.db' } }, { file: { $blob: 'a'.repeat(64) } }, { file: 'text' }];
  const { results } = await callWith(stub, { http: { body: '${doc.file}' } }, { documents });
  expect(results).toMatchObject([failedWith('blob'), failedWith('blob'), {}]);
  expect(stub.calls).toHaveLength(1);
});

test("keeps the final slash of a service's URL for a step with no path", async () => {
  const stub = await startStub(() => ({}));
  const steps = [{ http: {} }, { http: { query: { a: 1 } } }, { http: { path: 'one' } }];
  await callWith(stub, steps, { service: { url: `${stub.url}/tag/` } });
  expect(stub.calls.map(({ path }) => path)).toEqual(['/tag/', '/tag/', '/tag/one']);
});

test('sends text that looks like JSON as it is under a type that is not JSON', async () => {
  const stub = await startStub(() => ({}));
  const http = { headers: { 'Content-Type': 'application/x-ndjson' }, body: '{"a":1}\n${JSON.stringify(doc)}\n' };
  await callWith(stub, { http }, { documents: [{ b: 2 }] });
  expect(stub.calls.map(({ text }) => text)).toEqual(['{"a":1}\n{"b":2}\n']);
});
