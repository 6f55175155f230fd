import { expect, test } from 'vitest';
import { describeWith } from '../support/servers.js';
import { busy, createIndex, failuresOf, indexing, projectOf, startProxy, timesSent } from './opensearch.js';

const range = (count) => Array.from({ length: count }, (_, n) => n);
const idsOf = (counts) => Object.entries(counts).flatMap(([id, count]) => range(count).map((n) => `${id}-${n}`));
const versionOf = (counts, version = 1) =>
  Object.entries(counts).map(([id, count]) => ({ id, chunks: range(count).map((n) => ({ n, version })) }));
const chunking = (url, name, options = {}) => indexing(url, { name, documents: '${doc.chunks}' }, options);
const strict = { dynamic: 'strict', properties: { n: { type: 'long' }, version: { type: 'long' } } };
const rejected = { status: 400, error: { type: 'mapper_parsing_exception', reason: 'no' } };

async function write(url, name, counts, version = 1) {
  const project = projectOf(chunking(url, name), versionOf(counts, version));
  const { code, stderr } = await project.run();
  expect(code, stderr).toBe(0);
  return project.lines('out.jsonl');
}

describeWith('opensearch', 'the index step, with chunks', (url) => {
  test("replaces a document's chunks and no other's, unrefreshed and under a strict mapping", async () => {
    const index = await createIndex(url, { mappings: strict });
    await write(url, index.name, { a: 70, 'a-1': 3, 'a*': 9, b: 16, c: 8, d: 2, gone: 33 });
    const counts = { a: 1, b: 8, c: 8, d: 20, gone: 0, new: 0 };
    const outputs = await write(url, index.name, counts, 2);
    expect(outputs.map(({ saved }) => saved)).toEqual(Object.entries(counts).map(([id, n]) => idsOf({ [id]: n })));
    expect(await index.ids()).toEqual(idsOf({ ...counts, 'a-1': 3, 'a*': 9 }).sort());
    expect(await index.records()).toMatchObject({ 'd-19': { n: 19, version: 2 }, 'a-1-0': { version: 1 } });
  });

  test('removes old chunks only when all new ones have landed, and resends only what is refused', async () => {
    const index = await createIndex(url);
    await write(url, index.name, { a: 6 });
    const refusals = { 'a-1': 2, 'a-4': 1 };
    const proxy = await startProxy(url, { refuse: ({ id }) => refusals[id]-- > 0 && busy });
    await write(proxy.url, index.name, { a: 3 }, 2);
    expect(proxy.bulks.flat().map(({ action, id }) => `${action} ${id}`)).toEqual([
      ...[0, 1, 2, 1, 1].map((n) => `index a-${n}`),
      ...[3, 4, 5, 4].map((n) => `delete a-${n}`),
    ]);
    expect(await index.ids()).toEqual(idsOf({ a: 3 }));
  });

  test('keeps the old chunks while a new one fails, and retries that one alone', async () => {
    const index = await createIndex(url);
    await write(url, index.name, { a: 6 });
    const proxy = await startProxy(url, { refuse: ({ id }) => id === 'a-1' && rejected });
    const project = projectOf(chunking(proxy.url, index.name), versionOf({ a: 3 }, 2));
    expect((await failuresOf(project)).errors).toMatchObject([{ step: 'save', item: [1] }]);
    expect(await index.ids()).toEqual(idsOf({ a: 6 }));
    proxy.refuse = undefined;
    expect((await project.run()).code).toBe(0);
    expect(idsOf({ a: 3 }).map((id) => timesSent(proxy, id))).toEqual([1, 2, 1]);
    expect(await index.ids()).toEqual(idsOf({ a: 3 }));
  });

  test('finds what is left of a version that was written, or removed, only in part', async () => {
    const index = await createIndex(url);
    await write(url, index.name, { removed: 70 });
    const refuse = ({ id }) => /^(early-[0-6]|late-(1[6-9]|2\d)|edge-15|removed-50)$/.test(id) && rejected;
    const proxy = await startProxy(url, { refuse });
    const versions = versionOf({ early: 40, late: 100, edge: 100, removed: 0 });
    expect((await failuresOf(projectOf(chunking(proxy.url, index.name), versions))).errors).toHaveLength(4);
    expect(await index.ids()).toEqual(expect.arrayContaining(['early-7', 'late-31', 'edge-14', 'removed-50']));
    const counts = { early: 0, late: 2, edge: 1, removed: 1 };
    await write(url, index.name, counts);
    expect(await index.ids()).toEqual(idsOf(counts).sort());
  });

  test('ends with exactly the new chunks after kills during the writing and the removal', async () => {
    const [index, proxy] = [await createIndex(url), await startProxy(url)];
    await write(url, index.name, { a: 70, b: 40 });
    const project = projectOf(chunking(proxy.url, index.name), versionOf({ a: 12, b: 10 }, 2));
    for (const action of ['index', 'delete']) {
      const { child, ended } = project.startRun();
      proxy.after = ([first]) => first.action === action && child.kill('SIGKILL') && ended;
      expect((await ended).signal).toBe('SIGKILL');
    }
    proxy.after = undefined;
    expect((await project.run()).code).toBe(0);
    expect(await index.ids()).toEqual(idsOf({ a: 12, b: 10 }).sort());
    expect(Object.values(await index.records()).filter(({ version }) => version !== 2)).toEqual([]);
  });

  test('makes no index for no chunks, and a missing one for some', async () => {
    const index = await createIndex(url, { exists: false });
    expect(await write(url, index.name, { a: 0 })).toMatchObject([{ saved: [] }]);
    await expect(index.ids()).rejects.toThrow('index_not_found_exception');
    await write(url, index.name, { a: 2 });
    expect(await index.ids()).toEqual(idsOf({ a: 2 }));
  });

  test('follows an alias of several indexes to the one that takes its writes', async () => {
    const [older, newer] = [await createIndex(url), await createIndex(url)];
    const alias = `${older.name}-alias`;
    await older.ask('PUT', `/${older.name}/_alias/${alias}`, {});
    await write(url, alias, { a: 10 });
    await write(url, alias, { a: 2 });
    await newer.ask('PUT', `/${newer.name}/_alias/${alias}`, { is_write_index: true, index_routing: 'one' });
    await write(url, alias, { b: 10 });
    await write(url, alias, { b: 1 });
    expect([await older.ids(), await newer.ids()]).toEqual([idsOf({ a: 2 }), idsOf({ b: 1 })]);
  });

  test('takes chunks that an expression makes, also within a forEach', async () => {
    const index = await createIndex(url);
    const settings = { name: index.name, id: '${doc.id}/${index}', documents: '${item.map((n) => ({ n, index }))}' };
    const { services, steps } = indexing(url, settings);
    const pipeline = { services, steps: [{ id: 'each', forEach: { in: '${doc.pages}', steps } }] };
    expect((await projectOf(pipeline, [{ id: 'a', pages: [[5], [6, 7]] }]).run()).code).toBe(0);
    expect(await index.records()).toEqual({
      'a/0-0': { n: 5, index: 0 },
      'a/1-0': { n: 6, index: 1 },
      'a/1-1': { n: 7, index: 1 },
    });
  });

  test('honours when, pick and onError', async () => {
    const index = await createIndex(url, { mappings: strict });
    const step = { when: '${doc.id !== "skipped"}', pick: '${result.length}', onError: 'continue' };
    const bad = [
      { id: 'unmapped', chunks: [{ other: 1 }] },
      { id: 'texts', chunks: ['one'] },
    ];
    const pipeline = chunking(url, index.name, { step });
    pipeline.output = '${({ outcome: job.errors.save?.code ?? doc.saved })}';
    const project = projectOf(pipeline, [...versionOf({ a: 2, skipped: 2 }), ...bad]);
    expect((await project.run()).code).toBe(0);
    const outcomes = project.lines('out.jsonl').map(({ outcome }) => outcome);
    expect(outcomes).toEqual([2, undefined, 'index.strict_dynamic_mapping_exception', 'expression']);
    expect(await index.ids()).toEqual(idsOf({ a: 2 }));
  });
});
