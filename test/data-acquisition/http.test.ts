import { randomUUID } from 'node:crypto';
import { expect, test } from 'vitest';
import { hashOf } from '../../src/server/auth.js';
import { onBothStores } from '../catalog/stores.js';
import { startGuarded } from '../server/tenants.js';
import { startServer } from '../support/serve.js';
import { describeWith } from '../support/servers.js';
import { freshDatabase } from '../support/servers-database.js';
import { reply, startStub } from '../support/stub.js';
import { acquire, configOf, dataSetOf, ended, jobOf, metadata, orgA, requestOf, until } from './support.js';

const token = 'the-credential-of-the-service';
const auth = { tokens: [{ name: 'workers', role: 'work', tenants: ['*'], hash: hashOf(token) }] };

async function send(url, body, method = 'POST') {
  const response = await fetch(url, {
    method,
    body: JSON.stringify(body),
    headers: { authorization: `Bearer ${token}` },
  });
  return `${response.status} ${await response.text()}`;
}

/** A downloader and a parser that accept their work, and then do only what `act` does. */
async function startWorkers(act = async (_call) => {}) {
  const stub = await startStub(async (call) => {
    await act(call);
    if (call.method === 'DELETE') return '';
    return call.path === '/rest/metadata' ? reply(202, '') : { ...call.body, id: '1', state: 'QUEUED', token };
  });
  const to = (path) => stub.calls.filter((call) => call.path.startsWith(path));
  const nth = (path) => (count) =>
    until(() => to(path)[count - 1] ?? Promise.reject(new Error(`no call ${count} to ${path}`)));
  const http = { downloader: stub.url, parser: stub.url, token };
  return { http, to, download: nth('/rest/downloader'), parse: nth('/rest/metadata'), removal: nth('/rest/filestore') };
}

onBothStores(
  (define) => describeWith('postgres', 'on PostgreSQL', define),
  () => {
    test('outside workers take a request forward only, with a credential that is never stored', async () => {
      const workers = await startWorkers();
      const { server, as } = await startGuarded(configOf({ http: workers.http }, { auth }));
      const user = await as('submit', orgA);
      const source = 'http://source.test/a.csv';
      const request = await acquire(user, source, { publicRequest: true, imported: true });
      const { body, headers } = await workers.download(1);
      expect(body).toEqual({
        orgUUID: orgA,
        source,
        callback: expect.stringContaining(`/rest/das/callbacks/downloader/${request.id}?`),
      });
      expect(headers.authorization).toBe(`Bearer ${token}`);
      expect(await send(body.callback, { state: 'IN_PROGRESS', downloadedBytes: 7, token })).toBe('200 OK');
      expect((await jobOf(server, request)).tasks.at(-1).progress).toEqual({
        state: 'IN_PROGRESS',
        downloadedBytes: 7,
      });
      expect(await send(body.callback.replace(/.$/, 'x'), { state: 'FAILED' })).toMatch(/^403/);
      for (const worker of ['downloader', 'metadata']) {
        const plain = `${server.url}/rest/das/callbacks/${worker}/${request.id}`;
        expect(await send(plain, { state: 'DONE', savedObjectId: 'plain/0' })).toMatch(/^403/);
      }
      expect((await requestOf(user, request)).state).toBe('VALIDATED');
      const downloaded = { state: 'DONE', savedObjectId: 'folder/000000_1', token };
      await send(body.callback, downloaded);
      expect(await requestOf(user, request)).toMatchObject({ state: 'DOWNLOADED', idInObjectStore: 'folder/000000_1' });
      const { callbackUrl, ...asked } = (await workers.parse(1)).body;
      expect(asked).toEqual({
        id: request.id,
        source,
        idInObjectStore: 'folder/000000_1',
        title: 'A title',
        category: 'other',
        orgUUID: orgA,
        publicRequest: true,
      });
      await server.kill();
      await server.start();
      expect(
        await send(
          `${server.url}/rest/datasets/${request.id}`,
          metadata({ targetUri: 'hdfs://store/folder/000000_1' }),
          'PUT',
        ),
      ).toMatch(/^201/);
      await send(callbackUrl, { state: 'DONE', description: null });
      const done = await requestOf(user, request);
      expect(done.state).toBe('FINISHED');
      for (const [url, status] of [
        [body.callback, downloaded],
        [body.callback, { state: 'FAILED' }],
        [callbackUrl, { state: 'FAILED' }],
        [`${server.url}/rest/das/callbacks/downloader/${randomUUID()}`, downloaded],
      ])
        expect(await send(url, status)).toBe('200 OK');
      expect(await requestOf(user, request)).toEqual(done);
      expect(await dataSetOf(user, request)).toMatchObject({ size: 8 });
      const { jobs } = await server.ok('GET', '/v1/jobs');
      expect(jobs).toHaveLength(1);
      const kept = JSON.stringify([
        await jobOf(server, request),
        await user.ok('GET', '/v1/pipelines/dataAcquisition'),
      ]);
      for (const secret of [token, user.token]) expect(kept + server.running.stderr).not.toContain(secret);
      expect((await user.ok('DELETE', `/rest/datasets/${request.id}`)).deleted_from_downloader).toBe(true);
      expect((await workers.removal(1)).path).toBe(`/rest/filestore/orgId/${orgA}/fileId/folder/`);
    });

    test('early callbacks, stored sources, failures, deleted requests and those begun elsewhere', async () => {
      const workers = await startWorkers(async ({ body }) => {
        if (body.source.endsWith('early'))
          await send(body.callback ?? body.callbackUrl, { state: 'DONE', savedObjectId: 'x' });
        if (body.source.endsWith('bad'))
          await send(body.callbackUrl, { state: 'FAILED', description: 'outside the store' });
      });
      const server = await startServer(configOf({ http: workers.http }));
      expect((await ended(server, await acquire(server, 'http://source.test/early'))).state).toBe('FINISHED');
      const stored = await ended(server, await acquire(server, 'hdfs://store/bad'));
      expect(stored).toMatchObject({ state: 'ERROR', reason: expect.stringContaining('outside the store') });
      expect(Object.keys(stored.timestamps)).toEqual(['NEW', 'VALIDATED', 'DOWNLOADED', 'ERROR']);

      const doomed = await acquire(server, 'http://source.test/deleted');
      const { callback } = (await workers.download(2)).body;
      await server.ok('DELETE', `/rest/das/requests/${doomed.id}`);
      expect(await send(callback, { state: 'DONE', savedObjectId: 'y' })).toBe('200 OK');

      const old = {
        ...doomed,
        id: randomUUID(),
        source: 'http://source.test/old',
        state: 'VALIDATED',
        timestamps: { NEW: 5, VALIDATED: 6 },
      };
      const finished = {
        ...old,
        id: randomUUID(),
        state: 'FINISHED',
        idInObjectStore: 'z',
        timestamps: { FINISHED: 9 },
      };
      const statuses = [];
      for (const each of [old, old, finished])
        statuses.push((await server.call('POST', '/rest/das/import', each)).status);
      expect(statuses).toEqual([201, 200, 201]);
      await workers.download(3);
      await send(`${server.url}/rest/das/callbacks/downloader/${old.id}`, { state: 'DONE', savedObjectId: 'old' });
      await workers.parse(3);
      await send(`${server.url}/rest/das/callbacks/metadata/${old.id}`, { state: 'DONE' });
      expect(await requestOf(server, old)).toMatchObject({
        state: 'FINISHED',
        idInObjectStore: 'old',
        timestamps: old.timestamps,
      });
      expect(await ended(server, finished)).toEqual(finished);
      expect(
        [workers.to('/rest/downloader'), workers.to('/rest/metadata'), workers.to('/rest/filestore')].map(
          ({ length }) => length,
        ),
      ).toEqual([3, 3, 0]);
    });

    test("heartbeats hold a lease, silence reschedules up to a limit, and a loser's object is removed", async () => {
      const workers = await startWorkers();
      const server = await startServer(configOf({ http: workers.http, lease: '4s', attempts: 2 }));
      const request = await acquire(server, 'http://source.test/slow');
      const { callback: first } = (await workers.download(1)).body;
      for (const end = Date.now() + 6000; Date.now() < end; await new Promise((go) => setTimeout(go, 200)))
        await send(first, { state: 'IN_PROGRESS' });
      expect(workers.to('/rest/downloader')).toHaveLength(1);
      const { callback: second } = (await workers.download(2)).body;
      await send(first, { state: 'DONE', savedObjectId: 'loser/0' });
      await send(second, { state: 'DONE', savedObjectId: 'winner/0' });
      expect(await ended(server, request)).toMatchObject({
        state: 'ERROR',
        idInObjectStore: 'winner/0',
        reason: expect.stringContaining('nothing was heard'),
      });
      expect(workers.to('/rest/metadata')).toHaveLength(2);
      await workers.removal(1);
      expect(workers.to('/rest/filestore').map(({ path }) => path)).toEqual([
        `/rest/filestore/orgId/${orgA}/fileId/loser/`,
      ]);
    });
  },
);

