import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { run } from '#dist/index.js';
import { reply, startStub } from '../support/stub.js';
import { confProject, pivot, runModule, service } from './conf.js';

describe('templates', () => {
  test('values are encoded for the path and the query, and a top-level key beats a path', async () => {
    const stub = await startStub(() => ({}));
    const record = { t: "é /+&~'*-_.", 'a.b': 'key', a: { b: 'path', c: 'deep' } };
    await runModule(stub, { requestUrl: 'x/${t}?t=${t}&own=a,b:c|%20&k=${a.b}${a.c}' }, [record]);
    const encoded = (space) => `%C3%A9${space}%2F%2B%26%7E%27*-_.`;
    expect(stub.calls[0].url).toBe(`/x/${encoded('%20')}?t=${encoded('+')}&own=a,b:c|%20&k=keydeep`);
  });

  test.each([
    [
      'application/json',
      '{"s":${s},"n":${n},"l":[${l}],"o":${o},"z":"${z}"}',
      '{"s":"a b&","n":12,"l":["x",1],"o":{"k":1},"z":"null"}',
    ],
    ['application/x-www-form-urlencoded; charset=UTF-8', 's=${s}&l=${l}', 's=a+b%26&l=x%2C1'],
    ['text/plain', '"${s}" ${o} ${unclosed', '"a b&" {"k":1} ${unclosed'],
  ])('a body of type %s', async (contentType, body, expected) => {
    const stub = await startStub(() => ({}));
    await runModule(stub, { method: 'POST', contentType, body }, [
      { s: 'a b&', n: '12', l: ['x', 1], o: { k: 1 }, z: null },
    ]);
    expect(stub.calls[0].text).toBe(expected);
  });

  test.each([
    [{ method: 'POST', body: '{"l":${l}}' }, /not valid JSON/],
    [{ requestUrl: 'files/${up}/list' }, /"\.\."/],
    [{ requestUrl: '?x=${constructor}' }, /has no \$\{constructor\}/],
  ])('%j fails the record with no request', async (keys, cause) => {
    const stub = await startStub(() => ({}));
    expect((await runModule(stub, keys, [{ l: [1, 2], up: '..' }])).failures[0].cause).toMatch(cause);
    expect(stub.calls).toEqual([]);
  });
});

test('outputField is one literal key, and a missing result is stored as [] with a warning', async () => {
  const keys = { outputField: 'a.b', 'response.json.path': 'gone' };
  const { output, warnings } = await runModule(await startStub(() => ({})), keys, [{ 'a.b': 'old' }, {}]);
  expect(output).toEqual([{ 'a.b': [] }, { 'a.b': [] }]);
  expect(warnings).toEqual([['the reply has nothing at gone', 2]]);
});

test('a module runs only for records that meet its requirement', async () => {
  const stub = await startStub(() => 1);
  const records = [{ lang: 'en-GB' }, { lang: 'EN' }, { lang: null }, {}, { lang: ['es', 'en'] }];
  const keys = { requirementField: 'lang', requirementRegex: 'en|null', requestDelayMs: 1 };
  const { output } = await runModule(stub, keys, records);
  expect(output.map(({ out }) => out)).toEqual([1, undefined, undefined, undefined, 1]);
  expect(stub.calls).toHaveLength(2);
});

test('a module may be listed twice', async () => {
  const stub = await startStub(({ query }) => Number(query.n) + 1);
  const modules = { rest_add: service(stub, { requestUrl: '?n=${n}', outputField: 'n' }) };
  const { output } = await confProject(modules, [{ n: 0 }], { modules: ['rest_add', 'rest_add', 'rest_add'] }).run();
  expect(output).toEqual([{ n: 3 }]);
});

describe('pivots', () => {
  test('copies go on separately, in order, and a skipped pivot leaves the record whole', async () => {
    const stub = await startStub(({ path, query }) =>
      path === '/upper' ? [query.t.toUpperCase()] : query.t.split(query.by),
    );
    const split = (by, keys) =>
      service(stub, pivot('', { requestUrl: `?by=${by}&t=\${t}`, outputField: 't', ...keys }));
    const modules = {
      rest_phrases: split('.', { pivotId: '${t}', requirementField: 't', requirementRegex: '\\.' }),
      rest_words: split('-', { pivotName: 'of' }),
      rest_upper: service(stub, { requestUrl: 'upper?t=${t}' }),
    };
    const { output } = await confProject(modules, [
      { id: 1, t: 'a-b.c' },
      { id: 2, t: 'd' },
    ]).run();
    expect(output).toEqual([
      ...['a', 'b', 'c'].map((t) => ({ id: 1, t, whole: 'a-b.c', of: '1', out: [t.toUpperCase()] })),
      { id: 2, t: 'd', of: '2', out: ['D'] },
    ]);
  });

  test('a failed copy spares its siblings, and is the only one retried', async () => {
    let broken = 'b';
    const stub = await startStub(({ query }) =>
      query.t === undefined ? ['a', 'b'] : reply(query.t === broken ? 400 : 200),
    );
    const later = service(stub, { requestUrl: '?t=${out}', outputField: 'more' });
    const project = confProject({ rest_split: service(stub, pivot('')), rest_later: later });
    expect(await project.run()).toMatchObject({
      output: [{ out: 'a' }],
      failures: [{ step: 'rest_later', item: [1] }],
    });
    broken = '';
    expect(await project.run()).toMatchObject({ output: [{ out: 'a' }, { out: 'b' }], failed: 0 });
    expect(stub.calls).toHaveLength(4);
  });
});

