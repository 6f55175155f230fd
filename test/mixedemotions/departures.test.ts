import { describe, expect, test } from 'vitest';
import { loadPipeline, run } from '../../src/index.js';
import { skippableClock } from '../support/clock.js';
import { reply, startStub } from '../support/stub.js';
import { confProject, pivot, runModule, service } from './conf.js';

const post = (body) => ({ method: 'POST', body });
const storedFrom = async (answer, keys) => (await runModule(await startStub(() => answer), keys)).output[0].out;

async function sent(keys, record) {
  const stub = await startStub(() => ({}));
  await runModule(stub, keys, [record]);
  return stub.calls[0];
}

// Indexing has its own file.
describe('where the original corrupts or loses data', () => {
  test('a scalar is bare, unless a list was crossed', async () => {
    const map = { bare: 'a.n', crossed: 'list.n', lone: 'list.inner', nested: 'deep.n', absent: 'a.n.x' };
    const answer = { a: { n: 1 }, list: [{ n: 2, inner: [3] }], deep: [[{ n: [4] }], { n: 5, x: { n: 6 } }] };
    const stored = await storedFrom(answer, { 'response.json.map': map });
    expect(stored).toEqual({ bare: 1, crossed: [2], lone: [3], nested: [[4], 5] });
    expect(Object.keys(stored)).toEqual(['bare', 'crossed', 'lone', 'nested']);
  });

  test.each([[{ x: 1, y: 2 }], [false], [null]])('the result %j is kept as it is', async (value) => {
    expect(await storedFrom({ value }, { 'response.json.path': 'value' })).toEqual(value);
  });

  test('numbers keep their digits in the record, the request and the reply', async () => {
    const stub = await startStub(() => '{"n":[846000000000000123,1.50]}');
    const keys = { ...post('{"id":${id},"n":"${n}"}'), requestUrl: '?id=${id}', 'response.json.path': 'n' };
    const { text } = await runModule(stub, keys, '{"id":846000000000000001,"n":132,"x":1.0}\n');
    expect(text).toBe('{"id":846000000000000001,"n":132,"x":1.0,"out":[846000000000000123,1.50]}\n');
    expect(stub.calls).toMatchObject([{ url: '/?id=846000000000000001', text: '{"id":846000000000000001,"n":"132"}' }]);
  });

  test('text is escaped in a JSON body', async () => {
    const text = 'a "b"\n\\ ${id} $& \ud800';
    expect((await sent(post('{"t": "${text}"}'), { text })).body).toEqual({ t: text });
  });

  test('literal text is exact', async () => {
    expect((await sent(post('{"a":{"price":"$5 \\" ${n}}"}}'), { n: 1 })).text).toBe('{"a":{"price":"$5 \\" 1}"}}');
  });

  test('objects, null, booleans and lists have a text form', async () => {
    const { query } = await sent(
      { requestUrl: '?o=${o}&n=${n}&b=${o.b}&l=${l}' },
      { o: { b: true }, n: null, l: [1, ['x']] },
    );
    expect(query).toEqual({ o: '{"b":true}', n: 'null', b: 'true', l: '1,x' });
  });

  test('a URL has one slash after the port, and no quotes round a value', async () => {
    expect((await sent({ requestUrl: '/api?text=${text}' }, { text: 'a b' })).url).toBe('/api?text=a+b');
  });

  test('a server error is retried, no sooner than the delay', async () => {
    const stub = await startStub(() => (stub.calls.length === 1 ? reply(500, { wrong: true }) : { right: true }));
    expect((await runModule(stub, { requestDelayMs: 700 })).output).toEqual([{ id: 1, out: { right: true } }]);
    expect(stub.calls[1].at - stub.calls[0].at).toBeGreaterThan(690);
  });

  test.each([
    ['http.404', reply(404, { a: 1 })],
    ['http.401', reply(401)],
    ['http.302', reply(302, {}, { location: '/other' })],
    ['reply', '<html>'],
  ])('%s fails the record at once', async (code, answer) => {
    const stub = await startStub(() => answer);
    expect(await runModule(stub, {})).toMatchObject({ output: [], failures: [{ line: 1, step: 'rest_one', code }] });
    expect(stub.calls).toHaveLength(1);
  });

  test('polling repeats the request through a missing path, and stores the last reply', async () => {
    const answers = [
      {},
      { jobs: [{ state: 'DONE' }] },
      { jobs: [{ state: 'not done' }] },
      { jobs: [{ state: 'x' }, { state: 'done' }] },
    ];
    const stub = await startStub(() => answers[stub.calls.length - 1]);
    const keys = { ...post(''), 'response.json.path': 'jobs.state', 'polling.condition': 'done', requestDelayMs: 30 };
    expect(await runModule(stub, keys)).toMatchObject({ output: [{ id: 1, out: ['x', 'done'] }], warnings: [] });
    expect(stub.calls.map(({ text }) => text)).toEqual(Array(4).fill('{"id":1}'));
    expect(stub.calls[3].at - stub.calls[0].at).toBeGreaterThan(85);
    // Under one key, a service would be right to repeat its first answer.
    expect(new Set(stub.calls.map(({ headers }) => headers['idempotency-key'])).size).toBe(4);
  });

  test('deleteString reaches every string of a list, and nothing else', async () => {
    const stored = await storedFrom(['x.ax.', ['x.b'], 1, { k: 'x.c' }], { resultDeleteString: 'x.' });
    expect(stored).toEqual(['a', ['b'], 1, { k: 'x.c' }]);
  });

  test('a pivot takes a path, and plain items', async () => {
    const { output } = await runModule(await startStub(() => ({ parts: ['a', null] })), pivot('parts'));
    expect(output).toEqual(['a', null].map((out) => ({ id: 1, whole: '1', out })));
  });

  test.each([[{}], [{ parts: [] }]])('after the pivot reply %j the record goes on once', async (answer) => {
    const { output, warnings } = await runModule(await startStub(() => answer), pivot('parts'));
    expect(output).toEqual([{ id: 1, whole: '1', out: [] }]);
    expect(warnings).toEqual([['the reply has no items at pivotPath "parts"', 1]]);
  });

  test('an unmatched regex stores nothing, and warns', async () => {
    const { output, warnings } = await runModule(await startStub(() => 'no'), { 'response.string.parse': '(\\d+)' });
    expect(output).toEqual([{ id: 1 }]);
    expect(warnings).toEqual([['the reply has no match for (\\d+)', 1]]);
  });

  test("the README's spellings are aliases, which a main key beats", async () => {
    const stub = await startStub(() => ({}));
    const aliases = {
      output_file_path: 'alias.txt',
      ExecutionTimeoutSeconds: 7,
      'mesos-dns': { ip: '127.0.0.1', port: stub.port },
    };
    const modules = { docker_a: service(stub, { serviceId: 'a' }) };
    const pipeline = await confProject(modules, [], { ...aliases, outputFilePath: undefined }).load();
    expect(pipeline).toMatchObject({ defaults: { output: 'alias.txt' }, plan: { runTimeoutMs: 7000 } });
    expect(await storedFrom({ a: 1, b: 2 }, { 'response.json.path': 'a', responsePath: 'b' })).toBe(1);
  });

  test('requestTimeoutSeconds is for one request', async () => {
    const stub = await startStub(() => (stub.calls.length === 1 ? undefined : { late: false }));
    const { output } = await runModule(stub, { requestTimeoutSeconds: 1 });
    expect(output).toEqual([{ id: 1, out: { late: false } }]);
  });

  test('at the deadline finished records are written, the rest reported, and a resume has its time afresh', async () => {
    let stuck = '2';
    const stub = await startStub(({ query }) => (query.id === stuck ? undefined : {}));
    const modules = { rest_a: service(stub, { requestUrl: '?id=${id}', requestTimeoutSeconds: 86_400 }) };
    const project = confProject(modules, [{ id: 1 }, { id: 2 }, { id: 3 }], { executionTimeoutSeconds: 3600 });
    const skip = skippableClock();
    const pipeline = await loadPipeline(project.path('pipeline.conf'));
    const options = { input: project.path('in.txt'), data: project.path('data') };
    const onProgress = ({ completed }) => completed === 2 && stub.calls.length === 3 && skip(3_600_000);
    expect(await run(pipeline, { ...options, onProgress })).toMatchObject({ completed: 2, failed: 1 });
    expect(project.lines('out.txt').map(({ id }) => id)).toEqual([1, 3]);
    expect(project.lines('out.failed.jsonl')).toMatchObject([{ line: 2, step: 'rest_a', code: 'deadline' }]);
    stuck = '';
    expect(await run(pipeline, options)).toMatchObject({ completed: 3, failed: 0 });
    expect(project.lines('out.txt')).toHaveLength(3);
    expect(stub.calls).toHaveLength(4);
  });

  test('a trailing comma and a blank line pass, and a bad line is kept verbatim', async () => {
    const input = 'not json\nnor this\n{"id":1,}\n\n{"id":2,"t":",}"},\n[3]\n{"id":4,,}\n';
    const { output, failures } = await confProject({}, input).run();
    expect(output).toEqual([{ id: 1 }, { id: 2, t: ',}' }]);
    expect(failures.map(({ line, text }) => [line, text])).toEqual([
      [1, 'not json'],
      [2, 'nor this'],
      [6, '[3]'],
      [7, '{"id":4,,}'],
    ]);
  });

  test('the prefix is removed once, and a folder needs no trailing slash', async () => {
    const project = confProject({ rest_interest_rate: service(await startStub(() => ({}))) });
    expect((await project.load()).files[1]).toBe(project.path('rest/interest_rate.conf'));
  });

  test('a method is read in any case, and an unknown one is a mistake', async () => {
    expect(await sent({ method: 'post' }, { id: 1 })).toMatchObject({ method: 'POST', text: '' });
    const project = confProject({ rest_a: service({ port: 1 }, { method: 'PUT' }) });
    expect(await project.mistakes()).toEqual(['method: this must be GET or POST']);
  });

  test('names match exactly, and a missing one fails the record before any request', async () => {
    const stub = await startStub(() => []);
    const { failures } = await runModule(stub, pivot('', { pivotId: '${textName}' }), [{ text_name: 'a' }]);
    expect(failures).toMatchObject([{ step: 'rest_one', cause: 'pivotId: the record has no ${textName}' }]);
    expect(stub.calls).toEqual([]);
  });
});