describeWith('postgres', 'several nodes', (postgres) => {
  test('each stale request is rescheduled once, though the node that took it is dead', async () => {
    const seen = new Set();
    const workers = await startWorkers(async ({ body }) => {
      if (body.callback && !seen.has(body.source)) seen.add(body.source);
      else await send(body.callback ?? body.callbackUrl, { state: 'DONE', savedObjectId: body.source });
    });
    const flags = ['--db', await freshDatabase(postgres)];
    const files = configOf({ http: workers.http, lease: '10s' });
    const [doomed, ...others] = await Promise.all([1, 2, 3].map(() => startServer(files, { flags })));
    const nodes = [doomed, ...others];
    const requests = await Promise.all(
      Array.from({ length: 24 }, (_, n) => acquire(nodes[n % 3], `http://source.test/${n}`)),
    );
    await workers.download(24);
    // A call is repeated after a crash unless its acceptance is on disk, as a heartbeat makes sure.
    for (const { body } of workers.to('/rest/downloader').slice(0, 24)) await send(body.callback, { state: 'QUEUED' });
    await doomed.kill();
    for (const [n, request] of requests.entries())
      expect(await ended(others[n % 2], request)).toMatchObject({ state: 'FINISHED', idInObjectStore: request.source });
    expect(workers.to('/rest/downloader')).toHaveLength(48);
    expect(workers.to('/rest/metadata')).toHaveLength(24);
  });
});

test("the parser is never asked for an object outside the organisation's store", async () => {
  const workers = await startWorkers();
  const server = await startServer(configOf({ http: workers.http }));
  for (const [index, savedObjectId] of ['../other/0', 'a/%2E%2e/%2e./other/0'].entries()) {
    const request = await acquire(server, 'http://source.test/a.csv');
    await send((await workers.download(index + 1)).body.callback, { state: 'DONE', savedObjectId });
    expect(await ended(server, request)).toMatchObject({ state: 'ERROR', reason: expect.stringContaining('leaves') });
    const stored = { source: `hdfs://store/${savedObjectId}`, orgUUID: orgA };
    expect((await server.call('POST', '/rest/das/requests', stored)).status).toBe(400);
  }
  expect(workers.to('/rest/metadata')).toEqual([]);
});
