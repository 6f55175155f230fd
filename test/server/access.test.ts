import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { get } from 'node:http';
import { exportJWK, generateKeyPair, SignJWT } from 'jose';
import { expect, test } from 'vitest';
import { createProject } from '../support/project.js';
import { startServer } from '../support/serve.js';
import { onPostgres } from '../support/store.js';
import { startStub } from '../support/stub.js';
import { startGuarded } from './tenants.js';

const bearer = (token) => ({ authorization: `Bearer ${token}` });

test('on loopback, other hosts and pages of other origins are refused on every path', async () => {
  const server = await startServer({ 'millrace.yaml': { url: 'https://mill.example' } });
  const statusWith = async (headers, path = '/v1/me') =>
    (await once(get(server.url + path, { headers }), 'response'))[0].resume().statusCode;
  const { port } = new URL(server.url);
  const good = [
    {},
    { host: `localhost:${port}` },
    { origin: server.url },
    { host: 'mill.example', origin: 'https://mill.example' },
    { 'sec-fetch-site': 'cross-site', 'sec-fetch-dest': 'document' },
  ];
  for (const headers of good) expect(await statusWith(headers), JSON.stringify(headers)).toBe(200);
  const bad = [
    { host: `other.example:${port}` },
    { host: 'localhost.other.example' },
    { origin: 'https://other.example' },
    { origin: 'null' },
    { origin: 'http://127.0.0.1:1' },
    { 'sec-fetch-site': 'cross-site', 'sec-fetch-dest': 'script' },
  ];
  for (const headers of bad)
    for (const path of ['/v1/me', '/nowhere'])
      expect(await statusWith(headers, path), JSON.stringify(headers)).toBe(403);
});

test('another address needs authentication, which `millrace token` turns on', async () => {
  const project = createProject({ 'millrace.yaml': '# mine\nlimits: { backlog: 9 }\n' });
  const refused = await project.millrace(['serve', '--host', '0.0.0.0', '--port', '0']);
  expect([refused.code, refused.stderr]).toEqual([2, expect.stringContaining('millrace token')]);
  const token = (await project.millrace(['token'])).stdout.trim();
  const reader = (await project.millrace(['token', 'board', '--role', 'read', '--tenant', 'a', 'b'])).stdout.trim();
  expect(project.text('millrace.yaml')).toContain('# mine');
  expect(project.text('millrace.yaml')).not.toContain(token);
  const server = await startServer({}, { project });
  const me = (headers) => server.call('GET', '/v1/me', undefined, headers).then(({ body }) => body);
  for (const headers of [{}, bearer('wrong')]) expect(await me(headers)).toMatchObject({ status: 401 });
  expect(await me(bearer(token))).toMatchObject({ roles: ['admin', 'submit', 'work', 'read'], tenants: ['*'] });
  expect(await me({ ...bearer(reader), 'millrace-tenant': 'b' })).toMatchObject({
    name: 'board',
    roles: ['read'],
    tenant: 'b',
  });
  expect(await me({ ...bearer(reader), 'millrace-tenant': 'c' })).toMatchObject({ status: 403 });
});

test('a role allows only its own calls, and tokens are stored hashed, kept within their tenants and revoked', async () => {
  const { server, as } = await startGuarded();
  const definition = { steps: [{ id: 'a', set: 1 }] };
  await server.register('p', definition);
  const { id } = await server.submit('p');
  const calls = [
    ['PUT', '/v1/pipelines/p', definition],
    ['POST', '/v1/pipelines/p/jobs', {}],
    ['GET', `/v1/jobs/${id}`],
    ['POST', '/v1/queues/q/claim', { wait: '0' }],
  ];
  const allowed = {
    admin: [200, 202, 200, 200],
    submit: [403, 202, 200, 403],
    read: [403, 403, 200, 403],
    work: [403, 403, 403, 200],
  };
  for (const [role, statuses] of Object.entries(allowed)) {
    const holder = await as(role, 'default');
    expect(await Promise.all(calls.map(async (call) => (await holder.call(...call)).status)), role).toEqual(statuses);
  }
  const owner = await as('admin', 'a');
  for (const tenants of [['b'], ['*']])
    expect((await owner.call('POST', '/v1/tokens', { name: 'x', role: 'read', tenants })).status).toBe(403);
  expect((await owner.ok('GET', '/v1/tokens')).tokens.map((token) => token.id)).toEqual([owner.id]);
  for (const file of (onPostgres() ? [] : readdirSync(server.project.path('.millrace'))).filter((name) =>
    name.startsWith('millrace.db'),
  )) {
    expect(readFileSync(server.project.path(`.millrace/${file}`)).includes(owner.token)).toBe(false);
  }
  await server.ok('DELETE', `/v1/tokens/${owner.id}`);
  expect((await owner.call('GET', '/v1/me')).status).toBe(401);
});

