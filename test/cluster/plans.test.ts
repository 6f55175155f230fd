import { expect, onTestFinished, test } from 'vitest';
import { Offers } from '../../src/store/offers.js';
import { tidy } from '../../src/store/postgres/nodes.js';
import { Roster } from '../../src/store/roster.js';
import { Search } from '../../src/store/search.js';
import { sql } from '../../src/store/sql.js';
import { SqlJournal } from '../../src/store/sql-journal.js';
import { openDatabase, scratchFolder } from '../store/support.js';
import { describeWith } from '../support/servers.js';
import { usePostgres } from '../support/store.js';

const jobs = 20_000;
const fill = [
  sql`INSERT INTO pipelines (tenant, name, version, dialect, source, created_at) VALUES ('t', 'p', 1, '', '', 0)`,
  sql`INSERT INTO jobs (id, key, child, priority, created_at, pipeline_id, status, step, wake_at, owner, bytes)
    SELECT n, n::text, 0, 0, n, 1, 'running', 'a', (ARRAY[0, 0, n + 100, NULL])[n % 4 + 1], CASE WHEN n % 4 = 3 THEN 1 END, 1
    FROM generate_series(1, ${jobs}) AS n`,
  sql`INSERT INTO journal SELECT id, 1, 'a', '[]' FROM jobs`,
  sql`INSERT INTO names SELECT key, id FROM jobs`,
  sql`INSERT INTO marks SELECT 'm' || key, id, id, id FROM jobs`,
  sql`INSERT INTO marks SELECT 'common', id, id, id FROM jobs WHERE id % 2 = 0`,
  sql`INSERT INTO offers SELECT id, 0, 1, key, 't', 'q', 0, id, 0, 0 FROM jobs`,
  sql`INSERT INTO counts VALUES (0, 1, 0, 'running', 0, ${jobs})`,
];
const entriesRead = sql`SELECT coalesce(sum(pg_stat_get_xact_tuples_returned(oid)), 0) AS count
  FROM pg_class WHERE relnamespace = 'millrace'::regnamespace`;

describeWith('postgres', 'on PostgreSQL', (url) => {
  usePostgres(url);

  test.each([
    ['were never gathered', [], []],
    ['are from when it was empty', [sql`ANALYZE`], []],
    ['are fresh', [], [sql`ANALYZE`]],
  ])('frequent queries read few rows of a full store whose statistics %s', async (_which, before, after) => {
    const real = await openDatabase(scratchFolder(), { beside: true });
    onTestFinished(() => real.close());
    await real.join({ answer: async () => null, heard() {}, expelled() {} });
    for (const query of [...before, ...fill, ...after]) await real.all(query);

    let read = 0;
    async function transaction(steps) {
      const [result, count] = await real.transaction(function* () {
        const [from] = yield entriesRead;
        const given = yield* steps();
        return [given, (yield entriesRead)[0].count - from.count];
      });
      read += count;
      return result;
    }
    const all = (query) =>
      transaction(function* () {
        return yield query;
      });
    const database = { node: real.node, shared: true, all, transaction };
    const roster = new Roster(database);
    const search = async (filter) => (await Search.plan(database, filter)).rows({ limit: 5 });
    const common = await Search.plan(database, { marks: [['common']] });
    const queries = {
      byCommonMark: () => common.rows({ limit: 5 }),
      countOfCommonMark: () => common.total(5),
      load: () => new SqlJournal(database).load(77),
      locate: () => roster.locate(77),
      acquire: () => roster.acquire(78),
      named: () => roster.named('77'),
      awaiting: () => roster.awaiting('m77'),
      survey: () => roster.survey(110),
      takeReady: () => roster.takeReady(1, 5, 100),
      countReady: () => roster.countReady([1], 5),
      offers: () => new Offers(database).take('t', 'q', 5, 1),
      tidy: () => transaction(tidy),
      byStatus: () => search({ statuses: ['running'] }),
      byMark: () => search({ marks: [['m77']] }),
    };
    const wasteful = {};
    for (const [name, query] of Object.entries(queries)) {
      read = 0;
      await query();
      if (read === 0 || read > 200) wasteful[name] = read;
    }
    expect(wasteful).toEqual({});
  });
});
