import { expect, test, vi } from 'vitest';
import { numbered } from '../support/project.js';
import { reply, startStub } from '../support/stub.js';
import { confProject, service } from './conf.js';

test("the file's own output is always JSON Lines, and -o takes its place", async () => {
  const project = confProject({}, [{ id: 1 }], { outputFilePath: 'own.csv' });
  await project.startRun(['-o', 'other.csv']).ended;
  expect(project.text('other.csv')).toBe('id,error\n1,\n');
  expect((await project.startRun(['-o', '-']).ended).stdout).toBe('{"id":1}\n');
  expect(project.exists('own.csv')).toBe(false);
  await project.startRun().ended;
  expect(project.text('own.csv')).toBe('{"id":1}\n');
});

test('with no output configured, records go to standard output', async () => {
  const project = confProject({}, [{ id: 1 }], { outputFilePath: undefined });
  expect(await project.startRun().ended).toMatchObject({ code: 0, stdout: '{"id":1}\n' });
});

test.each(['in.txt', 'rest/a.conf'])('the output cannot overwrite %s', async (outputFilePath) => {
  const project = confProject({ rest_a: service(await startStub(() => ({}))) }, [{}], { outputFilePath });
  expect(await project.startRun().ended).toMatchObject({ code: 2, stderr: expect.stringContaining('would overwrite') });
});

test('a failed record goes to the failed file, and editing a path reuses the calls', async () => {
  const stub = await startStub(({ query }) => (query.id === '1' ? reply(400, 'bad text') : { a: 1, b: 2 }));
  const conf = (path) => service(stub, { requestUrl: '?id=${id}', 'response.json.path': path });
  const project = confProject({ rest_a: conf('a') }, numbered(3));
  expect((await project.startRun().ended).code).toBe(1);
  expect(project.lines('out.txt')).toEqual([0, 2].map((id) => ({ id, out: 1 })));
  expect(project.lines('out.failed.jsonl')).toMatchObject([
    { line: 2, step: 'rest_a', reply: 'bad text', text: '{"id":1}' },
  ]);

  project.write('rest/a.conf', conf('b'));
  expect((await project.startRun().ended).stderr).toContain('The steps changed');
  expect(project.lines('out.txt')).toEqual([0, 2].map((id) => ({ id, out: 2 })));
  expect(stub.calls).toHaveLength(4);
});

test("a batch is known by its service files' meaning, but not by their delays and timeouts", async () => {
  const identity = async (keys, extra = '') =>
    (await confProject({ rest_a: service({ port: 1 }, { requestDelayMs: 5, ...keys }) + extra }).load()).identity;
  const plain = await identity({});
  expect(await identity({ requestDelayMs: 9, requestTimeoutSeconds: 9 }, '# a remark')).toBe(plain);
  for (const keys of [{ port: 2 }, { outputField: 'x' }, { 'response.string.parse': '(a)' }, { requestDelayMs: 0 }])
    expect(await identity(keys)).not.toBe(plain);
});

test('after SIGKILL the run goes on, and repeats no finished module', async () => {
  let holding = true;
  const first = await startStub(({ query }) => Number(query.id));
  const second = await startStub(({ query }) => (holding && Number(query.n) >= 10 ? undefined : query.n));
  const modules = {
    rest_first: service(first, { requestUrl: '?id=${id}', outputField: 'n' }),
    rest_second: service(second, { requestUrl: '?n=${n}', requestDelayMs: 5 }),
  };
  const project = confProject(modules, numbered(40));
  const running = project.startRun();
  await vi.waitFor(() => expect(second.calls.length).toBeGreaterThan(10), 30_000);
  running.child.kill('SIGKILL');
  await running.ended;
  const finished = second.calls.map(({ query }) => query.n);
  const before = first.calls.length;

  holding = false;
  expect(await project.startRun().ended).toMatchObject({ code: 0, stderr: expect.stringContaining('Resuming') });
  expect(project.lines('out.txt')).toEqual(numbered(40, (id) => ({ n: id, out: id })));
  expect(first.calls.slice(before).filter(({ query }) => finished.includes(query.id))).toEqual([]);
});

test('progress is reported while a record is polled', async () => {
  const seen = [];
  const stub = await startStub(({ query }) => query.id === '0' || seen.some(({ completed }) => completed === 1));
  const conf = service(stub, { requestUrl: '?id=${id}', 'polling.condition': true, requestDelayMs: 20 });
  await confProject({ rest_a: conf }, numbered(2)).run({ onProgress: (progress) => seen.push(progress) });
  expect(seen).toContainEqual(expect.objectContaining({ completed: 1, total: 2 }));
});
