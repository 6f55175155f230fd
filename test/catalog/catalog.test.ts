import { readdirSync } from 'node:fs';
import { expect, test, vi } from 'vitest';
import { Client } from '../../src/client/index.js';
import { startGuarded } from '../server/tenants.js';
import { createProject } from '../support/project.js';
import { startServer } from '../support/serve.js';
import { describeWith } from '../support/servers.js';
import { databaseFor } from '../support/store.js';
import { onBothStores } from './stores.js';

const fields = [
  'id',
  'title',
  'description',
  'category',
  'format',
  'tags',
  'source',
  'public',
  'file',
  'sample',
  'meta',
];
const pipeline = {
  steps: [
    { id: 'keep', catalog: Object.fromEntries(fields.map((name) => [name, `\${doc.${name} ?? null}`])), into: 'kept' },
  ],
};

async function writerFor(caller) {
  await caller.ok('PUT', '/v1/pipelines/keep', pipeline);
  return (record) => caller.ok('POST', '/v1/pipelines/keep/jobs?wait=60s', record);
}

const idsOf = async (caller, query = '') =>
  (await caller.ok('GET', `/v1/catalog?${query}`)).records.map(({ id }) => id);

onBothStores(
  (define) => describeWith('postgres', 'on PostgreSQL', define),
  () => {
    test('records are found by words, narrowed by filters, counted and replaced', async () => {
      const server = await startServer();
      const put = await writerFor(server);
      await put({ id: 'a', title: 'Cities of Québec', category: 'Geo', format: 'CSV', tags: ['open', '2030'] });
      await put({
        id: 'b',
        title: 'Rainfall',
        category: 'geo',
        format: 'json',
        sample: [{ city: 'Oslo' }],
        tags: ['open'],
      });
      await put({ id: 'c/d', title: 'Electricity 東京都の人口', source: 'https://example.org/power.csv' });
      const found = (text, more = '') => idsOf(server, `q=${encodeURIComponent(text)}&${more}`);
      expect(await found('city')).toEqual(['a', 'b', 'c/d']);
      expect(await found('QUEBEC city')).toEqual(['a']);
      expect(await found('rainf')).toEqual(['b']);
      expect(await found('人口')).toEqual(['c/d']);
      expect(await found('京東')).toEqual([]);
      expect(await found('power')).toEqual(['c/d']);
      expect(await found('city', 'format=csv&format=xml')).toEqual(['a']);
      expect(await found('', 'tag=open&tag=2030')).toEqual(['a']);
      expect(await found('', 'until=1h')).toEqual([]);
      expect(await found('', 'since=1h')).toEqual(['c/d', 'b', 'a']);
      for (const text of ['oslo OR power', 'NOT oslo', '*', '%', "') | !x:* --", 'title:oslo', 'NEAR(a b)', '\0"'])
        expect(await found(text), text).toEqual([]);
      expect(await found('"oslo*')).toEqual(['b']);

      for (const query of ['', 'q=city']) {
        const first = await server.ok('GET', `/v1/catalog?limit=2&${query}`);
        expect(first).toMatchObject({
          total: 3,
          totalIsExact: true,
          facets: { category: [{ value: 'geo', count: 2 }] },
        });
        const second = await server.ok('GET', `/v1/catalog?limit=2&${query}&after=${first.next}`);
        expect(second).toMatchObject({ total: 3, next: null });
        expect([...first.records, ...second.records].map(({ id }) => id).sort()).toEqual(['a', 'b', 'c/d']);
      }

      const { createdAt } = await server.ok('GET', '/v1/catalog/a');
      await put('{"id": "a", "title": "Lakes\\u0000\\ud800", "meta": {"n": 12345678901234567890, "__proto__": 1}}');
      const replaced = await server.call('GET', '/v1/catalog/a');
      expect(replaced.body).toMatchObject({ title: 'Lakes\0\ud800', createdAt });
      expect(replaced.text).toContain('"meta":{"n":12345678901234567890,"__proto__":1}');
      expect(await found('quebec')).toEqual([]);
      await server.ok('DELETE', '/v1/catalog/c%2Fd');
      expect(await server.ok('GET', '/v1/catalog')).toMatchObject({
        total: 2,
        facets: { category: [{ value: 'geo', count: 1 }], format: [{ value: 'json', count: 1 }] },
      });
      expect((await put({ title: 'x', public: 'yes' })).error.message).toContain('"public"');
      expect((await put({ title: 'x', sample: 'x'.repeat(300_000) })).error.message).toContain('at most 256');
    });

    test("a public record gives other tenants its bytes, and no record gives another tenant's blob", async () => {
      const { server, as } = await startGuarded();
      const [a, b] = [await as('admin', 'a'), await as('admin', 'b')];
      const [putA, putB] = [await writerFor(a), await writerFor(b)];
      const [open, secret] = [
        await a.ok('POST', '/v1/blobs?name=a.csv', 'x,y\n1,2\n'),
        await a.ok('POST', '/v1/blobs', 'secret'),
      ];
      await putA({ id: 'open', public: true, file: { ...open, size: 1 } });
      await putA({ id: 'closed', title: 'a.csv too', file: secret });
      expect(await putB({ id: 'stolen', title: 'x', file: secret })).toMatchObject({
        status: 'failed',
        error: { code: 'blob' },
      });
      await putB({ id: 'open', title: 'mine', meta: { file: secret } });

      const client = new Client({ url: server.url, token: b.token });
      const { records, facets } = await client.catalog.search({ q: 'csv' });
      expect(records).toMatchObject([{ id: 'open', tenant: 'a', title: 'a.csv', format: 'csv', size: 8 }]);
      expect(facets.tenant).toEqual([{ value: 'a', count: 1 }]);
      const chunks = [];
      for await (const chunk of client.catalog.download(records[0], { start: 4, end: 7 })) chunks.push(chunk);
      expect(Buffer.concat(chunks).toString()).toBe('1,2');
      expect(await client.catalog.get('open')).toMatchObject({ title: 'mine' });
      for (const path of ['closed?tenant=a', 'closed/content?tenant=a', 'open/content', 'stolen'])
        expect((await b.call('GET', `/v1/catalog/${path}`)).status, path).toBe(404);
      for (const since of ['', '&since=1h']) {
        const totalOf = async (query) => (await b.ok('GET', `/v1/catalog?${query}${since}`)).total;
        const queries = [
          'scope=all',
          'scope=own',
          'scope=public',
          'scope=private',
          'tenant=a',
          'tenant=a&scope=private',
          'tenant=a&scope=own',
        ];
        expect(await Promise.all(queries.map(totalOf))).toEqual([2, 1, 1, 1, 1, 0, 0]);
      }
      await expect(client.catalog.delete(records[0])).rejects.toMatchObject({ status: 403 });
      expect((await (await as('read', 'a')).call('DELETE', '/v1/catalog/open')).status).toBe(403);
      await client.catalog.delete('open');
      expect(await idsOf(a)).toEqual(['closed', 'open']);
    });

    test("a record's blob outlasts its job, and goes with the record", async () => {
      const server = await startServer();
      const put = await writerFor(server);
      const file = await server.ok('POST', '/v1/blobs', 'kept');
      const job = await put({ id: 'a', title: 'a', file });
      const loose = await server.ok('POST', '/v1/blobs', 'loose');
      const withNoPipeline = { 'millrace-tenant': 'other' };
      const foreign = await server.ok('POST', '/v1/blobs', 'foreign', withNoPipeline);
      // Only now, or the blob might be swept before its job names it.
      await server.stop();
      server.project.write('millrace.yaml', { retention: { jobs: '1s', blobs: '3s' } });
      await server.start();
      const gone = (path, headers = {}) =>
        vi.waitUntil(async () => (await server.call('GET', path, undefined, headers)).status === 404, {
          timeout: 60_000,
        });
      await gone(`/v1/blobs/${foreign.$blob}`, withNoPipeline);
      await gone(`/v1/jobs/${job.id}`);
      await gone(`/v1/blobs/${loose.$blob}`);
      expect((await server.call('GET', '/v1/catalog/a/content')).text).toBe('kept');
      await server.ok('DELETE', '/v1/catalog/a');
      await gone(`/v1/blobs/${file.$blob}`);
    });

    test('a run writes records that clean leaves, and writes them again under --reuse', async () => {
      const project = createProject({
        'pipeline.yaml': { steps: [{ id: 'keep', catalog: { file: '${doc.file}' } }] },
        'files/one.txt': 'first',
        'files/two.txt': 'second',
      });
      const db = await databaseFor(project.path('.millrace'));
      if (db) project.env.MILLRACE_DB = db;
      const run = async () =>
        expect(await project.millrace(['run', 'pipeline.yaml', 'files', '--reuse'])).toMatchObject({ code: 0 });
      await run();
      const server = await startServer({}, { project });
      const [{ id }] = (await server.ok('GET', '/v1/catalog?q=two')).records;
      await server.ok('DELETE', `/v1/catalog/${id}`);
      await server.stop();
      await run();
      expect(await project.millrace(['clean', '--all'])).toMatchObject({ code: 0 });
      await server.start();
      expect(await idsOf(server)).toHaveLength(readdirSync(project.path('files')).length);
      expect((await server.call('GET', `/v1/catalog/${id}/content`)).text).toBe('second');
    });
  },
);
