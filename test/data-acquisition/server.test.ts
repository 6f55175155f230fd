import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { onBothStores } from '../catalog/stores.js';
import { hostOf, sha256, zipOf } from '../files/helpers.js';
import { startGuarded } from '../server/tenants.js';
import { startServer } from '../support/serve.js';
import { describeWith } from '../support/servers.js';
import { reply, startStub } from '../support/stub.js';
import { acquire, configOf, dataSetOf, ended, metadata, orgA, orgB, requestOf, until } from './support.js';

const table = 'name,note\nZoë,"two\nlines"\nAl,x\n';
const wide = Array.from({ length: 500 }, (_, index) => `column${index}`).join();
/** By path: what is served, and the record that it makes. */
const files = {
  '/a.csv': [table, { format: 'CSV', dataSample: 'name,note', recordCount: 2, size: 32 }],
  '/saved.csv': [`\ufeff${table.replaceAll('\n', '\r\n')}`, { format: 'CSV', dataSample: 'name,note', recordCount: 2 }],
  '/a.csv.gz': [gzipSync(table), { format: 'CSV', recordCount: 2, size: 32 }],
  '/one.zip': [zipOf({ 'a.csv': table }), { format: 'CSV', recordCount: 2, size: 32 }],
  '/two.zip': [
    zipOf({ 'a.csv': table, 'b.csv': table }),
    { format: 'ZIP', dataSample: 'a.csv\nb.csv', recordCount: 0 },
  ],
  '/h.data': ['h\na\nb\n', { format: 'CSV', dataSample: 'h', recordCount: 2, size: 6 }],
  '/h': ['h\na\nb', { format: 'CSV', dataSample: 'h', recordCount: 2 }],
  '/wide.csv': [`${wide}\n${wide.replaceAll('column', '')}\n`, { dataSample: wide, recordCount: 1 }],
  '/empty': ['', { format: 'CSV', dataSample: '', recordCount: 0, size: 0 }],
  '/list': ['[{"a":1},{"a":2}]', { format: 'JSON', dataSample: '[{"a":1},{"a":2}]', recordCount: 2 }],
  '/feed': ['<?xml version="1.0"?><a/>', { format: 'XML', recordCount: 0 }],
  '/page': ['<!DOCTYPE html><p>x', { format: 'HTML' }],
  '/page.htm': ['x'.repeat(300), { format: 'HTML', dataSample: 'x'.repeat(256) }],
  '/a.foo': ['x', { format: 'FOO' }],
};

