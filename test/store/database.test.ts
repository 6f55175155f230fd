import { copyFileSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { migrations } from '../../src/store/migrations.js';
import { readQueries } from '../../src/store/sql-journal.js';
import { openDatabase } from '../../src/store/sqlite/file.js';
import { commitOf, openStore, resultsOf, scratchFolder, writeOf } from './support.js';

const addNotes = 'CREATE TABLE notes (text TEXT)';

async function storeWithOneJob() {
  const folder = scratchFolder();
  const store = await openStore(folder);
  await store.commit(commitOf({ jobs: [writeOf(1, 1, 'kept')] }));
  await store.close();
  return { folder, path: join(folder, 'millrace.db') };
}

async function expectRefusal(folder, message, files = ['millrace.db']) {
  const contents = () => files.map((name) => readFileSync(join(folder, name), 'base64'));
  const before = contents();
  await expect(openStore(folder)).rejects.toMatchObject({
    name: 'StoreError',
    message: expect.stringMatching(message),
  });
  expect(contents()).toEqual(before);
}

describe('migrations', () => {
  test('a later one applies to an existing store, once', async () => {
    const { path } = await storeWithOneJob();
    openDatabase(path, [...migrations, addNotes]).close();
    const database = openDatabase(path, [...migrations, addNotes]);
    onTestFinished(() => void database.close());
    expect(database.pragma('user_version', { simple: true })).toBe(migrations.length + 1);
    expect(database.prepare('SELECT * FROM notes').all()).toEqual([]);
    expect(database.prepare('SELECT id FROM jobs').all()).toEqual([{ id: 1 }]);
  });

  test('a failing one leaves the store whole', async () => {
    const { folder, path } = await storeWithOneJob();
    expect(() => openDatabase(path, [...migrations, 'DELETE FROM journal', 'NOT SQL'])).toThrow('syntax error');
    expect(await resultsOf(await openStore(folder), 1)).toEqual(['kept']);
  });

  test('a store whose creation was cut short is created again, able to shrink', () => {
    const path = join(scratchFolder(), 'millrace.db');
    expect(() => openDatabase(path, [...migrations, 'NOT SQL'])).toThrow('syntax error');
    const database = openDatabase(path);
    onTestFinished(() => void database.close());
    expect(database.pragma('auto_vacuum', { simple: true })).toBe(2);
  });
});

describe('is refused and left untouched:', () => {
  test('a newer schema', async () => {
    const { folder, path } = await storeWithOneJob();
    openDatabase(path, [...migrations, addNotes]).close();
    await expectRefusal(folder, /written by a newer Millrace/);
  });

  test('a newer schema whose writer was killed with its log unmerged', async () => {
    const { path } = await storeWithOneJob();
    const newer = openDatabase(path, [...migrations, addNotes]);
    const folder = scratchFolder();
    for (const ending of ['', '-wal']) copyFileSync(path + ending, join(folder, `millrace.db${ending}`));
    newer.close();
    await expectRefusal(folder, /written by a newer Millrace/, ['millrace.db', 'millrace.db-wal']);
  });

  test.each([0, 1])("another program's database at version %i", async (version) => {
    const folder = scratchFolder();
    new Database(join(folder, 'millrace.db')).exec(`${addNotes}; PRAGMA user_version = ${version}`).close();
    await expectRefusal(folder, /is not a Millrace database/);
  });

  test.each([
    ['is no database', () => 'some text\n'.repeat(100)],
    ['is cut short', (bytes) => bytes.subarray(0, 9000)],
    ['has a damaged schema', (bytes) => bytes.fill(0xff, 100, 8192)],
    ['is damaged behind its schema', (bytes) => bytes.fill(0xff, 8192)],
  ])('a file that %s', async (_what, damage) => {
    const { folder, path } = await storeWithOneJob();
    writeFileSync(path, damage(readFileSync(path)));
    await expectRefusal(folder, /is damaged or is not a database/);
  });
});

test('a store whose writer was killed opens with all that was committed', async () => {
  const [live, copy] = [scratchFolder(), scratchFolder()];
  await (await openStore(live)).commit(commitOf({ jobs: [writeOf(1, 1, 'kept')] }));
  for (const name of ['millrace.db', 'millrace.db-wal']) copyFileSync(join(live, name), join(copy, name));
  expect(await resultsOf(await openStore(copy), 1)).toEqual(['kept']);
});

test.skipIf(process.platform === 'win32')('a new data folder is for its owner alone', async () => {
  const folder = join(scratchFolder(), 'new', 'data');
  await openStore(folder);
  for (const path of [folder, join(folder, 'blobs')]) expect(statSync(path).mode & 0o777).toBe(0o700);
});

test.each(Object.entries(readQueries))('the query "%s" scans no table', (_name, query) => {
  const database = openDatabase(join(scratchFolder(), 'millrace.db'));
  onTestFinished(() => void database.close());
  const parameters = [];
  const text = query([1], 1, 1).render('sqlite', parameters);
  const plan = database.prepare(`EXPLAIN QUERY PLAN ${text}`).all(parameters.map(String));
  const details = plan.map(({ detail }) => detail).join('\n');
  expect(details).toMatch(/SEARCH .* USING .*(INDEX|PRIMARY KEY)/);
  expect(details).not.toMatch(/SCAN (?!json_each)/);
});

describe('syncing', () => {
  async function interceptSync(folder, replacement) {
    const handle = await open(join(folder, 'millrace.db-wal'));
    const spy = vi.spyOn(Object.getPrototypeOf(handle), 'datasync').mockImplementation(replacement);
    onTestFinished(() => spy.mockRestore());
    await handle.close();
  }

  test('a commit resolves only after the log that holds it is synced', async () => {
    const folder = scratchFolder();
    const store = await openStore(folder);
    const log = join(folder, 'millrace.db-wal');
    const order = [];
    await interceptSync(folder, async function () {
      const written = readFileSync(log).includes('a telling result');
      const isLog = (await this.stat()).ino === statSync(log).ino;
      order.push({ written, isLog });
    });
    await store.commit(commitOf({ jobs: [writeOf(1, 1, 'a telling result')] }));
    order.push('resolved');
    expect(order).toEqual([{ written: true, isLog: true }, 'resolved']);
  });

  test('a failed sync fails the commit', async () => {
    const folder = scratchFolder();
    const store = await openStore(folder);
    await interceptSync(folder, () => Promise.reject(new Error('the disk is gone')));
    await expect(store.commit(commitOf({ jobs: [writeOf(1, 1, 1)] }))).rejects.toThrow('the disk is gone');
  });

  test('other writes are synced by SQLite, in a reopened store too', async () => {
    const database = openDatabase((await storeWithOneJob()).path);
    onTestFinished(() => void database.close());
    expect(database.pragma('synchronous', { simple: true })).toBe(2);
  });
});
