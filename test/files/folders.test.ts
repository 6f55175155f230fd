import { readdirSync, readFileSync, rmSync, statSync, symlinkSync, utimesSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { createIndex } from '../index/opensearch.js';
import { runIn } from '../run/helpers.js';
import { createProject } from '../support/project.js';
import { describeWith } from '../support/servers.js';
import { reply, startStub } from '../support/stub.js';
import { pdfOf, sha256 } from './helpers.js';

const passing = { steps: [{ id: 'one', set: 1 }] };

async function pathsOf(project, ...args) {
  const { code, stderr } = await project.millrace(['run', '.pipeline.yaml', ...args, '-o', 'out.jsonl']);
  expect(code, stderr).toBe(0);
  return project.lines('out.jsonl').map(({ path, id }) => path ?? id);
}

test("a folder's files are one document each, by their paths from it", async () => {
  const pdf = pdfOf('a');
  const files = {
    'in/b.PDF': pdf,
    'in/a/c.csv': 'id\n1\n',
    'in/drafts/d.pdf': pdf,
    'in/.git/e.pdf': pdf,
    'f.pdf': pdf,
  };
  const project = createProject({ '.pipeline.yaml': passing, ...files });
  symlinkSync('b.PDF', project.path('in/inside.pdf'));
  symlinkSync('../f.pdf', project.path('in/outside.pdf'));
  symlinkSync('.', project.path('in/loop'));
  expect(await pathsOf(project, 'in')).toEqual(['a/c.csv', 'b.PDF', 'drafts/d.pdf', 'inside.pdf']);
  const file = { $blob: sha256(pdf), size: pdf.length, mediaType: 'application/pdf', name: 'd.pdf' };
  expect(project.lines('out.jsonl')[2]).toEqual({ path: 'drafts/d.pdf', file });
  expect(await pathsOf(project, 'in/', '--glob', '*.pdf', '--glob', '!drafts/**')).toEqual(['b.PDF', 'inside.pdf']);
  expect(await pathsOf(project, '--glob', 'in/*/*.{csv,pdf}')).toEqual(['in/a/c.csv', 'in/drafts/d.pdf']);
});

test('a pattern matches an accent however it is encoded', async () => {
  const name = 'mon résumé.md'.normalize('NFD');
  const project = createProject({ '.pipeline.yaml': passing, [`in/${name}`]: 'a', 'in/b.md': 'b' });
  expect(await pathsOf(project, 'in', '--glob', '*résumé*'.normalize('NFC'))).toEqual([name]);
});

test.runIf(process.platform === 'linux')('a file whose name is not UTF-8 fails alone, and says so', async () => {
  const project = createProject({ 'in/a.md': 'a' });
  writeFileSync(Buffer.from(project.path('in/café.md'), 'latin1'), 'b');
  expect(await runIn(project, passing, { input: project.path('in') })).toMatchObject({ completed: 1, failed: 1 });
  expect(project.text('out.failed.jsonl')).toContain('its name is not UTF-8');
});

test('an archive that begins with a PDF is no PDF, and a PDF after stray bytes is one', async () => {
  const header = Buffer.alloc(512);
  header.write('a.pdf');
  header.write('        0', 148);
  header.write('ustar\u000000', 257);
  header.write(
    `${header
      .reduce((sum, byte) => sum + byte)
      .toString(8)
      .padStart(6, '0')}\0`,
    148,
  );
  const [tar, pdf] = [header, Buffer.alloc(5)].map((start) => Buffer.concat([start, pdfOf('a')]));
  const project = createProject({ 'in/a.tar': tar, 'in/b': pdf });
  await runIn(project, passing, { input: project.path('in') });
  expect(project.lines('out.jsonl').map(({ file }) => file.mediaType)).toEqual([
    'application/x-tar',
    'application/pdf',
  ]);
});

test('a file that is stored already counts as stored now, so that a sweep spares it', async () => {
  const project = createProject({ 'in/a.md': 'a' });
  const blob = project.path(`.millrace/blobs/${sha256('a')}`);
  await runIn(project, passing, { input: project.path('in') });
  utimesSync(blob, 1, 1);
  project.write('in/b.md', 'b');
  let storedAt = 0;
  const onResult = () => {
    storedAt = statSync(blob).mtimeMs;
  };
  await runIn(project, passing, { input: project.path('in'), onResult });
  expect(storedAt).toBeGreaterThan(1000);
});

test('what a run writes is not its next input', async () => {
  const project = createProject({ '.pipeline.yaml': passing, 'a.md': 'a' });
  for (const _time of [1, 2]) expect(await pathsOf(project, '.', '--data', 'data')).toEqual(['a.md']);
});

test('a named file is a document or a list of them, by its kind', async () => {
  const files = { 'in/a.pdf': pdfOf('a'), 'note.txt': 'Well, hello\n', 'lines.txt': '{"id":1}\n', 'b.csv': 'id\n2\n' };
  const project = createProject({ '.pipeline.yaml': passing, ...files });
  expect(await pathsOf(project, ...Object.keys(files))).toEqual(['in/a.pdf', 'note.txt', 1, '2']);
  expect(await pathsOf(project, 'b.csv', '--format', 'file')).toEqual(['b.csv']);
});

test.each([
  [['one', 'two'], 'two files of the input have the path a.md'],
  [['one/a.md', '--glob', '*'], 'the input names none'],
  [['one', '--format', 'csv'], 'name the files in it'],
  [['one', '--prune'], 'the pipeline has no index step'],
])('%j is refused', async (args, message) => {
  const project = createProject({ 'pipeline.yaml': passing, 'one/a.md': 'a', 'two/a.md': 'b' });
  const ended = await project.millrace(['run', 'pipeline.yaml', ...args]);
  expect(ended).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
});

test('with --reuse only changed files cost calls, and a retry sends the file whole', async () => {
  const stub = await startStub((_call, { calls }) => (calls.length === 1 ? reply(500) : {}));
  const large = 'large '.repeat(1e5);
  const project = createProject({ 'in/a.md': large });
  const steps = [{ id: 'send', http: { url: stub.url, body: '${doc.file}' }, retry: { delay: '1ms' } }];
  const sent = async () => {
    expect(await runIn(project, { steps }, { input: project.path('in'), reuse: true })).toMatchObject({ failed: 0 });
    return stub.calls.map(({ text }) => text);
  };
  expect(await sent()).toEqual([large, large]);
  project.write('in/b.md', 'new');
  expect((await sent()).slice(2)).toEqual(['new']);
  project.write('in/b.md', 'NEW');
  expect((await sent()).slice(3)).toEqual(['NEW']);
});

test('the blobs that the output names lie beside it, and no others', async () => {
  const project = createProject({ 'in/a.md': 'a', 'in/b.md': 'b', 'out.jsonl.blobs/notes': 'mine' });
  const output = { files: ['${doc.file}'], stray: { $blob: '../stray' } };
  const saved = async () => {
    await runIn(project, { ...passing, output }, { input: project.path('in') });
    const names = readdirSync(project.path('out.jsonl.blobs'));
    return Object.fromEntries(
      names.map((name) => [name, readFileSync(project.path(`out.jsonl.blobs/${name}`), 'utf8')]),
    );
  };
  expect(await saved()).toEqual({ [`${sha256('a')}.md`]: 'a', [`${sha256('b')}.md`]: 'b', notes: 'mine' });
  rmSync(project.path('in/a.md'));
  expect(await saved()).toEqual({ [`${sha256('b')}.md`]: 'b', notes: 'mine' });
});

test('a table has its blobs too, and a row for a failed file', async () => {
  const project = createProject({ 'in/a.md': 'a', 'in/b.pdf': 'not one' });
  const steps = [{ id: 'read', extract: { file: '${doc.file}' } }];
  await runIn(project, { steps }, { input: project.path('in'), output: project.path('out.csv') });
  expect(project.text('out.csv')).toMatch(/^path,file,error\na\.md,.*\nb\.pdf,,.*damaged/);
  expect(project.text(`out.csv.blobs/${sha256('a')}.md`)).toBe('a');
});

test('a failure names its file', async () => {
  const project = createProject({ 'in/a.pdf': 'not one', 'in/b.md': 'b' });
  const summary = await runIn(
    project,
    { steps: [{ id: 'read', extract: { file: '${doc.file}' } }] },
    { input: project.path('in') },
  );
  expect(summary).toMatchObject({ completed: 1, causes: [{ first: project.path('in/a.pdf') }] });
  expect(project.lines('out.failed.jsonl')).toMatchObject([
    { file: project.path('in/a.pdf'), code: 'extract.damaged' },
  ]);
});

describeWith('opensearch', '--prune', (url) => {
  async function setUp(...settings) {
    const index = await createIndex(url);
    const project = createProject({ 'in/a.md': 'a', 'in/b.md': 'b', 'in/c.txt': 'c' });
    const pipeline = {
      services: { search: { url } },
      steps: [settings[0], ...settings.slice(1)].map((each, at) => ({
        id: at === 0 ? 'save' : `save${at}`,
        index: { service: 'search', name: index.name, ...each },
      })),
    };
    const run = (options = {}) => runIn(project, pipeline, { input: project.path('in'), ...options });
    return { index, project, run, remove: (name) => rmSync(project.path(`in/${name}`)) };
  }

  test('removes the records of files that vanished in any earlier run, and spares those that --glob leaves out', async () => {
    const { index, project, run, remove } = await setUp();
    await run();
    remove('a.md');
    project.write('in/b.md', 'changed');
    await run({ fresh: true });
    expect(await index.ids()).toEqual(['a.md', 'b.md', 'c.txt']);
    expect(await run({ prune: true, glob: ['*.md'] })).toMatchObject({ pruned: 1, failed: 0 });
    expect(await index.ids()).toEqual(['b.md', 'c.txt']);
    expect(await run({ prune: true })).toMatchObject({ pruned: 0 });
  });

  test('spares an id that has passed to another file', async () => {
    const { index, project, run, remove } = await setUp({ id: "${doc.path.split('.')[0]}" });
    await run();
    remove('a.md');
    remove('b.md');
    project.write('in/a.txt', 'a');
    await run({ prune: true });
    expect(await index.ids()).toEqual(['a', 'c']);
  });

  test('spares a file that has moved to another folder of the same pipeline, and prunes only the one named', async () => {
    const { index, project, run, remove } = await setUp();
    await run();
    remove('a.md');
    remove('b.md');
    for (const name of ['a.md', 'd.md']) project.write(`archive/${name}`, 'a');
    await run({ input: project.path('archive') });
    rmSync(project.path('archive/d.md'));
    expect(await run({ prune: true })).toMatchObject({ pruned: 1 });
    expect(await index.ids()).toEqual(['a.md', 'c.txt', 'd.md']);
  });

  test("removes a file's own record and spares one that it shared", async () => {
    const { index, run, remove } = await setUp({}, { id: "${doc.path.split('.')[1]}" });
    await run();
    remove('a.md');
    remove('c.txt');
    expect(await run({ prune: true })).toMatchObject({ pruned: 2 });
    expect(await index.ids()).toEqual(['b.md', 'md']);
  });

  test('passes over a step that can make no id of the path', async () => {
    const { index, project, run, remove } = await setUp({ id: "${doc.path.split('/')[1]}" });
    project.write('in/sub/d.md', 'd');
    await run();
    remove('a.md');
    expect(await run({ prune: true, glob: ['sub/*'] })).toMatchObject({ pruned: 0, failed: 0 });
    expect(await index.ids()).toEqual(['d.md']);
  });

  test('takes a link whose file is gone for gone', async () => {
    const { index, project, run, remove } = await setUp();
    symlinkSync('a.md', project.path('in/latest.md'));
    await run();
    remove('a.md');
    await run({ prune: true });
    expect(await index.ids()).toEqual(['b.md', 'c.txt']);
  });

  test('tries again what it could not remove', async () => {
    const { index, run, remove } = await setUp({ id: '${doc.path}' });
    await run();
    remove('a.md');
    const block = (blocked) => index.ask('PUT', `/${index.name}/_settings`, { 'index.blocks.write': blocked });
    await block(true);
    const { pruned, causes } = await run({ prune: true });
    expect([pruned, causes.at(-1).step]).toEqual([0, 'prune.save']);
    await block(false);
    expect(await run({ prune: true })).toMatchObject({ pruned: 1, failed: 0 });
    expect(await index.ids()).toEqual(['b.md', 'c.txt']);
  });

  test('is refused with --limit, an empty input, or ids that the path does not tell', async () => {
    const { index, run, remove } = await setUp();
    await run();
    await expect(run({ prune: true, limit: 1 })).rejects.toThrow('--limit');
    for (const name of ['a.md', 'b.md', 'c.txt']) remove(name);
    await expect(run({ prune: true })).rejects.toThrow('has no files');
    expect(await index.ids()).toHaveLength(3);
    await expect((await setUp({ id: '${doc.file.$blob}' })).run({ prune: true })).rejects.toThrow(
      'from the path alone',
    );
  });
});
