import { expect, test } from 'vitest';
import { startServer } from '../support/serve.js';
import { startStub } from '../support/stub.js';
import { startGuarded } from './tenants.js';

test('a blob comes back whole or by range, never as a page, and is refused past its limit', async () => {
  const server = await startServer({ 'millrace.yaml': { limits: { blobSize: '1KB' } } });
  const blob = await server.ok('POST', '/v1/blobs?name=a.html', '<p>hello</p>', { 'content-type': 'text/html' });
  expect(blob).toMatchObject({ size: 12, mediaType: 'text/html', name: 'a.html' });
  const get = (query = '', headers = {}) => server.call('GET', `/v1/blobs/${blob.$blob}${query}`, undefined, headers);
  for (const type of ['text/html', 'image/svg%2Bxml', 'text/plain,text/html']) {
    const { text, headers } = await get(`?mediaType=${type}&name=a%22%0A.html`);
    expect(text).toBe('<p>hello</p>');
    expect(Object.fromEntries(headers)).toMatchObject({
      'content-type': 'application/octet-stream',
      'content-disposition': "attachment; filename*=UTF-8''a%22%0A.html",
      'x-content-type-options': 'nosniff',
    });
  }
  expect((await get('?mediaType=image/png')).headers.get('content-type')).toBe('image/png');
  for (const [range, text] of [
    ['3-7', 'hello'],
    ['-4', '</p>'],
    ['8-99', '</p>'],
  ]) {
    expect(await get('', { range: `bytes=${range}` })).toMatchObject({ status: 206, text });
  }
  expect((await get('', { range: 'bytes=12-' })).status).toBe(416);
  expect((await server.call('HEAD', `/v1/blobs/${blob.$blob}`)).headers.get('content-length')).toBe('12');
  for (const body of [Buffer.alloc(2000), new Blob([Buffer.alloc(3_000_000)]).stream()]) {
    expect((await fetch(`${server.url}/v1/blobs`, { method: 'POST', body, duplex: 'half' })).status).toBe(413);
  }
});

test("naming another tenant's blob gives neither a download nor a call", async () => {
  const stub = await startStub(() => ({}));
  const { as } = await startGuarded();
  const [a, b] = [await as('admin', 'a'), await as('admin', 'b')];
  const file = await a.ok('POST', '/v1/blobs', 'private');
  const outcomes = [];
  for (const holder of [a, b]) {
    await holder.ok('PUT', '/v1/pipelines/p', {
      steps: [{ id: 'send', http: { url: stub.url, body: '${doc.file}' } }],
    });
    const job = await holder.ok('POST', '/v1/pipelines/p/jobs?wait=30s', { file });
    outcomes.push([job.status, (await holder.call('GET', `/v1/blobs/${file.$blob}`)).status]);
  }
  expect(outcomes).toEqual([
    ['completed', 200],
    ['failed', 404],
  ]);
  expect(stub.calls.map(({ text }) => text)).toEqual(['private']);
});