test("a tenant reaches none of another's pipelines, jobs or cached results", async () => {
  const stub = await startStub((_call, { calls }) => ({ call: calls.length }));
  const { as } = await startGuarded();
  const [a, b] = [await as('admin', 'a'), await as('admin', 'b')];
  const definition = { steps: [{ id: 'ask', http: { url: stub.url }, cache: true, into: '.' }] };
  const submit = (holder) =>
    holder.call('POST', '/v1/pipelines/p/jobs?wait=30s&externalId=x', {}, { 'idempotency-key': 'k' });
  await a.ok('PUT', '/v1/pipelines/p', definition);
  const { id } = (await submit(a)).body;
  expect((await submit(b)).status).toBe(404);
  await b.ok('PUT', '/v1/pipelines/p', definition);
  expect((await submit(b)).body.document).toEqual({ call: 2 });
  expect((await a.ok('POST', '/v1/pipelines/p/jobs?wait=30s', {})).document).toEqual({ call: 1 });
  for (const path of ['', '/document', '/fields', '/tasks/1'])
    expect((await b.call('GET', `/v1/jobs/${id}${path}`)).status).toBe(404);
  for (const path of ['cancel', 'retry', 'rerun', 'notes', 'signals/s'])
    expect((await b.call('POST', `/v1/jobs/${id}/${path}`)).status).toBe(404);
  expect((await b.call('PATCH', `/v1/jobs/${id}/labels`, { a: 'b' })).status).toBe(404);
  expect((await b.ok('GET', '/v1/jobs')).total).toBe(1);
});

test("a JWT is checked against its issuer's keys, and carries roles and tenants", async () => {
  const [pair, other] = [await generateKeyPair('ES256'), await generateKeyPair('ES256')];
  const keys = [await exportJWK(pair.publicKey)];
  const issuer = await startStub(() => ({ keys }));
  const jwt = {
    jwks: issuer.url,
    issuer: 'me',
    audience: 'mill',
    roleClaim: 'realm.roles',
    tenantsClaim: 'org',
    roles: { clerk: 'submit', robot: 'work' },
  };
  const server = await startServer({ 'millrace.yaml': { auth: { jwt } } });
  const good = {
    iss: 'me',
    aud: 'mill',
    sub: 'u',
    exp: Math.round(Date.now() / 1000) + 600,
    realm: { roles: ['clerk', 'robot', 'admin'] },
    org: 'a',
  };
  const me = async (claims, { privateKey } = pair) => {
    const token = await new SignJWT({ ...good, ...claims }).setProtectedHeader({ alg: 'ES256' }).sign(privateKey);
    return (await server.call('GET', '/v1/me', undefined, bearer(token))).body;
  };
  await issuer.stop();
  expect(await me({})).toMatchObject({ status: 503 });
  await issuer.start();
  expect(await me({})).toEqual({
    authenticated: true,
    name: 'u',
    roles: ['submit', 'work', 'read'],
    tenant: 'a',
    tenants: ['a'],
  });
  for (const claims of [{ iss: 'you' }, { aud: 'other' }, { exp: 1 }, { exp: undefined }])
    expect(await me(claims)).toMatchObject({ status: 401 });
  expect(await me({}, other)).toMatchObject({ status: 401 });
  for (const claims of [{ org: undefined }, { realm: {} }]) expect(await me(claims)).toMatchObject({ status: 403 });
});