onBothStores(
  (define) => describeWith('postgres', 'on PostgreSQL', define),
  () => {
    test('the server fetches, describes and stores what is asked for, and gives reasons for the rest', async () => {
      const stub = await startStub(
        ({ path }) => files[path]?.[0] ?? (path === '/moved' ? reply(302, 'x', { location: '/a.csv' }) : reply(404)),
      );
      const unlisted = await startStub(() => table);
      const server = await startServer(configOf({}, { fetch: { allow: [hostOf(stub)] } }));
      const source = `${stub.url}/a.csv?v=1.2`;
      const answer = await server.call('POST', '/rest/das/requests', {
        id: 'mine',
        source,
        title: 'People',
        category: ' ',
        orgUUID: orgA,
      });
      expect(answer.status).toBe(202);
      expect(answer.body).toEqual({
        ...{ id: expect.stringMatching(/^[\da-f-]{36}$/), userId: 0, source, state: null, idInObjectStore: null },
        ...{ category: 'other', title: 'People', orgUUID: orgA, publicRequest: false, timestamps: {} },
      });
      const done = await ended(server, answer.body);
      expect(done).toEqual({
        ...answer.body,
        state: 'FINISHED',
        idInObjectStore: sha256(table),
        timestamps: expect.anything(),
      });
      expect(Object.keys(done.timestamps)).toEqual(['NEW', 'VALIDATED', 'DOWNLOADED', 'FINISHED']);
      expect(Math.abs(done.timestamps.FINISHED - Date.now() / 1000)).toBeLessThan(600);
      const record = await dataSetOf(server, done);
      expect(record).toMatchObject({
        title: 'People',
        sourceUri: source,
        orgUUID: orgA,
        isPublic: false,
        format: 'CSV',
      });
      expect(record.creationTime).toMatch(/^\d{4}-\d\d-\d\dT[\d:.]+$/);
      expect(await (await fetch(record.targetUri)).text()).toBe(table);

      for (const [path, [, expected]] of Object.entries({ ...files, '/moved': files['/a.csv'] })) {
        const request = await ended(server, await acquire(server, stub.url + path));
        expect(request, path).toMatchObject({ state: 'FINISHED' });
        expect(await dataSetOf(server, request), path).toMatchObject(expected);
      }
      for (const [address, more, reason, reached] of [
        [`${stub.url}/gone`, {}, '404', 'NEW,VALIDATED,ERROR'],
        [`${unlisted.url}/a.csv`, {}, 'allow', 'NEW,VALIDATED,ERROR'],
        [source, { title: null }, 'no title', 'NEW,VALIDATED,DOWNLOADED,ERROR'],
        [`file://${server.project.path('millrace.yaml')}`, {}, 'names no blob', 'NEW,VALIDATED,DOWNLOADED,ERROR'],
        ['upload', { orgUUID: orgB, idInObjectStore: sha256(table) }, 'blob', 'NEW,VALIDATED,DOWNLOADED,ERROR'],
      ]) {
        const request = await ended(server, await acquire(server, address, more));
        expect(request).toMatchObject({ state: 'ERROR', reason: expect.stringContaining(reason) });
        expect(Object.keys(request.timestamps).join()).toBe(reached);
      }
      expect(unlisted.calls).toEqual([]);

      const { $blob } = await server.ok('POST', '/v1/blobs', 'a,b\n1,2\n', { 'millrace-tenant': orgB });
      const upload = { source: 'mine.csv', title: 'Uploaded', orgUUID: orgB, idInObjectStore: $blob };
      expect(await server.call('POST', '/rest/das/callbacks/uploader', upload)).toMatchObject({
        status: 200,
        text: 'OK',
      });
      const uploaded = (await server.ok('GET', `/rest/das/requests?orgs=${orgB}`)).find(
        ({ title }) => title === 'Uploaded',
      );
      expect(Object.keys((await ended(server, uploaded)).timestamps)).toEqual(['DOWNLOADED', 'FINISHED']);
      await server.ok('POST', `/rest/datasets/${done.id}`, { orgUUID: orgB });
      expect(await (await fetch(record.targetUri)).text()).toBe(table);
      expect(await server.ok('DELETE', `/rest/datasets/${done.id}`)).toEqual({
        deleted_from_downloader: true,
        deleted_from_publisher: false,
      });
      expect((await fetch(record.targetUri)).status).toBe(404);
    });

    test('requests stay within their organisation, and one that is deleted goes on unseen, through a crash', async () => {
      let open = false;
      const stub = await startStub(({ path }) => (open || path === '/now' ? table : undefined));
      const { server, as } = await startGuarded(configOf({}, { fetch: { allow: [hostOf(stub)] } }));
      const [a, b, both] = [await as('submit', orgA), await as('submit', orgB), await as('submit', orgA, orgB)];
      const [held, other] = [await acquire(a, stub.url), await acquire(b, `${stub.url}/now`, { orgUUID: orgB })];
      const idsOf = async (caller, query = '') =>
        (await caller.ok('GET', `/rest/das/requests${query}`)).map(({ id }) => id);
      expect([await idsOf(a), await idsOf(both), await idsOf(both, `?orgs=${orgB}`)]).toEqual([
        [held.id],
        [held.id, other.id],
        [other.id],
      ]);
      const body = { source: stub.url, orgUUID: orgA };
      for (const [status, caller, method, path, sent] of [
        [403, b, 'GET', `requests/${held.id}`],
        [403, b, 'DELETE', `requests/${held.id}`],
        [403, b, 'GET', `requests?orgs=${orgB},${orgA}`],
        [403, b, 'POST', 'requests', body],
        [403, b, 'POST', `callbacks/downloader/${held.id}`, { state: 'FAILED' }],
        [403, await as('admin', orgA), 'POST', 'import', { ...body, id: orgA }],
        [400, a, 'GET', 'requests?orgs=nonsense'],
        [400, a, 'POST', 'requests', { ...body, source: ' ' }],
        [400, a, 'POST', 'requests', { ...body, orgUUID: 'x' }],
        [400, a, 'POST', 'requests', { source: stub.url }],
        [400, a, 'POST', 'requests', { ...body, source: 'hdfs://store/a/../b' }],
      ])
        expect((await caller.call(method, `/rest/das/${path}`, sent)).body, path).toEqual({
          status,
          message: expect.any(String),
          timestamp: expect.any(Number),
        });
      expect((await fetch(`${server.url}/rest/das/requests`)).status).toBe(401);
      const direct = await a.ok('POST', '/v1/pipelines/dataAcquisition/jobs?wait=60s', { ...held, state: 'NEW' });
      expect(direct.error.message).toContain('/rest/das');

      await until(() => expect(stub.calls).toHaveLength(2));
      expect((await requestOf(a, held)).state).toBe('VALIDATED');
      await ended(b, other);
      for (const { id } of [held, other]) {
        expect(await both.ok('DELETE', `/rest/das/requests/${id}`)).toEqual({ message: 'OK' });
        for (const method of ['GET', 'DELETE'])
          expect(await both.call(method, `/rest/das/requests/${id}`)).toMatchObject({ status: 404, text: '' });
      }
      expect(await idsOf(both)).toEqual([]);
      await server.kill();
      open = true;
      await server.start();
      await until(async () => expect(await both.ok('GET', '/rest/datasets/count')).toBe(2));
    });

    test('data sets are searched, scoped and changed only by their members', async () => {
      const { server, as } = await startGuarded(configOf());
      const [a, b] = [await as('submit', orgA), await as('submit', orgB)];
      const put = async (caller, id, more) => (await caller.call('PUT', `/rest/datasets/${id}`, metadata(more))).status;
      expect(
        await put(a, 'title', {
          title: 'Rainfall in cities',
          category: 'Climate',
          creationTime: '2020-01-02T03:04:05.123456',
        }),
      ).toBe(201);
      expect(await put(a, 'sample', { dataSample: 'day,rain', format: 'JSON', isPublic: true, size: 99 })).toBe(201);
      expect(await put(a, 'source', { sourceUri: 'https://www.rain.com/x', creationTime: '2021-01-01T00:00:00' })).toBe(
        201,
      );
      expect([
        await put(b, 'theirs', { orgUUID: orgB }),
        await put(b, 'theirs', { orgUUID: orgB, title: 'Rain' }),
      ]).toEqual([201, 200]);
      const search = (caller, query, more = '') =>
        caller.call('GET', `/rest/datasets?query=${encodeURIComponent(JSON.stringify(query))}&${more}`);
      const found = async (...asked) => (await search(...asked)).body.hits.map(({ id }) => id).join();

      expect(await found(a, { query: 'Rain' })).toBe('title,sample,source');
      for (const query of ['infa', 'city', 'nf']) expect(await found(a, { query })).toBe('title');
      expect(await found(a, { query: 'www' })).toBe('');
      expect((await search(a, { query: 'rain', from: 1, size: 1 })).body).toMatchObject({
        total: 3,
        hits: [{ id: 'sample', size: 99 }],
      });
      expect(
        (await search(a, { filters: [{ format: ['csv', 'XML'] }, { category: ['CLIMATE'] }] })).body,
      ).toMatchObject({
        ...{ total: 1, hits: [{ id: 'title' }], categories: ['other', 'climate'], formats: ['csv', 'json'] },
      });
      expect((await search(a, { filters: [{ creationTime: [-1, '2020-06-01'] }] })).body).toMatchObject({
        total: 1,
        categories: ['climate'],
      });
      expect(await found(a, { filters: [{ creationTime: ['2020-06-01T00:00', -1] }] })).toBe('source,sample');
      expect(await found(a, { filters: [{ size: [99] }, { dataSample: ['DAY'] }] })).toBe('sample');
      expect(await found(b, {})).toBe('theirs,sample');
      expect(await found(b, { filters: [{ orgUUID: [orgA] }] })).toBe('sample');
      expect(await found(b, { filters: [{ isPublic: [false] }] })).toBe('theirs');
      expect(await found(b, {}, 'onlyPublic=true')).toBe('sample');
      expect(await found(b, {}, 'onlyPublic=true&onlyPrivate=True')).toBe('theirs');
      expect(await found(server, {}, `orgs=${orgB}`)).toBe('theirs,sample');
      expect([
        await server.ok('GET', '/rest/datasets/count'),
        await a.ok('GET', '/rest/datasets/count?onlyPrivate=true'),
      ]).toEqual([4, 2]);
      expect((await search(b, {}, `orgs=${orgA}`)).status).toBe(403);
      for (const filter of [
        { nothing: ['x'] },
        { format: [] },
        { format: 'csv' },
        { creationTime: [-1] },
        { creationTime: ['soon', -1] },
      ])
        expect((await search(a, { filters: [filter] })).status).toBe(400);
      expect((await a.call('GET', '/rest/datasets?query={')).status).toBe(400);

      for (const wrong of [
        { title: null },
        { size: '1' },
        { format: undefined },
        { extra: 1 },
        { targetUri: '/a/b' },
        { targetUri: 'hdfs://store' },
        { targetUri: 'hdfs://store/' },
      ])
        expect(await put(a, 'bad', wrong), JSON.stringify(wrong)).toBe(400);
      expect([await put(b, 'new', {}), await put(b, 'title', { orgUUID: orgB })]).toEqual([403, 403]);
      for (const [status, caller, method, id, sent] of [
        [200, b, 'GET', 'sample'],
        [403, b, 'GET', 'title'],
        [403, b, 'POST', 'sample', { title: 'x' }],
        [403, b, 'DELETE', 'sample'],
        [403, a, 'POST', 'title', { orgUUID: orgB }],
        [400, a, 'POST', 'title', { extra: 1 }],
        [404, a, 'GET', 'none'],
        [404, a, 'POST', 'none', {}],
        [404, a, 'DELETE', 'none'],
        [200, a, 'POST', 'title', { isPublic: true }],
        [200, a, 'DELETE', 'sample'],
      ])
        expect((await caller.call(method, `/rest/datasets/${id}`, sent)).status, `${method} ${id}`).toBe(status);
      expect(await b.ok('GET', '/rest/datasets/title')).toMatchObject({
        _id: 'title',
        _source: metadata({
          title: 'Rainfall in cities',
          category: 'Climate',
          isPublic: true,
          creationTime: '2020-01-02T03:04:05.123456',
        }),
      });
      expect(await found(b, {})).toBe('theirs,title');
    });
  },
);
