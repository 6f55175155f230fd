import { expect, test } from 'vitest';
import { numbered } from '../support/project.js';
import { describeWith } from '../support/servers.js';
import { reply, startStub } from '../support/stub.js';
import { busy, createIndex, failuresOf, indexing, never, projectOf, startProxy, timesSent } from './opensearch.js';

const together = (size) => ({ size, wait: '1m' });

describeWith('opensearch', 'the index step, one record per document', (url) => {
  test('batches across documents, and writes again under the same ids even with --reuse', async () => {
    const [index, proxy] = [await createIndex(url), await startProxy(url)];
    const project = projectOf(indexing(proxy.url, { name: index.name, bulk: together(20) }), numbered(60));
    expect((await project.run()).code).toBe(0);
    expect(project.lines('out.jsonl')).toEqual(numbered(60, (id) => ({ saved: `${id}` })));
    expect((await project.run(['--reuse'])).code).toBe(0);
    expect(proxy.bulks.map(({ length }) => length)).toEqual([20, 20, 20, 20, 20, 20]);
    expect(await index.records()).toEqual({ ...numbered(60) });
  });

  test('keeps text as text and numbers as written, and hashes an input that has no id', async () => {
    const index = await createIndex(url, { mappings: { enabled: false } });
    const id = 'a/b?"}}\n{"delete":{}} é😀';
    const exact = '{"id":9007199254740993,"price":1.10,"text":"one\\ntwo\\u0000"}';
    const project = projectOf(indexing(url, { name: index.name }), `${JSON.stringify({ id })}\n${exact}\n{"a":1}\n`);
    await project.run();
    await project.run(['--fresh']);
    const saved = project.lines('out.jsonl').map((document) => document.saved);
    expect(saved).toEqual([id, '9007199254740993', '015abd7f5cc57a2dd94b7590f04ad808']);
    expect(await index.ids()).toEqual(saved.toSorted());
    expect(await index.ask('GET', `/${index.name}/_source/9007199254740993`)).toBe(exact);
  });

  test('resends only the items refused for now, at no cost in attempts', async () => {
    const index = await createIndex(url);
    const refusals = { 3: 1, 7: 3 };
    const reason = 'blocked by: [FORBIDDEN/12/index read-only / allow delete (api)];';
    const diskFull = { status: 403, error: { type: 'cluster_block_exception', reason } };
    const proxy = await startProxy(url, { refuse: ({ id }) => refusals[id]-- > 0 && (id === '3' ? diskFull : busy) });
    const step = { retry: { attempts: 1 } };
    const project = projectOf(indexing(proxy.url, { name: index.name, bulk: together(10) }, { step }), numbered(10));
    expect((await project.run()).code).toBe(0);
    expect(proxy.bulks.slice(1).map((bulk) => bulk.map(({ id }) => id))).toEqual([['3', '7'], ['7'], ['7']]);
    expect(await index.ids()).toHaveLength(10);
  });

  test("completes a job only when its own item is acknowledged, through the server's own 429", async () => {
    const [open, blocked, proxy] = [await createIndex(url), await createIndex(url), await startProxy(url)];
    const block = (on) =>
      blocked.ask('PUT', `/${blocked.name}/_settings`, { 'index.blocks.read_only_allow_delete': on });
    await block(true);
    const later = await startStub(() => ({}));
    const pipeline = indexing(proxy.url, { name: '${doc.to}', bulk: together(2) });
    pipeline.steps.push({ id: 'later', http: { url: later.url, body: '${doc}' } });
    const project = projectOf(pipeline, [
      { id: 'a', to: blocked.name },
      { id: 'b', to: open.name },
    ]);
    const { ended } = project.startRun();
    await expect.poll(() => timesSent(proxy, 'a') > 1 && later.calls.length > 0, { timeout: 30_000 }).toBe(true);
    expect(later.calls.map(({ body }) => body.id)).toEqual(['b']);
    await block(null);
    expect((await ended).code).toBe(0);
    expect([await blocked.ids(), timesSent(proxy, 'b')]).toEqual([['a'], 1]);
  });

  test('halves a bulk on 413, and fails only a record that is too large alone', async ({ skip }) => {
    const index = await createIndex(url, { mappings: { enabled: false } });
    const settings = await index.ask('GET', '/_nodes/settings');
    skip(!settings.includes('"max_content_length":"10mb"'), 'the server must have http.max_content_length: 10mb');
    const documents = numbered(4, (id) => ({ text: 'x'.repeat(id === 2 ? 11e6 : 1e3) }));
    const { errors } = await failuresOf(projectOf(indexing(url, { name: index.name, bulk: together(4) }), documents));
    expect(errors).toMatchObject([{ code: 'http.413' }]);
    expect(await index.ids()).toEqual(['0', '1', '3']);
  });

  test("fails a job on a mapping error with the server's reason, and retries it from this step", async () => {
    const index = await createIndex(url, { mappings: { properties: { n: { type: 'long' } } } });
    const [proxy, earlier] = [await startProxy(url), await startStub(() => ({}))];
    const before = [{ id: 'earlier', http: { url: earlier.url, body: '${doc}' }, cache: false }];
    const documents = numbered(6, (id) => ({ n: id % 3 === 1 ? `word${id}` : id }));
    const project = projectOf(indexing(proxy.url, { name: index.name }, { before }), documents);
    const { errors, stderr } = await failuresOf(project);
    expect(stderr).toContain('2 at save: mapper_parsing_exception: failed to parse field [n] of type [long]\n');
    expect(errors[1]).toMatchObject({ step: 'save', attempts: 1, reply: expect.stringContaining("'word4'") });

    await index.ask('PUT', `/${index.name}/_mapping`, { properties: { n: { type: 'long', ignore_malformed: true } } });
    expect((await project.run()).code).toBe(0);
    expect(earlier.calls).toHaveLength(6);
    expect(documents.map(({ id }) => timesSent(proxy, `${id}`))).toEqual([1, 2, 1, 1, 2, 1]);
    expect(await index.ids()).toHaveLength(6);
  });

  test('fails only the jobs whose id or index name is bad', async () => {
    const index = await createIndex(url);
    const documents = numbered(12, () => ({ to: index.name }));
    const faults = [{ id: 'x'.repeat(513) }, { id: 'y'.repeat(600) }, { to: 'Capital' }, { id: '' }, { id: [1] }];
    for (const [position, fault] of faults.entries()) Object.assign(documents[position * 2], fault);
    const { errors } = await failuresOf(projectOf(indexing(url, { name: '${doc.to}' }), documents));
    const tooLong =
      'HTTP 400 Bad Request: action_request_validation_exception: id is too long, must be no longer than 512 bytes';
    expect(errors.map(({ cause }) => cause)).toEqual([
      tooLong,
      tooLong,
      'invalid_index_name_exception: Invalid index name [Capital], must be lowercase',
      "the record's id is empty",
      'the document\'s "id" must be text or a number, not a list',
    ]);
    expect(errors[0].reply).toContain('but was: 513');
    expect(await index.ids()).toHaveLength(7);
  });

  test('honours when, timeout, retry and onError, and takes no other reply for an acknowledgement', async () => {
    const index = await createIndex(url);
    const early = [never, () => reply(200, { items: [] })];
    const proxy = await startProxy(url, {
      before: () => early.shift()?.(),
      refuse: ({ id }) => id === '2' && { status: 503, error: { type: 'unavailable_shards_exception', reason: 'no' } },
    });
    const step = { when: '${doc.id > 0}', timeout: '10s', retry: { attempts: 4, delay: 0 }, onError: 'continue' };
    const pipeline = indexing(proxy.url, { name: index.name, document: { n: '${doc.id}' } }, { step });
    const project = projectOf(
      { ...pipeline, output: { saved: '${doc.saved}', code: '${job.errors.save?.code}' } },
      numbered(3),
    );
    expect((await project.run()).code).toBe(0);
    expect(project.lines('out.jsonl')).toEqual([{}, { saved: '1' }, { code: 'index.unavailable_shards_exception' }]);
    expect(await index.records()).toEqual({ 1: { n: 1 } });
  });

  test('holds each record once after a kill between a write and its acknowledgement', async () => {
    const [index, proxy] = [await createIndex(url), await startProxy(url)];
    const documents = Array.from({ length: 1000 }, (_, n) => ({ n }));
    const project = projectOf(
      indexing(proxy.url, { name: index.name, bulk: { size: 50 } }, { service: { concurrency: 2 } }),
      documents,
    );
    const { child, ended } = project.startRun();
    proxy.after = () => proxy.bulks.length >= 8 && child.kill('SIGKILL') && ended;
    expect((await ended).signal).toBe('SIGKILL');
    proxy.after = undefined;
    expect((await project.run()).code).toBe(0);
    expect(Object.values(await index.records()).sort((first, second) => first.n - second.n)).toEqual(documents);
    expect(proxy.bulks.flat().length).toBeGreaterThan(1000);
    expect(proxy.bulks.flat().length).toBeLessThanOrEqual(1100);
  });
});
