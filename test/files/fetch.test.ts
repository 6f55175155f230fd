import { randomBytes } from 'node:crypto';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { definePipeline, run } from '../../src/index.js';
import { failedWith } from '../http/helpers.js';
import { until } from '../run/helpers.js';
import { createProject } from '../support/project.js';
import { reply, startStub } from '../support/stub.js';
import { docxOf, fetchEach, hostOf, pdfOf, runSteps, sha256, zipOf } from './helpers.js';

const bytesType = { 'content-type': 'application/octet-stream' };
const leftovers = (project) => readdirSync(project.path('.millrace/blobs/partial'));

/** Fetches each of some files. A function answers by itself. */
async function fetchFiles(files, settings = {}) {
  const stub = await startStub((call) => {
    const file = files[decodeURIComponent(call.path.slice(1))];
    return typeof file === 'function' ? file(call) : reply(200, file, bytesType);
  });
  const urls = Object.keys(files).map((name) => `${stub.url}/${name}`);
  return { stub, ...(await fetchEach(urls, settings, { allow: [hostOf(stub)] })) };
}

test('a file becomes a blob with its hash, type and name', async () => {
  const [large, pdf] = [Buffer.concat([Buffer.alloc(8), randomBytes(9e6)]), pdfOf('Hello')];
  const { results, bytesOf, project } = await fetchFiles({
    large,
    'a b.csv': 'a,b\n',
    moved: () => reply(302, '', { location: '/report' }),
    report: () => reply(200, pdf, { 'content-disposition': 'attachment; filename="../q3.pdf"' }),
    empty: '',
    closing: ({ response }) =>
      void response.writeHead(200, { connection: 'close', 'content-length': large.length }).end(large),
    missing: () => reply(404, 'no such file'),
    partial: () => reply(206, 'ab', { 'content-range': 'bytes 0-1/9' }),
  });
  const report = { $blob: sha256(pdf), size: pdf.length, mediaType: 'application/pdf', name: 'q3.pdf' };
  expect(results).toMatchObject([
    { $blob: sha256(large), size: large.length, mediaType: 'application/octet-stream' },
    { mediaType: 'text/csv', name: 'a b.csv' },
    ...[report, report, { $blob: sha256(''), size: 0 }, { $blob: sha256(large) }],
    failedWith('http.404', { reply: 'no such file' }),
    failedWith('fetch.partial'),
  ]);
  expect(bytesOf(results[0]).equals(large)).toBe(true);
  expect(leftovers(project)).toEqual([]);
});

test("a service's credentials go to it alone", async () => {
  const store = await startStub(() => 'content');
  const front = await startStub(() => reply(307, '', { location: store.url }));
  const services = { files: { url: front.url, headers: { authorization: 'Bearer s3cret-token' } } };
  const options = { services, allow: [hostOf(store)] };
  const { results } = await runSteps({ fetch: { service: 'files', path: '/a' } }, { documents: [{}] }, options);
  expect(results).toMatchObject([{ $blob: sha256('content') }]);
  expect([front, store].map(({ calls }) => calls[0].headers.authorization)).toEqual(['Bearer s3cret-token', undefined]);
});

describe('archives', () => {
  const csv = 'a,b\n1,2\n';
  const several = zipOf({ 'a.csv': csv, 'more/b.txt': 'b' });

  test('are known by content: one layer of gzip, then a zip of one file', async () => {
    const single = zipOf({ 'data/': '', 'data/é.csv': csv, '__MACOSX/data/._é.csv': 'x' });
    const docx = docxOf('');
    const { results, project } = await fetchFiles({
      'a.csv.gz': gzipSync(csv),
      disguised: single,
      both: gzipSync(single),
      encoded: () => reply(200, gzipSync(csv), { 'content-encoding': 'gzip', 'content-type': 'text/csv' }),
      several,
      'a.docx': docx,
      twice: gzipSync(gzipSync(csv)),
    });
    const unpacked = { $blob: sha256(csv), size: csv.length, mediaType: 'text/csv' };
    expect(results).toMatchObject([
      ...['a.csv', 'é.csv', 'é.csv', 'encoded'].map((name) => ({ ...unpacked, name })),
      { $blob: sha256(several), mediaType: 'application/zip' },
      { $blob: sha256(docx), mediaType: expect.stringContaining('wordprocessingml') },
      { mediaType: 'application/gzip' },
    ]);
    expect(leftovers(project)).toEqual([]);
  });

  test('can be kept, or asked for an entry', async () => {
    const packed = gzipSync(csv);
    expect((await fetchFiles({ packed }, { unpack: false })).results).toMatchObject([{ $blob: sha256(packed) }]);
    const { results } = await fetchFiles({ several, other: zipOf({ a: '' }), csv }, { entry: 'more/b.txt' });
    expect(results).toMatchObject([
      { $blob: sha256('b'), name: 'b.txt' },
      failedWith('archive'),
      failedWith('archive'),
    ]);
  });

  test('fail alone if they are damaged or unpack past the limit, and leave nothing', async () => {
    const zeros = Buffer.alloc(3e6);
    const wrongSum = zipOf({ a: csv });
    wrongSum[wrongSum.indexOf('PK\x01\x02') + 16] ^= 1;
    const files = {
      ...{ gzip: gzipSync(zeros), zip: zipOf({ zeros }), fine: gzipSync(csv), wrongSum },
      ...{ cutGzip: gzipSync(csv).subarray(0, 15), cutZip: several.subarray(0, 60) },
    };
    const { results, project, stub } = await fetchFiles(files, { maxUnpackedSize: '1MB' });
    const bomb = failedWith('limit.unpackedSize', { message: expect.stringContaining('past the limit of 1 MB') });
    expect(results).toMatchObject([bomb, bomb, { size: csv.length }, ...Array(3).fill(failedWith('archive'))]);
    expect(stub.calls).toHaveLength(6);
    expect(leftovers(project)).toEqual([]);
  });
});

