import { symlinkSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { expect, test, vi } from 'vitest';
import { createProject } from '../support/project.js';
import { startServer } from '../support/serve.js';
import { startStub } from '../support/stub.js';
import { hocon, pivot, service } from './conf.js';

const flags = ['--pipelines', '.'];
const pipeline = (keys = {}) => hocon({ modules: ['rest_one'], rest_conf_folder: '.', ...keys });

test('a server takes a .conf file, and passes over the service files beside it', async () => {
  const stub = await startStub(() => ({ items: ['a', 'b'] }));
  const files = { 'moods.conf': pipeline({ outputFilePath: 'out.txt' }), 'one.conf': service(stub, pivot('items')) };
  const server = await startServer(files, { flags });
  expect((await server.ok('GET', '/v1/pipelines')).pipelines).toMatchObject([{ name: 'moods', version: 1 }]);
  const { documents } = await server.submit('moods', { id: 7 }, '?wait=1m');
  expect(documents).toMatchObject([{ out: 'a' }, { out: 'b' }]);
  expect(server.running.stderr).toContain('a server writes no outputFilePath');
  expect(await server.project.millrace(['check', '.'])).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/^moods.conf: ok.*\n$/),
  });
});

test('an edit to a service file is a new version, and an open job keeps the old one', async () => {
  const stub = await startStub(({ path }, { calls }) => (calls.length === 1 ? undefined : { path }));
  const files = { 'moods.conf': pipeline(), 'one.conf': service(stub, { requestUrl: 'old' }) };
  const server = await startServer(files, { flags });
  const { id } = await server.submit('moods');
  await vi.waitUntil(() => stub.calls.length > 0, { timeout: 60_000 });
  await server.kill();
  server.project.write('one.conf', service(stub, { requestUrl: 'new' }));
  await server.start();
  expect(await server.ended(id)).toMatchObject({ version: 1, document: { out: { path: '/old' } } });
  expect(await server.submit('moods', {}, '?wait=1m')).toMatchObject({
    version: 2,
    document: { out: { path: '/new' } },
  });
});

test('a submitted record uploads only from the folders that the config allows', async () => {
  const stub = await startStub(() => ({}));
  const upload = { 'uploadFile.name': 'file', 'uploadFile.mime': 'text/plain', 'uploadFile.filePath': '${path}' };
  const project = createProject({ 'moods.conf': pipeline(), 'open/a.txt': 'for all', 'closed.txt': 'not for all' });
  project.write('one.conf', service(stub, { method: 'POST', ...upload }));
  project.write('millrace.yaml', { fetch: { allow: [pathToFileURL(project.path('open')).href] } });
  symlinkSync(project.path('closed.txt'), project.path('open/link.txt'));
  const server = await startServer({}, { flags, project });
  for (const path of ['closed.txt', 'open/../closed.txt', 'open/link.txt', 'missing.txt'])
    expect((await server.submit('moods', { path }, '?wait=1m')).error.code, path).toBe('address');
  expect((await server.submit('moods', { path: 'open/a.txt' }, '?wait=1m')).status).toBe('completed');
  expect(stub.calls).toMatchObject([{ text: expect.stringContaining('\r\nfor all') }]);
});

test('a mistake in a .conf file stops the start', async () => {
  const { code, stderr } = await createProject({ 'moods.conf': pipeline() }).millrace([
    'serve',
    '--port',
    '0',
    ...flags,
  ]);
  expect([code, stderr]).toEqual([2, expect.stringContaining('there is no file one.conf')]);
});
