import { spawnSync } from 'node:child_process';
import { linkSync, readdirSync, statSync, symlinkSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { command, createProject, jsonLines, numbered } from '../support/project.js';
import { reply, startStub } from '../support/stub.js';
import { echo, posting, runIn, takeCalls, until } from './helpers.js';

const copying = { steps: [{ id: 'copy', set: '${doc.id}', into: 'copy' }] };

test('reads every format, several files in turn', async () => {
  const files = {
    'a.jsonl': '\ufeff{"id":1}\r\n\r\n{"id":2}',
    'b.json': '[\n {"id":3}\n]',
    'c.csv': 'Export of today\n\nid;text\n004;x\n',
    'd.tsv': 'id\ttext\n5\tx, y\n',
    'e.csv.gz': gzipSync('id,text\n6,x\n'),
    'f.jsonl': '',
  };
  const project = createProject(files);
  await runIn(project, copying, { input: Object.keys(files).map(project.path) });
  expect(project.lines('out.jsonl').map(({ copy }) => copy)).toEqual([1, 2, 3, '004', '5', '6']);
});

test('pipes standard input to standard output, and leaves no copy of it', async () => {
  const project = createProject({ 'pipeline.yaml': copying });
  const { code, stdout, stderr } = await project.millrace(['run', 'pipeline.yaml'], { stdin: 'id,text\n1,x\n' });
  expect({ code, stdout }).toEqual({ code: 0, stdout: '{"id":"1","text":"x","copy":"1"}\n' });
  expect(stderr).toContain('1 completed, 0 failed');
  expect(readdirSync(project.path('.millrace')).join()).not.toContain('input-');
  expect(statSync(project.path('.millrace')).mode & 0o777).toBe(0o700);
});

test('a stuck document stalls nothing, and the output appears whole and in order', async () => {
  let release = () => {};
  const stuck = new Promise((resolve) => {
    release = resolve;
  });
  const stub = await startStub(({ body }) => (body.id === 0 ? stuck : body));
  const project = createProject({ 'docs.jsonl': numbered(3000), 'out.jsonl': 'earlier\n' });
  const running = runIn(project, posting(stub));
  await until(() => stub.calls.length === 3000);
  expect(project.text('out.jsonl')).toBe('earlier\n');
  release({ id: 0 });
  await running;
  expect(project.lines('out.jsonl')).toEqual(numbered(3000, (id) => ({ a: { id } })));
  expect(readdirSync(project.folder).sort()).toEqual(['.millrace', 'docs.jsonl', 'out.jsonl']);
});

test('failures are reported by cause and kept with their text, until a run has none', async () => {
  let mended = false;
  const stub = await startStub(({ body }) => (body.id === 2 && !mended ? reply(422, 'no\x1b[2J good') : body));
  const project = createProject({
    'pipeline.yaml': posting(stub),
    'docs.jsonl': '{"id":1}\n\n{ "id": 2 }\n{"id":\n{"id":3}\n',
  });
  const { code, stderr } = await project.run();
  expect(code).toBe(1);
  expect(stderr).toContain('2 completed, 2 failed');
  expect(stderr).toMatch(/1 at a: HTTP 422 .*\n +first at docs.jsonl:3, with the reply no .*good/);
  expect(stderr).not.toContain('\x1b');
  expect(project.lines('out.jsonl').map(({ id }) => id)).toEqual([1, 3]);
  expect(project.lines('out.failed.jsonl')).toMatchObject([
    { file: 'docs.jsonl', line: 3, step: 'a', code: 'http.422', cause: expect.stringContaining('422') },
    { line: 4, step: 'input', code: 'input.json' },
  ]);
  expect(project.lines('out.failed.jsonl').map(({ text }) => text)).toEqual(['{ "id": 2 }', '{"id":']);

  mended = true;
  project.write('docs.jsonl', [{ id: 1 }, { id: 2 }, { id: 3 }]);
  takeCalls(stub);
  expect(await project.run(['--log-level', 'silent'])).toMatchObject({ code: 0, stderr: '' });
  expect(takeCalls(stub)).toEqual({ '/a': 1 });
  expect(project.exists('out.failed.jsonl')).toBe(false);
});

test('a table keeps failed rows in place, and holds no formula', async () => {
  const stub = await startStub(({ body }) => (body.id === '2' ? reply(400) : '=1+1'));
  const project = createProject({ 'in.csv': 'id,text\n1,x\n2,y\n3,z\n' });
  const [input, output, failed] = ['in.csv', 'out.csv', 'bad/rows.jsonl'].map(project.path);
  await runIn(project, posting(stub), { input, output, failed });
  expect(project.text('out.csv')).toBe("id,text,a,error\n1,x,'=1+1,\n2,y,,a: HTTP 400 Bad Request\n3,z,'=1+1,\n");
  expect(project.lines('bad/rows.jsonl')).toMatchObject([{ line: 3, text: '2,y' }]);
});

test('a bad call exits with 2, and says why without a stack', async () => {
  const project = createProject({ 'pipeline.yaml': copying, 'docs.jsonl': numbered(1) });
  for (const [args, message] of [
    [['pipeline.yaml', 'none.jsonl'], 'there is no input file none.jsonl'],
    [['docs.jsonl', 'pipeline.yaml'], 'the pipeline comes first'],
    [['pipeline.yaml', 'docs.jsonl', '--limit', 'few'], 'whole number'],
    [['pipeline.yaml', 'docs.jsonl', '--fresh', '--reuse'], 'contradict'],
    [['pipeline.yaml', 'docs.jsonl', '-o', '.'], 'it is a folder'],
    [['pipeline.yaml', 'docs.jsonl', '--data', 'docs.jsonl'], 'is a file; name a folder with --data'],
  ]) {
    const { code, stderr } = await project.millrace(['run', ...args]);
    expect.soft({ code, stderr }).toEqual({ code: 2, stderr: expect.stringContaining(message) });
    expect(stderr).not.toMatch(/^ +at /m);
  }
});

test('never overwrites its input, by any name', async () => {
  const project = createProject({ 'pipeline.yaml': copying, 'docs.jsonl': numbered(2) });
  symlinkSync('docs.jsonl', project.path('soft.jsonl'));
  linkSync(project.path('docs.jsonl'), project.path('hard.jsonl'));
  linkSync(project.path('docs.jsonl'), project.path('next.failed.jsonl'));
  for (const name of ['docs.jsonl', 'soft.jsonl', 'hard.jsonl', 'new/../docs.jsonl']) {
    for (const option of ['output', 'failed']) {
      await expect(runIn(project, copying, { [option]: `${project.folder}/${name}` })).rejects.toThrow('its own input');
    }
  }
  await expect(runIn(project, copying, { output: project.path('next.jsonl') })).rejects.toThrow('--failed');
  await expect(runIn(project, copying, { failed: project.path('out.jsonl') })).rejects.toThrow('different files');
  for (const rest of ['docs.jsonl >> docs.jsonl', '-o docs.jsonl < docs.jsonl', 'docs.jsonl -o pipeline.yaml']) {
    const script = `"$0" "$1" run pipeline.yaml ${rest}`;
    const { status, stderr } = spawnSync('sh', ['-c', script, process.execPath, command], { cwd: project.folder });
    expect([status, String(stderr)]).toEqual([2, expect.stringContaining('would overwrite')]);
  }
  expect(project.text('docs.jsonl')).toBe(jsonLines(numbered(2)));
});

test('a closed standard output ends the run, and it resumes', async () => {
  const stub = await startStub(echo);
  const project = createProject({ 'pipeline.yaml': posting(stub), 'docs.jsonl': numbered(50) });
  const running = project.start(['run', 'pipeline.yaml', 'docs.jsonl']);
  running.child.stdout.destroy();
  expect(await running.ended).toMatchObject({ code: 1, stderr: expect.stringContaining('its reader has closed it') });
  expect(await runIn(project, posting(stub))).toMatchObject({ completed: 50 });
  expect(takeCalls(stub)).toEqual({ '/a': 50 });
});

test('an input that changes during the run stops it, and the calls so far are reused', async () => {
  const project = createProject({ 'docs.jsonl': numbered(2) });
  const stub = await startStub(({ body }) => {
    if (body.id !== 1) return body;
    project.write('docs.jsonl', [{ id: 0 }]);
    return reply(400);
  });
  const { interruption } = await runIn(project, posting(stub));
  expect(interruption).toEqual({ kind: 'input', message: expect.stringContaining('changed during the run') });
  expect(await runIn(project, posting(stub))).toMatchObject({ completed: 1, steps: [{ calls: 0 }] });
});