describe('bounds', () => {
  const endless =
    (piece) =>
    ({ response }) => {
      const timer = setInterval(() => response.write(piece), 5);
      response.on('close', () => clearInterval(timer));
    };

  test('on size hold whether or not it is announced', async () => {
    const announced = ({ response }) => void response.writeHead(200, { 'content-length': 1e12 }).flushHeaders();
    const files = { announced, endless: endless(Buffer.alloc(1e5)), exact: Buffer.alloc(1024 * 1024) };
    const { results, project } = await fetchFiles(files, { maxSize: '1MB' });
    expect(results).toMatchObject([failedWith('limit.fileSize'), failedWith('limit.fileSize'), { size: 1024 * 1024 }]);
    expect(leftovers(project)).toEqual([]);
  });

  test('a source that stalls fails its own document', async () => {
    const files = { silent: () => {}, halfway: ({ response }) => void response.write('begun'), fine: 'fine' };
    const stalled = failedWith('fetch.stalled', { message: expect.stringContaining('sent nothing for') });
    expect((await fetchFiles(files, { stall: '1s' })).results).toMatchObject([stalled, stalled, { size: 4 }]);
  });

  test('a trickle ends at the timeout', async () => {
    const stub = await startStub(endless('.'));
    const { results } = await runSteps({ fetch: { url: stub.url }, timeout: '300ms' }, { documents: [{}] });
    expect(results).toMatchObject([failedWith('timeout')]);
  });
});

test('progress is reported while it runs', async () => {
  const stub = await startStub(
    ({ response }) => void response.writeHead(200, { 'content-length': 2048 }).write('a'.repeat(1024)),
  );
  let seen = false;
  const onProgress = ({ waits }) => {
    if (seen || !JSON.stringify(waits).includes('fetched 1 KB of 2 KB')) return;
    seen = true;
    stub.calls[0].response.end('a'.repeat(1024));
  };
  const pipeline = await definePipeline({ steps: [{ id: 'get', fetch: { url: stub.url } }] });
  const summary = await run(pipeline, { input: { documents: [{}] }, data: createProject().path('data'), onProgress });
  expect([seen, summary.completed]).toEqual([true, 1]);
});

