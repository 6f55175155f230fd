import { symlinkSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { Agent, request } from 'undici';
import { describe, expect, test } from 'vitest';
import { AddressGuard, definePipeline } from '../../src/index.js';
import { failedWith } from '../http/helpers.js';
import { createProject } from '../support/project.js';
import { reply, startStub } from '../support/stub.js';
import { fetchEach, hostOf, runSteps } from './helpers.js';

// Nothing here connects.
describe('ranges', () => {
  const guard = new AddressGuard();

  test.each([
    ...['0.0.0.0', '0.1.2.3', '10.0.0.1', '100.64.0.1', '127.0.0.1', '127.255.255.254', '169.254.1.1', '172.16.0.0'],
    ...['172.31.255.255', '192.0.0.8', '192.168.1.1', '198.18.0.1', '224.0.0.1', '240.0.0.1', '255.255.255.255'],
    ...['::', '::1', 'fc00::1', 'fd00::2', 'fe80::1', 'fe80::1%eth0', 'fec0::1', 'ff02::1', '2001:db8::1', '2001::1'],
    ...['::ffff:127.0.0.1', '::ffff:a00:1', '::7f00:1', '64:ff9b::a00:1', '64:ff9b:1::1', '2002:7f00:1::1'],
  ])('%s is refused', (ip) => expect(guard.permits(ip, 80)).toBe(false));

  test.each([
    '9.255.255.255',
    '11.0.0.0',
    '172.15.255.255',
    '172.32.0.0',
    '100.128.0.0',
    '2a00::1',
    '::ffff:11.0.0.1',
    '64:ff9b::b00:1',
  ])('%s is public', (ip) => expect(guard.permits(ip, 80)).toBe(true));

  test.each([
    ['10.1.0.0/16', '10.1.255.1', 81, true],
    ['10.1.0.0/16', '::ffff:10.1.0.1', 81, true],
    ['10.1.0.0/16', '10.2.0.1', 81, false],
    ['10.1.0.1:81', '10.1.0.1', 81, true],
    ['10.1.0.1:81', '10.1.0.1', 82, false],
    ['10.1.0.1', '10.1.0.1', 82, true],
    ['[fd00::2]:81', 'fd00::2', 81, true],
    ['[fd00::2]:81', 'fd00::2', 80, false],
    ['fd00::/8', 'fd12::1', 80, true],
    ['fd00::/8', '10.0.0.1', 80, false],
    ['*', '10.0.0.1', 80, true],
  ])('with %s allowed, %s at port %i: %s', (entry, ip, port, permitted) =>
    expect(new AddressGuard([entry]).permits(ip, port)).toBe(permitted),
  );

  test('a prefix of a bucket ends at a slash', () => {
    const objects = new AddressGuard(['s3://data/public', 's3://open']);
    const asked = ['data/public/a', 'data/public', 'open/a/b', 'data/public-not/a', 'data/a', 'opener/a'];
    const answers = asked.map((place) => objects.permitsObject(...place.split(/\/(.*)/)));
    expect(answers).toEqual([true, true, true, false, false, false]);
  });

  test.each(['', 'http://host', '10.0.0.0/33', 'host:70000', '*.example', 's3://', 's3://data/*', 'file:data'])(
    '"%s" is no entry',
    (entry) => expect(() => new AddressGuard([entry])).toThrow(`cannot allow "${entry}"`),
  );
});

describe.each(['http', 'fetch'])('%s', (kind) => {
  const each = async (urls, options = {}) =>
    (await runSteps({ [kind]: { url: '${doc.url}' } }, { documents: urls.map((url) => ({ url })) }, options)).results;

  test("a document's address reaches loopback in no spelling, unless that is allowed", async () => {
    const stub = await startStub(() => 'hello');
    const urls = ['127.0.0.1', 'localhost', '2130706433', '0x7f.1', '[::ffff:127.0.0.1]'].map(
      (host) => `http://${host}:${stub.port}/`,
    );
    const refused = await each(urls);
    expect(refused).toMatchObject(urls.map(() => failedWith('address')));
    expect(refused[0].error.message).toContain(`--allow ${hostOf(stub)}`);
    expect(stub.calls).toEqual([]);
    await each(urls.slice(0, 4), { allow: [hostOf(stub)] });
    expect(stub.calls).toHaveLength(4);
  });

  test('an allowed name does not allow its address', async () => {
    const stub = await startStub(() => 'hello');
    const results = await each([`http://localhost:${stub.port}/`, stub.url], { allow: [`localhost:${stub.port}`] });
    expect(results.map((result) => result.error?.code)).toEqual([undefined, 'address']);
  });

  test('each redirect is checked', async () => {
    const inner = await startStub(() => 'inner');
    const outer = await startStub(({ path }) => reply(302, '', { location: path === '/' ? '/next' : inner.url }));
    expect(await each([outer.url], { allow: [hostOf(outer)] })).toMatchObject([failedWith('address')]);
    expect([outer.calls.length, inner.calls.length]).toEqual([2, 0]);
    await each([outer.url], { allow: [hostOf(outer), hostOf(inner)] });
    expect(inner.calls).toHaveLength(1);
  });

  test("the pipeline's own address needs no allowance", async () => {
    const stub = await startStub(() => 'hello');
    await runSteps({ [kind]: { url: `${stub.url}/\${doc.id}` } }, { documents: [{ id: 'a' }] });
    expect(stub.calls).toMatchObject([{ path: '/a' }]);
  });
});

test("a fetch from the pipeline's own address is not led elsewhere, through a proxy or not", async () => {
  const inner = await startStub(() => 'inner');
  const outer = await startStub(() => reply(302, '', { location: inner.url }));
  const services = { files: { url: outer.url, proxy: outer.url } };
  for (const fetch of [{ url: outer.url }, { service: 'files', path: '/a' }]) {
    const { results } = await runSteps({ fetch }, { documents: [{}] }, { services });
    expect(results).toMatchObject([failedWith('address')]);
  }
  expect([outer.calls.length, inner.calls.length]).toEqual([2, 0]);
});

test('a poll at an address from the document is guarded', async () => {
  const [service, other] = [await startStub(() => ({})), await startStub(() => ({}))];
  const http = { url: service.url, poll: { url: '${doc.url}', every: '1ms', until: true } };
  const { results } = await runSteps({ http }, { documents: [{ url: other.url }] });
  expect(results).toMatchObject([failedWith('address')]);
  expect(other.calls).toEqual([]);
});

test('any undici client can use the guard', async () => {
  const stub = await startStub(() => 'hello');
  const get = (allow) => request(stub.url, { dispatcher: new Agent({ connect: new AddressGuard(allow).connector() }) });
  await expect(get([])).rejects.toMatchObject({ code: 'address' });
  expect(await (await get([hostOf(stub)])).body.text()).toBe('hello');
});

describe('local files', () => {
  function setUp() {
    const project = createProject({ 'open/a b.txt': 'open', 'opener.txt': 'closed' });
    symlinkSync(project.path('opener.txt'), project.path('open/link.txt'));
    return { project, folder: pathToFileURL(project.path('open')).href };
  }

  test('are read only within an allowed folder', async () => {
    const { folder } = setUp();
    const urls = ['/a%20b.txt', '/none', '/../opener.txt', 'er.txt', '/link.txt'].map((path) => folder + path);
    expect((await fetchEach(urls)).results).toMatchObject(urls.map(() => failedWith('address')));
    expect((await fetchEach(urls, {}, { allow: [folder] })).results).toMatchObject([
      { name: 'a b.txt', size: 4 },
      ...['fetch.file', 'address', 'address', 'address'].map((code) => failedWith(code)),
    ]);
  });

  test('or within the folder that the pipeline names', async () => {
    const { folder } = setUp();
    const documents = [{ name: 'a b.txt' }, { name: '../opener.txt' }];
    const { results } = await runSteps({ fetch: { url: `${folder}/\${doc.name}` } }, { documents });
    expect(results).toMatchObject([{ size: 4 }, failedWith('request')]);
  });

  test('and never by a restricted pipeline', async () => {
    const { folder } = setUp();
    const options = { allow: [folder], restricted: true };
    expect((await fetchEach([`${folder}/a%20b.txt`], {}, options)).results).toMatchObject([failedWith('address')]);
    const steps = [{ id: 'a', fetch: { url: `${folder}/a` } }];
    await expect(definePipeline({ steps }, options)).rejects.toThrow('may not read local files');
  });
});

test('the command takes --allow, and refuses an entry that it cannot read', async () => {
  const stub = await startStub(() => 'hello');
  const project = createProject({
    'pipeline.yaml': { steps: [{ id: 'get', http: { url: '${doc.url}' }, into: 'text' }] },
    'docs.jsonl': [{ url: stub.url }],
  });
  expect(await project.run(['--allow', stub.url])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('host:port'),
  });
  expect((await project.run()).code).toBe(1);
  expect((await project.run(['--allow', `10.0.0.0/8,${hostOf(stub)}`])).code).toBe(0);
  expect(project.lines('out.jsonl')).toMatchObject([{ text: 'hello' }]);
});
