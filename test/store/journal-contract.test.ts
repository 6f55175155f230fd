import { describe, expect, test } from 'vitest';
import { parse } from '../../src/value/parse.js';
import { stringify } from '../../src/value/stringify.js';
import { MemoryJournal } from '../simulation/memory-journal.js';
import { fc, runs } from '../support/fuzz.js';
import { describeWith } from '../support/servers.js';
import { usePostgres } from '../support/store.js';
import { jsonText } from '../value/json-text.js';
import { commitOf, openStore, resultsOf, scratchFolder, writeOf } from './support.js';

async function stored() {
  const folder = scratchFolder();
  const journal = await openStore(folder);
  return { journal, reopen: () => journal.close().then(() => openStore(folder)) };
}

async function inMemory() {
  const journal = new MemoryJournal();
  return { journal, reopen: async () => journal.reopen() };
}

const long = 'x'.repeat(5000);
const awkward = {
  'long integers': '[9007199254740993,-123456789012345678901234567890]',
  'spelled numbers': '[1.10,1e2,-0,1E400]',
  NUL: '{"a\\u0000b":"\\u0000"}',
  'lone surrogates': '{"\\udc00":"\\ud800 and \\udfff"}',
  'a __proto__ key': '{"__proto__":{"polluted":true},"constructor":1,"toJSON":2}',
  'strings that start with U+0001': '["\\u0001","\\u0001\\u0001","\\u0001key",{"\\u0001":"\\u0001"}]',
  'the same within large parts': `{"__proto__":["\\u0001${long}\\ud800\\u0000",1.10],"n":[${'1.10,'.repeat(999)}"\\u0001"]}`,
  'a $blob key that is no blob': '{"$blob":"\\u0001\\u0000\\ud800"}',
  'nesting at the limit': `${'['.repeat(500)}${']'.repeat(500)}`,
  null: 'null',
};

describe('the journal in memory', () => contract(inMemory));
describe('the journal in SQLite', () => contract(stored));
describeWith('postgres', 'the journal in PostgreSQL', (url) => {
  usePostgres(url);
  contract(stored);
});

function contract(open) {
  test('gives back the events in order, with the version and position, after a restart', async () => {
    const { journal, reopen } = await open();
    const id = journal.firstJobId + 6;
    await journal.commit(commitOf({ jobs: [writeOf(id - 6, 1, 'other'), writeOf(id, 1, 'first')] }));
    await journal.commit(commitOf({ jobs: [writeOf(id, 2, 'second')] }));
    const reopened = await reopen();
    expect(await reopened.load(id)).toMatchObject({ id, version: 2, position: id - 1 });
    expect(await resultsOf(reopened, id)).toEqual(['first', 'second']);
    expect(reopened.secret).toBe(journal.secret);
    expect(reopened.firstJobId).toBeGreaterThan(id);
  });

  test('keeps apart the jobs of a wide commit, and weighs each', async () => {
    const { journal } = await open();
    const jobs = Array.from({ length: 37 }, (_, index) => writeOf(index + 1, 1, 'x'.repeat(index * 500)));
    const bytes = await journal.commit(commitOf({ jobs }));
    for (const [index, { id, events }] of jobs.entries()) {
      expect((await journal.load(id)).events).toEqual(events);
      expect(Math.abs(bytes[index] - index * 500)).toBeLessThan(200);
    }
  });

  test.each([1, 2])('refuses the stale version %i, and with it the whole commit', async (version) => {
    const { journal } = await open();
    await journal.commit(commitOf({ jobs: [writeOf(1, 1, 'first')] }));
    await journal.commit(commitOf({ jobs: [writeOf(1, 2, 'second')] }));
    const large = { text: long, list: Array(1000).fill(1) };
    const beside = {
      cached: [{ digest: 'd', result: large }],
      usage: [{ service: 's', at: 1, cost: 1, expiresAt: 9e9 }],
    };
    const jobs = [writeOf(2, 1, large), writeOf(1, version, 'stale')];
    await expect(journal.commit(commitOf({ jobs, ...beside }))).rejects.toThrow();
    expect(await resultsOf(journal, 1)).toEqual(['first', 'second']);
    await expect(journal.load(2)).rejects.toThrow('job 2 is not in the store');
    expect(await journal.cached('d', 0)).toBeUndefined();
    expect(await journal.usage('s', 0)).toEqual([]);

    await journal.commit(commitOf({ jobs: [writeOf(2, 1, large)] }));
    expect(await resultsOf(journal, 2)).toEqual([large]);
  });

  test.each(Object.entries(awkward))('keeps %s exactly', async (_what, text) => {
    const { journal, reopen } = await open();
    const result = parse(text);
    await journal.commit(commitOf({ jobs: [writeOf(1, 1, result)], cached: [{ digest: 'd', result }] }));
    const reopened = await reopen();
    expect(stringify((await resultsOf(reopened, 1))[0])).toBe(text);
    expect(stringify(await reopened.cached('d', 0))).toBe(text);
    expect(stringify(result)).toBe(text);
  });

  test('keeps any value exactly, alone and shared within large ones', async () => {
    const { journal } = await open();
    let id = 0;
    const keeps = fc.asyncProperty(jsonText, async (text) => {
      const shared = Array(Math.ceil(8000 / text.length)).fill(parse(text));
      const result = [parse(text), shared, { shared }];
      await journal.commit(commitOf({ jobs: [writeOf(++id, 1, result)] }));
      expect(stringify(await resultsOf(journal, id))).toBe(stringify([result]));
    });
    await fc.assert(keeps, runs(40));
  });

  test('gives the latest cached result, if it is young enough', async () => {
    const { journal } = await open();
    await journal.commit(commitOf({ at: 1000, cached: [{ digest: 'd', result: 'old' }] }));
    await journal.commit(commitOf({ at: 2000, cached: [{ digest: 'd', result: 'new', expiresAt: 2500.5 }] }));
    expect(await journal.cached('d', Number.NEGATIVE_INFINITY)).toBe('new');
    expect(await journal.cached('d', 1999)).toBe('new');
    expect(await journal.cached('d', 2000)).toBeUndefined();
    expect(await journal.cached('other', 0)).toBeUndefined();
  });

  test("gives one service's use that still counts, oldest first", async () => {
    const { journal } = await open();
    const use = (service, at) => ({ service, at, cost: 0.5, expiresAt: at + 1000 });
    await journal.commit(commitOf({ usage: [use('a', 900), use('a', 100), use('b', 900), use('a', 800)] }));
    expect(await journal.usage('a', 1500)).toEqual([use('a', 800), use('a', 900)]);
  });

  test('takes the last of the results that one commit caches for a request', async () => {
    const { journal } = await open();
    await journal.commit(commitOf({ cached: ['first', 'last'].map((result) => ({ digest: 'd', result })) }));
    expect(await journal.cached('d', 0)).toBe('last');
  });
}
