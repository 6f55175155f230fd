import { expect, test } from 'vitest';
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
