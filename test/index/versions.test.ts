import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test, vi } from 'vitest';
import { numbered } from '../support/project.js';
import { describeWith } from '../support/servers.js';
import { reply, startStub } from '../support/stub.js';
import { createIndex, indexing, projectOf } from './opensearch.js';

const askFirst = (stub) => [{ id: 'ask', http: { url: stub.url, body: { version: '${doc.version}' } } }];

describeWith('opensearch', 'versions of one record in one input', (url) => {
  test('the last one stays, though the earlier ones are slower', async () => {
    const index = await createIndex(url);
    const stub = await startStub(async ({ body }, stub) => {
      await vi.waitUntil(() => stub.peak >= 2, 60_000);
      return sleep(300 - 100 * body.version, {});
    });
    const documents = [12, 5, 2].flatMap((count, version) =>
      ['a', 'b'].map((id) => ({ id, version, chunks: numbered(count, () => ({ version })) })),
    );
    const settings = { name: index.name, documents: '${doc.chunks}' };
    const project = projectOf(indexing(url, settings, { before: askFirst(stub) }), documents);
    expect((await project.run()).code).toBe(0);
    expect(project.lines('out.jsonl')).toMatchObject(documents);
    const [first, second] = numbered(2, () => ({ version: 2 }));
    expect(await index.records()).toEqual({ 'a-0': first, 'a-1': second, 'b-0': first, 'b-1': second });
    expect(stub.peak).toBe(2);
  });

  test('a failed one is not retried over a later one', async () => {
    const index = await createIndex(url);
    let healed = false;
    const stub = await startStub(({ body }) => (healed || body.version > 0 ? {} : reply(422)));
    const documents = [
      { id: 'a', version: 0 },
      { id: 'b', version: 0 },
      { id: 'a', version: 1 },
    ];
    const project = projectOf(indexing(url, { name: index.name }, { before: askFirst(stub) }), documents);
    await project.run();
    healed = true;
    expect((await project.run()).stderr).toContain('Not retrying 1 of the failed documents');
    expect(await index.records()).toEqual({ a: documents[2], b: documents[1] });
    expect(project.lines('out.failed.jsonl')).toMatchObject([{ line: 1 }]);
  });
});
