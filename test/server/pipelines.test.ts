import { expect, test } from 'vitest';
import * as replies from '../../src/server/replies.js';
import { createProject } from '../support/project.js';
import { startServer } from '../support/serve.js';
import { databaseFor } from '../support/store.js';
import { reply, startStub } from '../support/stub.js';
import { startGuarded } from './tenants.js';

const secret = 'k3y-0f-the-0perat0r';
const setting = (value) => ({ steps: [{ id: 'mark', set: value, into: 'mark' }] });
const calling = (pipeline) => ({
  steps: [
    { id: 'hold', wait: { signal: 'go' } },
    { id: 'inner', call: { pipeline }, into: '.' },
  ],
});
const fetching = { steps: [{ id: 'get', fetch: { url: '${doc.url}' }, into: 'file' }] };
const marker =
  "import { writeFileSync } from 'node:fs'; writeFileSync('loaded', ''); export default () => ({ own: true });";

test('a changed definition is a new version, shown without its secrets and with its outline', async () => {
  const server = await startServer();
  const services = { nlp: { url: 'http://127.0.0.1:1', headers: { authorization: `Bearer ${secret}` } } };
  const each = { id: 'each', forEach: { in: [1], steps: [{ id: 'ask', when: '${item}', http: { service: 'nlp' } }] } };
  expect(await server.register('p', setting(1))).toMatchObject({ version: 1, created: true });
  for (const created of [true, false]) {
    expect(await server.register('p', { name: 'other', services, steps: [each] })).toMatchObject({
      name: 'p',
      version: 2,
      created,
    });
  }
  const shown = replies.pipeline.parse(await server.ok('GET', '/v1/pipelines/p'));
  expect(shown.source).toContain('"authorization":"[secret]"');
  expect(shown.steps).toEqual([
    {
      id: 'each',
      kind: 'forEach',
      branches: [{ steps: [{ id: 'ask', kind: 'action', service: 'nlp', conditional: true }] }],
    },
  ]);
  expect((await server.ok('GET', '/v1/pipelines')).pipelines).toMatchObject([{ name: 'p', version: 2 }]);
  expect((await server.ok('GET', '/v1/pipelines/p/versions')).versions.map(({ version }) => version)).toEqual([2, 1]);
  expect((await server.submit('p', {}, '?version=1&wait=30s')).document).toEqual({ mark: 1 });
  expect((await server.call('PUT', '/v1/pipelines/p', 'steps:\n  - id: a\n    sett: 1')).body).toMatchObject({
    status: 400,
    mistakes: [{ line: 3 }],
  });
});

test('a job keeps its version, and what that calls, though files and registered pipelines change', async () => {
  const files = {
    'p/outer.json': calling('parts/inner'),
    'p/parts/inner.json': setting(1),
    'p/own.js': marker,
    'p/own.yaml': '\ufeffsteps:\r\n  - { id: a, function: ./own.js, into: . }\r\n',
  };
  const server = await startServer(files, { flags: ['--pipelines', 'p'] });
  await server.register('inner', setting(1));
  await server.register('sent', calling('inner'));
  const early = [await server.submit('outer'), await server.submit('sent')];
  await server.register('inner', setting(2));
  await server.kill();
  server.project.write('p/parts/inner.json', setting(2));
  await server.start();
  await server.register('sent', calling('inner'));
  const marks = [];
  for (const { id } of [...early, await server.submit('outer'), await server.submit('sent')]) {
    await server.ok('POST', `/v1/jobs/${id}/signals/go`);
    marks.push((await server.ended(id)).document.mark);
  }
  expect(marks).toEqual([1, 1, 2, 2]);
  expect(await server.submit('own', {}, '?wait=30s')).toMatchObject({ version: 1, document: { own: true } });
});

