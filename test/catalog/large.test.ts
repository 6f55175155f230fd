import { expect, onTestFinished, test } from 'vitest';
import { translate } from '../../src/edges/data-acquisition/query.js';
import { Catalog } from '../../src/store/catalog/catalog.js';
import { spanLength } from '../../src/store/catalog/record.js';
import { countedMax, searchCatalog, tiersOf } from '../../src/store/catalog/search.js';
import { openStore } from '../../src/store/open.js';
import { createProject } from '../support/project.js';
import { describeWith } from '../support/servers.js';
import { databaseFor } from '../support/store.js';
import { onBothStores } from './stores.js';

onBothStores(
  (define) => describeWith('postgres', 'on PostgreSQL', define),
  () => {
    test('past the count that a search stops at, its order, filters and pages are still right', async () => {
      const { folder } = createProject();
      const database = await openStore({ data: folder, db: await databaseFor(folder) }, { purpose: 'test' });
      onTestFinished(() => database.close());
      const catalog = new Catalog(database);
      const size = spanLength + 500;
      const recordOf = (n) => ({
        ...{ tenant: 't', id: `${n}`, public: false, createdAt: n, category: n === 1 ? 'rare' : 'usual' },
        ...(n === 0 ? { title: 'common' } : { title: 'x', description: 'common' }),
      });
      for (let from = 0; from < size; from += 1000)
        await Promise.all(
          Array.from({ length: Math.min(1000, size - from) }, (_, n) => catalog.put(recordOf(from + n))),
        );
      const find = async (search, paging = {}) => {
        const { records, ...rest } = await searchCatalog(
          database,
          { tenants: ['t'], ...search },
          { limit: 2, ...paging },
        );
        return { ...rest, ids: records.map(({ id }) => Number(id)) };
      };
      const tiers = tiersOf('common');
      expect(await find({ tiers })).toMatchObject({ ids: [0, size - 1], total: countedMax, exact: false });
      expect(await find({ tiers }, { offset: 500 })).toMatchObject({ ids: [spanLength, spanLength - 1] });
      expect(await find({ tiers }, { offset: size - 1 })).toMatchObject({
        ids: [1],
        total: size,
        exact: true,
        lastSeq: undefined,
      });
      expect(await find({ tiers, categories: ['RARE'] })).toMatchObject({ ids: [1], total: 1, exact: true });
      expect(await find({ tiers, since: 5, until: 7 })).toMatchObject({ ids: [7, 6], total: 3 });
      expect(await find({ tiers, tenants: ['other'] })).toMatchObject({ ids: [], total: 0 });
      const { narrow } = translate({ tenants: ['t'] }, '{"filters": [{"category": ["Usual"]}, {"orgUUID": ["t"]}]}');
      expect(await find(narrow)).toMatchObject({ total: size - 1, exact: true });
      const page = await find({}, { limit: 501 });
      expect(page).toMatchObject({
        total: size,
        exact: true,
        facets: { category: [{ count: size - 1 }, { count: 1 }] },
      });
      expect((await find({}, { before: page.lastSeq })).ids).toEqual([spanLength - 2, spanLength - 3]);

      const noise = (from) => String.fromCodePoint(...Array.from({ length: 8192 }, (_, n) => 0x20000 + from + n));
      const longest = { source: noise(0), sample: noise(8192), description: noise(16_384) };
      await catalog.put({ ...recordOf(size), ...longest, tenant: 'other', title: 'common' });
      expect(await find({ tiers, since: size })).toMatchObject({ ids: [], total: 0 });
      expect(await find({ tiers, since: size, tenants: ['other'] })).toMatchObject({ ids: [size], total: 1 });
    });
  },
);