describe('uploads', () => {
  const upload = {
    method: 'POST',
    body: 'ignored',
    uploadFile: { name: '${part}', mime: 'video/mp4', filePath: '${file}' },
  };

  test('the file is one part under its base name, and is sent again only when it changes', async () => {
    const stub = await startStub(() => 'Saved to : /srv/a b.mp4\r\n');
    const project = confProject({ rest_up: service(stub, { ...upload, 'response.string.parse': 'to : (\\/.*)$' }) });
    const bytes = randomBytes(3_000_000);
    project.write('clips/a.mp4', bytes);
    project.write('in.txt', [{ part: 'clip', file: project.path('clips/a.mp4') }]);
    expect((await project.run()).output[0].out).toBe('/srv/a b.mp4');
    const [{ bytes: body, headers }] = stub.calls;
    const parts = [...(await new Response(body, { headers }).formData())];
    expect(parts).toMatchObject([['clip', { name: 'a.mp4', type: 'video/mp4' }]]);
    expect(bytes.equals(Buffer.from(await parts[0][1].arrayBuffer()))).toBe(true);

    await project.run({ reuse: true });
    expect(stub.calls).toHaveLength(1);
    project.write('clips/a.mp4', randomBytes(bytes.length));
    await project.run({ reuse: true });
    expect(stub.calls).toHaveLength(2);
  });

  test('a missing file, or a folder, fails its record', async () => {
    const stub = await startStub(() => ({}));
    const records = ['no-such.mp4', '.'].map((file) => ({ part: 'p', file }));
    const { failures } = await runModule(stub, upload, records);
    expect(failures.map(({ cause }) => cause)).toEqual([
      expect.stringMatching(/does not exist/),
      expect.stringMatching(/not a file/),
    ]);
    expect(stub.calls).toEqual([]);
  });
});

test('Mesos-DNS is asked until it knows the service, and every instance is used', async () => {
  const instances = [await startStub(() => 'true'), await startStub(() => 'true')];
  const listed = instances.map(({ port }) => ({ service: 's', host: 'h', ip: '127.0.0.1', port: `${port}` }));
  const early = [[{ service: '', host: '', ip: '', port: '' }], [], reply(500)];
  const dns = await startStub(() => early[dns.calls.length - 1] ?? listed);
  const modules = { docker_a: service({}, { ip: undefined, serviceId: 'a' }) };
  const keys = { mesos_dns: { ip: '127.0.0.1', port: `${dns.port}` } };
  expect(await confProject(modules, Array(20).fill({}), keys).run()).toMatchObject({ completed: 20, failed: 0 });
  for (const { calls } of instances) expect(calls.length).toBeGreaterThan(0);
});

describe('a docker module', () => {
  const listing = ({ port }) => [{ ip: '127.0.0.1', port: `${port}` }];
  const runDocker = (dns, keys, input) => {
    const modules = { docker_a: service({}, { ip: undefined, serviceId: 'a', ...keys }) };
    return confProject(modules, input, { mesos_dns: { ip: '127.0.0.1', port: dns.port } }).run();
  };

  test('follows an instance that moves between two requests, and calls none while none is listed', async () => {
    const [old, moved] = [await startStub(() => '"busy"'), await startStub(() => '"done"')];
    const answers = [listing(old), [], reply(500), listing(moved)];
    const dns = await startStub(() => answers[dns.calls.length - 1]);
    const { output } = await runDocker(dns, { 'polling.condition': 'done' }, [{}]);
    expect(output).toEqual([{ out: 'done' }]);
    expect([old, moved, dns].map(({ calls }) => calls.length)).toEqual([1, 1, 4]);
  });

  test('shares a lookup among requests that are ready together', async () => {
    const stub = await startStub(() => 'true');
    const dns = await startStub(() => listing(stub));
    expect(await runDocker(dns, {}, Array(50).fill({}))).toMatchObject({ completed: 50 });
    expect(dns.peak).toBe(1);
    expect(dns.calls.length).toBeLessThan(50);
  });
});

test.each([429, 503])('a request turned away with %i is not sent again before requestDelayMs', async (status) => {
  const stub = await startStub(() => reply(status));
  const project = confProject({ rest_one: service(stub, { requestDelayMs: 1 }) }, [{}], { executionTimeoutSeconds: 1 });
  const pipeline = await project.load();
  const { work } = pipeline.plan.steps.at(-1);
  expect(work.resendDelayMs).toBe(1);
  // Only the resend's delay is put past the deadline, so that the first request is made.
  work.resendDelayMs = 3_600_000;
  await run(pipeline, { input: project.path('in.txt'), data: project.path('data') });
  expect(stub.calls.length).toBeLessThan(2);
});

test('requestTimeoutSeconds lets a reply take longer as long as it keeps arriving', async () => {
  const stub = await startStub(async ({ response }) => {
    for (let part = 0; part < 25; part++) {
      response.write(' ');
      await sleep(50);
    }
    response.end('true');
  });
  expect((await runModule(stub, { requestTimeoutSeconds: 1 })).output).toEqual([{ id: 1, out: true }]);
  expect(stub.calls).toHaveLength(1);
});