test('a definition from the API reaches no module, file or unlisted variable, and sends a listed one only to its origins', async () => {
  const other = await startStub(() => ({}));
  const stub = await startStub(({ path, url, headers }) =>
    path === '/away' ? reply(302, '', { location: other.url + url }) : { echo: headers['x-any'], host: headers.host },
  );
  const config = { env: { NLP: [stub.url], OF_B: { origins: [stub.url], tenants: ['b'] } } };
  const files = { 'millrace.yaml': config, 'own.js': marker, 'inner.json': setting(1), 'ca.pem': 'x' };
  const { server } = await startGuarded(files, { env: { NLP: secret, OF_B: secret, UNLISTED: secret } });
  const using = (service, http = {}) => ({
    services: { s: { url: stub.url, headers: { 'x-any': '${env.NLP}' }, ...service } },
    steps: [{ id: 'a', http: { service: 's', ...http }, into: '.', retry: { attempts: 1 } }],
  });
  const header = (value) => using({ headers: { 'x-any': value } });
  const refused = [
    [{ steps: [{ id: 'a', function: './own.js' }] }, 'cannot load modules'],
    [{ use: ['./own.js'], steps: [] }, 'cannot load modules'],
    [calling('inner.json'), 'register it first'],
    [{ ...setting(1), limits: { expressionTime: '1h' } }, 'cannot raise'],
    [using({ tls: { ca: 'ca.pem' } }), 'cannot read files'],
    [header('${env.UNLISTED}'), 'is not one'],
    [header('${env.UNLISTE}'), 'UNLISTE is not one'],
    [header('${env.OF_B}'), 'is not one'],
    [header('${env.NLP.slice(1)}'), 'no other expression'],
    [header('${JSON.stringify(env)}'), 'no other expression'],
    [using({ url: other.url }), 'may be sent only to'],
    [using({ url: [stub.url, other.url] }), 'may be sent only to'],
    [using({ url: 'http://${env.NLP}.invalid' }), 'may be sent only to'],
    [using({ proxy: other.url }), 'may be sent only to'],
    [{ ...using({}), steps: [{ id: 'a', fetch: { service: 's', path: '/' } }] }, 'use an http step'],
    [using({ tls: { verify: false } }), 'must verify'],
    [using({ url: undefined, discover: { srv: '_a._tcp.invalid' } }), 'needs "url"'],
    [
      using({ url: undefined, headers: {}, discover: { srv: '${env.NLP}.invalid' } }),
      'cannot read the environment here',
    ],
  ];
  for (const [definition, why] of refused) {
    const { status, text, body } = await server.call('PUT', '/v1/pipelines/p', definition);
    expect([status, body.detail, text.includes(secret)]).toEqual([400, expect.stringContaining(why), false]);
  }
  expect(server.project.exists('loaded')).toBe(false);

  await server.register('p', using({}, { headers: { host: 'other.invalid' } }));
  expect((await server.submit('p', {}, '?wait=30s')).document).toEqual({
    echo: '[secret]',
    host: new URL(stub.url).host,
  });
  expect(stub.calls[0].headers['x-any']).toBe(secret);
  await server.register('p', using({ query: { k: '${env.NLP}' } }, { path: '/away' }));
  expect((await server.submit('p', {}, '?wait=30s')).status).toBe('failed');
  expect(other.calls).toEqual([]);
});

test("a document's private address is fetched only where the config allows it, and a local file never by API", async () => {
  const [open, closed] = [await startStub(() => 'open'), await startStub(() => 'closed')];
  const project = createProject({ 'note.txt': 'local', 'p/own.json': fetching });
  project.write('millrace.yaml', { fetch: { allow: [new URL(open.url).host, `file://${project.folder}`] } });
  const server = await startServer({}, { project, flags: ['--pipelines', 'p'] });
  await server.register('sent', fetching);
  const outcome = async (name, url) => (await server.submit(name, { url }, '?wait=30s')).status;
  const local = `file://${project.path('note.txt')}`;
  expect([await outcome('sent', open.url), await outcome('own', local)]).toEqual(['completed', 'completed']);
  expect([await outcome('sent', closed.url), await outcome('sent', local)]).toEqual(['failed', 'failed']);
  expect(closed.calls).toEqual([]);
});

test("a run's jobs are shown, and its modules are not loaded", async () => {
  const project = createProject({
    'pipeline.yaml': { steps: [{ id: 'a', function: './own.js', into: '.' }] },
    'own.js': 'export default () => ({ own: true });',
    'docs.jsonl': [{}],
  });
  project.env.MILLRACE_DB = await databaseFor(project.path('.millrace'));
  await project.run();
  project.write('own.js', marker);
  const server = await startServer({}, { project });
  const [{ id }] = (await server.ok('GET', '/v1/jobs')).jobs;
  expect(await server.job(id)).toMatchObject({ document: { own: true }, tasks: [{ step: 'a', kind: 'action' }] });
  expect((await server.ok('GET', `/v1/jobs/${id}/pipeline`)).steps).toMatchObject([{ id: 'a' }]);
  expect((await server.call('POST', `/v1/jobs/${id}/rerun`)).status).toBe(409);
  expect(project.exists('loaded')).toBe(false);
});