describe('a download that was killed halfway', () => {
  const [first, second] = [0, 1].map(() => Buffer.concat([Buffer.alloc(8), randomBytes(2e6)]));
  const half = 1e6;
  const [old, older] = ['Sun, 02 Jan 2000 00:00:00 GMT', 'Sat, 01 Jan 2000 00:00:00 GMT'];
  const range = `bytes=${half}-`;

  /** Sends half of the file and then waits. From the second call on, it serves `later`. */
  function startSource(headers, later) {
    return startStub((call, stub) => {
      if (stub.calls.length === 1) {
        call.response.writeHead(200, { ...headers, 'content-length': first.length });
        return void call.response.write(first.subarray(0, half));
      }
      const { bytes = first, stated = headers, heeds = 'both' } = later;
      const start = Number(/\d+/.exec(call.headers.range ?? '')?.[0] ?? 0);
      const same = heeds === 'range' || Object.values(stated).includes(call.headers['if-range']);
      if (start === 0 || heeds === 'nothing' || !same) return reply(200, bytes, stated);
      if (start >= bytes.length) return reply(416, '');
      return reply(206, bytes.subarray(start), {
        ...stated,
        'content-range': `bytes ${start}-${bytes.length - 1}/${bytes.length}`,
      });
    });
  }

  function halfIsOnDisk(project) {
    const sizeOf = (name) => statSync(project.path(`.millrace/blobs/partial/${name}`), { throwIfNoEntry: false })?.size;
    return until(() => project.exists('.millrace/blobs/partial') && leftovers(project).map(sizeOf).includes(half));
  }

  test.each([
    ['goes on by its tag', { etag: '"1"' }, {}, [range]],
    ['goes on by its date', { 'last-modified': old }, {}, [range]],
    ['starts over if it changed', { etag: '"1"' }, { bytes: second, stated: { etag: '"2"' } }, [range]],
    ['starts over if the server ignores ranges', { etag: '"1"' }, { heeds: 'nothing' }, [range]],
    [
      'notices a new tag itself',
      { etag: '"1"' },
      { bytes: second, stated: { etag: '"2"' }, heeds: 'range' },
      [range, undefined],
    ],
    [
      'notices a new date itself',
      { 'last-modified': older },
      { bytes: second, stated: { 'last-modified': old }, heeds: 'range' },
      [range, undefined],
    ],
    [
      'notices a new length under the same tag',
      { etag: '"1"' },
      { bytes: second.subarray(0, 1.5e6) },
      [range, undefined],
    ],
    ['starts over if it shrank', { etag: '"1"' }, { bytes: Buffer.from('short'), heeds: 'range' }, [range, undefined]],
    ['does not trust a weak tag', { etag: 'W/"1"' }, { bytes: second }, [undefined]],
  ])('%s', async (_title, headers, later, ranges) => {
    const stub = await startSource(headers, later);
    const steps = [{ id: 'get', fetch: { url: stub.url }, into: 'file' }];
    const project = createProject({ 'pipeline.yaml': { steps }, 'docs.jsonl': [{}] });
    const running = project.startRun();
    await halfIsOnDisk(project);
    running.child.kill('SIGKILL');
    await running.ended;

    expect((await project.run()).code).toBe(0);
    const key = sha256(later.bytes ?? first);
    expect(project.lines('out.jsonl')).toMatchObject([{ file: { $blob: key } }]);
    expect(sha256(readFileSync(project.path(`out.jsonl.blobs/${key}`)))).toBe(key);
    expect(stub.calls.slice(1).map((call) => call.headers.range)).toEqual(ranges);
  });

  test('or only cut off goes on at its next attempt', async () => {
    const stub = await startSource({ etag: '"1"' }, {});
    const project = createProject();
    const running = runSteps({ fetch: { url: stub.url } }, { documents: [{}] }, { project });
    await halfIsOnDisk(project);
    stub.calls[0].response.socket.end();
    expect((await running).results).toMatchObject([{ $blob: sha256(first) }]);
    expect(stub.calls[1].headers.range).toBe(range);
  });
});

test('a file that is still packed keeps its name', async () => {
  const stub = await startStub(() => reply(200, gzipSync(gzipSync('a')), { 'content-encoding': 'gzip' }));
  const { results } = await fetchEach([`${stub.url}/a.csv.gz`], {}, { allow: [hostOf(stub)] });
  expect(results).toMatchObject([{ name: 'a.csv.gz', mediaType: 'application/gzip' }]);
});

test('the charset that only Content-Type names reaches extract and inspect', async () => {
  const served = (text, type, encoding) => reply(200, Buffer.from(text, encoding), { 'content-type': type });
  const files = {
    '/page': served('<p>café', 'text/html; charset="ISO-8859-1"', 'latin1'),
    '/table': served('name\ncafé\n', 'text/csv;charset=windows-1252', 'latin1'),
    '/unknown': served('<p>café', 'text/html; charset=none', 'utf8'),
  };
  const stub = await startStub(({ path }) => files[path]);
  const file = '${steps.step0}';
  const { results } = await runSteps(
    [
      ...[{ fetch: { url: '${doc.url}' } }, { extract: { file } }, { inspect: { file } }],
      { set: '${[steps.step0.mediaType, steps.step1.text, steps.step2.sample ?? null]}' },
    ],
    { documents: Object.keys(files).map((path) => ({ url: stub.url + path })) },
    { allow: [hostOf(stub)] },
  );
  expect(results).toEqual([
    ['text/html', 'café', null],
    ['text/csv', 'name\ncafé', [{ name: 'café' }]],
    ['text/html', 'café', null],
  ]);
});
