import { expect, test } from 'vitest';
import { Catalog } from '../../src/store/catalog/catalog.js';
import { openStore } from '../../src/store/open.js';
import { onBothStores } from '../catalog/stores.js';
import { startServer } from '../support/serve.js';
import { describeWith } from '../support/servers.js';
import { configOf, metadata, orgA } from './support.js';

/** Straight into the store, as so many requests would take long. */
async function fill(server) {
  await server.stop();
  const database = await openStore(
    { data: server.project.path('.millrace'), db: server.project.env.MILLRACE_DB },
    { purpose: 'fill' },
  );
  const catalog = new Catalog(database);
  const record = { tenant: orgA, title: 'Rain', sample: 'rain', public: false, category: 'common', format: 'CSV' };
  await Promise.all(Array.from({ length: 10_050 }, (_, n) => catalog.put({ ...record, id: `r${n}` })));
  await database.close();
  await server.start();
}

onBothStores(
  (define) => describeWith('postgres', 'on PostgreSQL', define),
  () => {
    test('a search by text counts every match once, where the native one stops', async () => {
      const server = await startServer(configOf());
      const rare = { title: 'Other', dataSample: 'rain', category: 'rare', format: 'XML' };
      await server.ok('PUT', '/rest/datasets/oldest', metadata(rare));
      await server.ok('PUT', '/rest/datasets/dry', metadata({ category: 'dry' }));
      await fill(server);
      const search = (query) => server.ok('GET', `/rest/datasets?query=${encodeURIComponent(JSON.stringify(query))}`);
      const lists = { categories: ['common', 'rare'], formats: ['csv', 'xml'] };
      expect(await search({ query: 'rain' })).toMatchObject({ total: 10_051, ...lists });
      expect(await search({ query: 'rain', filters: [{ format: ['csv'] }] })).toMatchObject({
        total: 10_050,
        ...lists,
      });
      expect(await search({ query: '?' })).toMatchObject({ total: 0, categories: [] });
      expect(await server.ok('GET', '/v1/catalog?q=rain', undefined, { 'millrace-tenant': orgA })).toMatchObject({
        total: 2000,
        totalIsExact: false,
      });
    });
  },
);
