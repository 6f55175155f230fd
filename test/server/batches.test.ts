import { request } from 'node:http';
import { gzipSync } from 'node:zlib';
import { expect, test, vi } from 'vitest';
import * as replies from '../../src/server/replies.js';
import { jsonLines, numbered } from '../support/project.js';
import { startServer } from '../support/serve.js';
import { startStub } from '../support/stub.js';
import { startGuarded } from './tenants.js';

const doubling = { steps: [{ id: 'a', set: '${doc.id * 2}', into: 'twice' }] };
const path = '/v1/pipelines/p/batches';
const linesOf = (text) =>
  text
    .split('\n')
    .slice(0, -1)
    .map((line) => JSON.parse(line));

test('results stream in the order of the input as they finish, with bad lines in their place', async () => {
  const { server, as } = await startGuarded();
  await server.register('p', {
    steps: [{ id: 'hold', when: '${doc.id === 1}', wait: { signal: 'go' } }, ...doubling.steps],
  });
  const batch = replies.batch.parse(
    await server.ok('POST', `${path}?label=a:b`, '{"id":0}\n\n{"id":1}\n{"id":\n[2]\n{"id":3}'),
  );
  expect(batch).toMatchObject({ status: 'running', size: 5, rejected: 2, rejectedLines: [{ line: 4 }, { line: 5 }] });
  const response = await fetch(`${server.url}/v1/batches/${batch.id}/output`, {
    headers: (await as('read', 'default')).headers,
  });
  let text = '';
  for await (const chunk of response.body.pipeThrough(new TextDecoderStream())) {
    if (text === '') {
      expect(linesOf(chunk)).toMatchObject([{ position: 0, outputs: [{ id: 0, twice: 0 }] }]);
      const now = linesOf((await server.call('GET', `/v1/batches/${batch.id}/output?follow=false&from=1`)).text);
      await server.ok('POST', `/v1/jobs/${now[0].id}/signals/go`);
    }
    text += chunk;
  }
  const lines = linesOf(text).map((line) => replies.batchLine.parse(line));
  expect(lines.map(({ status }) => status)).toEqual(['completed', 'completed', 'rejected', 'rejected', 'completed']);
  expect(lines[2]).toMatchObject({ line: 4, original: { text: '{"id":' } });
  expect((await server.ok('GET', '/v1/batches')).batches).toMatchObject([{ status: 'ended', jobs: { completed: 3 } }]);

  const stranger = await as('admin', 'b');
  expect((await stranger.ok('GET', '/v1/batches')).batches).toEqual([]);
  for (const part of ['', '/output'])
    expect((await stranger.call('GET', `/v1/batches/${batch.id}${part}`)).status).toBe(404);
});

test('a file gives the same batch however it was saved', async () => {
  const server = await startServer();
  await server.register('p', { steps: [] });
  const clean = jsonLines([{ id: 'é' }, { id: 'b' }]);
  const saved = [
    `\ufeff${clean.replaceAll('\n', '\r\n')}`,
    Buffer.from(`\ufeff${clean}`, 'utf16le'),
    gzipSync(clean),
    '[\n {"id":"é"},\n {"id":"b"}\n]',
  ];
  for (const [body, headers] of [
    ...saved.map((body) => [body, {}]),
    ['id\r\né\r\nb\r\n', { 'content-type': 'text/csv' }],
  ]) {
    const { id } = await server.ok('POST', path, body, headers);
    expect((await server.call('GET', `/v1/batches/${id}/output?bare=true`)).text).toBe(clean);
  }
  expect((await server.call('POST', path, `%PDF-${'x'.repeat(3_000_000)}`)).body).toMatchObject({
    status: 400,
    code: 'input',
  });
});

test('an upload that a crash cut short is completed by sending it again, and another under its key is refused', async () => {
  const server = await startServer();
  await server.register('p', doubling);
  const documents = numbered(1500, () => ({ text: 'x'.repeat(100) }));
  const key = { 'idempotency-key': 'k' };
  request(server.url + path, { method: 'POST', headers: key })
    .on('error', () => {})
    .write(jsonLines(documents.slice(0, 1200)));
  await vi.waitUntil(async () => (await server.ok('GET', '/v1/jobs')).total === 1000, { timeout: 30_000 });
  await server.kill();
  await server.start();
  const [{ id }] = (await server.ok('GET', '/v1/batches')).batches;
  // In a cluster that takes until the node is given up.
  const statusOf = async () => (await server.ok('GET', `/v1/batches/${id}`)).status;
  await expect.poll(statusOf, { timeout: 60_000 }).toBe('interrupted');
  expect(linesOf((await server.call('GET', `/v1/batches/${id}/output?from=999`)).text)).toMatchObject([
    { position: 999 },
    { status: 'interrupted' },
  ]);
  await server.register('p', { steps: [] });
  for (const _ of [1, 2])
    expect(await server.ok('POST', path, jsonLines(documents), key)).toMatchObject({ id, size: 1500 });
  for (const other of [documents.slice(0, -1), [...documents, {}], documents.with(1400, {})]) {
    expect((await server.call('POST', path, jsonLines(other), key)).body).toMatchObject({ status: 422, batch: id });
  }
  const { text } = await server.call('GET', `/v1/batches/${id}/output?bare=true`);
  expect(text).toBe(jsonLines(documents.map((document) => ({ ...document, twice: document.id * 2 }))));
  expect((await server.ok('GET', '/v1/jobs')).total).toBe(1500);
});

test('a batch that meets the limit on backlog is refused, and says how to go on', async () => {
  const stub = await startStub(() => undefined);
  const server = await startServer({ 'millrace.yaml': { limits: { backlog: 10 } } });
  await server.register('p', {
    services: { s: { url: stub.url, concurrency: 1 } },
    steps: [{ id: 'a', http: { service: 's' } }],
  });
  const { body } = await server.call('POST', path, jsonLines(numbered(5000)));
  expect(body.status).toBe(429);
  expect((await server.ok('GET', `/v1/batches/${body.batch}`)).status).toBe('interrupted');
});
