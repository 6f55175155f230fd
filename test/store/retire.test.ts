import { randomBytes } from 'node:crypto';
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { sql } from '../../src/store/sql.js';
import { describeWith } from '../support/servers.js';
import { usePostgres } from '../support/store.js';
import { commitOf, openStore, resultsOf, scratchFolder, writeOf } from './support.js';

const megabyte = 1024 * 1024;
const textOf = (bytes) => randomBytes(bytes / 2).toString('hex');
const keepAll = (events) => events.map(({ result }) => ({ digest: 'same', result }));

/** PostgreSQL keeps freed space for later, so there it is the size of what is kept. */
async function sizeOf(folder, { database }) {
  if (!database.shared) return statSync(join(folder, 'millrace.db')).size;
  const bodies = sql`SELECT body FROM parts UNION ALL SELECT body FROM journal`;
  return (await database.all(sql`SELECT sum(length(body)) AS size FROM (${bodies}) AS bodies`))[0].size;
}

function newBatch(store, predecessor = undefined) {
  const definition = { name: 'reviews', dialect: 'millrace', source: 'steps: []' };
  return store.createBatch(definition, { inputs: 'in', inputDigest: 'i', stepsDigest: 's', createdAt: 1 }, predecessor);
}

function put(store, batch, id, result) {
  return store.commit(commitOf({ jobs: [writeOf(id, 1, result, { batchId: batch.id })] }));
}

describe('in SQLite', contract);
describeWith('postgres', 'in PostgreSQL', (url) => {
  usePostgres(url);
  contract();
});

function contract() {
  test('a large value takes the space of one, however often it is stored', async () => {
    const folder = scratchFolder();
    const store = await openStore(folder);
    const batch = await newBatch(store);
    const text = textOf(4 * megabyte);
    for (let id = 1; id <= 5; id++) await put(store, batch, id, { id, text });
    await store.sweep();
    expect(await sizeOf(folder, store)).toBeLessThan(6 * megabyte);
    expect(await resultsOf(store, 5)).toEqual([{ id: 5, text }]);
  });

  test('sweeping frees what a retired batch alone used, and shrinks the file', async () => {
    const folder = scratchFolder();
    const store = await openStore(folder);
    const [old, current] = [await newBatch(store), await newBatch(store)];
    const [lostBlob, keptBlob, cachedBlob] = await Promise.all(
      ['a', 'b', 'c'].map((text) => store.blobs.put(Buffer.from(text))),
    );
    // A blob and a part, both within another part.
    const shared = [{ $blob: keptBlob }, textOf(8000), ...Array(1000).fill(0)];
    const cached = { file: { $blob: cachedBlob }, text: textOf(8000) };
    await put(store, old, 1, { file: { $blob: lostBlob }, text: textOf(4 * megabyte), shared, cached });
    await put(store, current, 2, shared);
    await store.commit(commitOf({ cached: [{ digest: 'd', result: cached }] }));
    await store.sweep();
    expect(await sizeOf(folder, store)).toBeGreaterThan(4 * megabyte);

    await store.retireBatch(old);
    await store.sweep();
    expect(await sizeOf(folder, store)).toBeLessThan(megabyte);
    for (const key of [keptBlob, cachedBlob]) expect((await store.blobs.open(key)).size).toBe(1);
    // Where others may be at work, a blob is spared for a day.
    if (store.database.shared) await store.blobs.keepOnly((key) => store.isInUse(key));
    await expect(store.blobs.open(lostBlob)).rejects.toThrow('names a blob that is not');
    expect(await store.batches()).toEqual([current]);
    await expect(store.load(1)).rejects.toThrow('not in the store');
    expect(await resultsOf(store, 2)).toEqual([shared]);
    expect(await store.cached('d', 0)).toEqual(cached);
  });

  test('a value whose parts were swept can be stored again', async () => {
    const store = await openStore();
    const [old, current] = [await newBatch(store), await newBatch(store)];
    const vector = Array(1000).fill(0.5);
    await put(store, old, 1, vector);
    await store.retireBatch(old);
    await store.sweep();
    await put(store, current, 2, vector);
    expect(await resultsOf(store, 2)).toEqual([vector]);
  });

  test("a donor's results pass to its successor alone, survive a sweep, and are used once", async () => {
    const store = await openStore();
    const donor = await newBatch(store);
    const large = { text: textOf(8000) };
    await put(store, donor, 1, large);
    await put(store, donor, 2, 'small');
    const [heir, stranger] = [await newBatch(store, { ...donor, status: 'donor' }), await newBatch(store)];
    await store.retireBatch(donor, keepAll);
    await store.sweep();
    expect(await store.spare(stranger.id, 'same', 0)).toBeUndefined();
    const first = await store.spare(heir.id, 'same', 0);
    expect(first.result).toEqual(large);
    expect((await store.spare(heir.id, 'same', first.id)).result).toBe('small');
    await store.commit(commitOf({ sparesUsed: [first.id] }));
    expect((await store.spare(heir.id, 'same', 0)).result).toBe('small');

    await newBatch(store, { ...heir, status: 'superseded' });
    expect(await store.hasSpares(heir.lineage)).toBe(false);
  });

  test('a batch larger than one transaction is listed in order and retired whole', async () => {
    const store = await openStore();
    const batch = await newBatch(store);
    await store.commit(commitOf({ jobs: Array.from({ length: 4500 }, (_, index) => writeOf(4500 - index, 1, index)) }));
    await store.commit(
      commitOf({
        jobs: [
          writeOf(11, 2, 0, {
            standing: { pipelineId: 1, status: 'failed', bytes: 0 },
            before: { pipelineId: 1, status: 'running' },
          }),
        ],
      }),
    );
    expect(await store.jobsFrom(batch.id, 10, 2)).toEqual([
      { id: 11, position: 10, status: 'failed' },
      { id: 12, position: 11, status: 'running' },
    ]);
    await store.retireBatch(batch);
    expect(await store.jobsFrom(batch.id, 0, 1)).toEqual([]);
  });

  test('the cache is dropped as it expires, or all at once', async () => {
    const store = await openStore();
    const cached = [2000, 4000, undefined].map((expiresAt) => ({ digest: `${expiresAt}`, result: 1, expiresAt }));
    await store.commit(commitOf({ cached }));
    expect(await store.dropCache(3000, 'expired')).toBe(1);
    expect(await store.cached('2000', 0)).toBeUndefined();
    expect(await store.dropCache(3000, 'all')).toBe(2);
  });
}
