import { randomUUID } from 'node:crypto';
import { expect, onTestFinished, test, vi } from 'vitest';
import { numbered } from '../support/project.js';
import { describeWith } from '../support/servers.js';
import { reply, startStub } from '../support/stub.js';
import { confProject, pivot, service } from './conf.js';

test.each([
  ['2.4.0', undefined, 'doc'],
  ['6.8.0', 'texts', 'texts'],
  ['7.0.0', 'texts', undefined],
])('Elasticsearch %s with the documentType %s is sent the _type %s', async (number, documentType, type) => {
  const stub = await startStub(({ path }) =>
    path === '/' ? { version: { number } } : { items: [{ index: { status: 201 } }] },
  );
  const elasticsearch = { ip: '127.0.0.1', port: stub.port, indexName: 'i', documentType };
  await confProject({}, [{ id: 1 }], { elasticsearch }).run();
  expect(JSON.parse(stub.calls.at(-1).text.split('\n')[0])).toEqual({ index: { _index: 'i', _id: '1', _type: type } });
});

describeWith('opensearch', 'a real OpenSearch', (url) => {
  function createIndex(address = url) {
    const indexName = `conf-${randomUUID()}`;
    const { hostname: ip, port } = new URL(address);
    onTestFinished(async () => void (await fetch(`${url}/${indexName}`, { method: 'DELETE' })));
    const hits = async () => {
      await fetch(`${url}/${indexName}/_refresh`, { method: 'POST' });
      return (await (await fetch(`${url}/${indexName}/_search?size=5000`)).json()).hits.hits;
    };
    return { elasticsearch: { ip, port, indexName }, hits };
  }

  test('records get their ids and a local indextime, which the file does not get', async () => {
    const { elasticsearch, hits } = createIndex();
    const stub = await startStub(({ query }) => ['a', 'b'].slice(0, Number(query.n)));
    const split = service(stub, pivot('', { requestUrl: '?n=${n}', requirementField: 'n', requirementRegex: '.' }));
    const input = '{"id":846000000000000001}\n{"id":2,"n":2}\n{"id":3,"n":0}\n';
    const project = confProject({ rest_one: split, rest_two: split }, input, { elasticsearch });
    const inTokyo = () => new Date().toLocaleString('sv', { timeZone: 'Asia/Tokyo' }).replace(/\D/g, '');
    const before = inTokyo();
    expect((await project.startRun([], { env: { TZ: 'Asia/Tokyo' } }).ended).code).toBe(0);
    const found = await hits();
    expect(found.map(({ _id }) => _id).sort()).toEqual(['2-0-0', '2-0-1', '2-1-0', '2-1-1', '3', '846000000000000001']);
    const { indextime } = found[0]._source;
    expect([before, indextime, inTokyo()].sort()[1]).toBe(indextime);
    expect(project.text('out.txt')).not.toContain('indextime');
  });

  test("a rejected item fails its own record, with the server's reason", async () => {
    const { elasticsearch, hits } = createIndex();
    const input = [
      { id: 1, size: 5 },
      { id: 2, size: { wide: true } },
      { id: 3, size: 6 },
    ];
    const { output, failures } = await confProject({}, input, { elasticsearch }).run();
    expect(output.map(({ id }) => id)).toEqual([1, 3]);
    expect(failures).toMatchObject([{ line: 2, step: 'elasticsearch', cause: expect.stringContaining('size') }]);
    expect(await hits()).toHaveLength(2);
  });

  test('killed during indexing and resumed, it holds each record once', async () => {
    let killed = false;
    let bulks = 0;
    // The third bulk lands, but the run dies before it hears so.
    const relay = await startStub(async ({ url: path, method, text, headers }) => {
      const answer = await fetch(url + path, {
        method,
        body: text || null,
        headers: { 'content-type': headers['content-type'] ?? 'text/plain' },
      });
      const body = await answer.json();
      if (path.includes('_bulk') && ++bulks === 3) killed = running.child.kill('SIGKILL');
      return reply(answer.status, body);
    });
    const { elasticsearch, hits } = createIndex(relay.url);
    const split = service(await startStub(() => ['a', 'b']), pivot('', { pivotId: '${n}' }));
    const records = numbered(400).map(({ id }) => (id % 2 === 0 ? { id, n: id } : { n: id }));
    const project = confProject({ rest_split: split }, records, { elasticsearch, outputFilePath: undefined });
    const running = project.startRun();
    expect((await running.ended).signal).toBe('SIGKILL');
    await vi.waitFor(() => expect([killed, relay.inFlight]).toEqual([true, 0]), 30_000);

    expect(await project.startRun().ended).toMatchObject({
      code: 0,
      stdout: '',
      stderr: expect.stringContaining('Resuming'),
    });
    const held = (await hits()).map(({ _source: { n, out } }) => `${n}${out}`);
    expect(held.sort()).toEqual(records.flatMap(({ n }) => [`${n}a`, `${n}b`]).sort());
    const sizes = relay.calls.map(({ text }) => text.match(/^\{"index"/gm)?.length ?? 0);
    expect(Math.max(...sizes)).toBeLessThanOrEqual(100);
    expect(sizes.reduce((sum, size) => sum + size)).toBeGreaterThan(800);
  });
});
