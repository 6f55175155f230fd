import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, readdirSync, rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { RunStore } from '../../src/store/runs.js';
import { openSqlite } from '../../src/store/sqlite/database.js';
import { command, createProject, numbered } from '../support/project.js';
import { startStub } from '../support/stub.js';
import { echo, posting, runIn, takeCalls, until } from './helpers.js';

/** Read from a copy, so that the next run meets the folder as the crash left it. */
async function committedCalls(project) {
  rmSync(project.path('copy'), { recursive: true, force: true });
  cpSync(project.path('.millrace'), project.path('copy'), { recursive: true });
  const store = new RunStore(await openSqlite(project.path('copy'), { purpose: 'test' }));
  const [batch] = await store.batches();
  const committed = new Set();
  for (const { id, position } of await store.jobsFrom(batch.id, 0, 10_000)) {
    const { events } = await store.load(id);
    for (const { type, step } of events) if (type === 'completed') committed.add(`/${step} ${position}`);
  }
  await store.database.close();
  return committed;
}

test('after kill -9 at random moments, only uncommitted calls are repeated, under the same key', async () => {
  let seed = 20_250_101;
  const random = (below) => {
    seed = (seed * 48_271) % 2_147_483_647;
    return seed % below;
  };
  let onCall = () => {};
  const stub = await startStub(({ body }) => {
    onCall();
    return body;
  });
  const project = createProject({ 'pipeline.yaml': posting(stub, ['a', 'b', 'c']), 'docs.jsonl': numbered(1000) });
  const nameOf = ({ path, body }) => `${path} ${body.id}`;
  let committed = new Set();
  for (let round = 0; round <= 6; round++) {
    const before = stub.calls.length;
    const fatalCall = round < 6 ? before + 1 + random(450) : -1;
    const running = project.startRun();
    onCall = () => stub.calls.length === fatalCall && running.child.kill('SIGKILL');
    const { code, signal } = await running.ended;
    // Calls of the dead process that the stub has yet to read belong to no round.
    await stub.stop();
    await stub.start();
    expect(stub.calls.slice(before).filter((call) => committed.has(nameOf(call)))).toEqual([]);
    expect([code ?? signal, project.exists('out.jsonl')]).toEqual(round < 6 ? ['SIGKILL', false] : [0, true]);
    committed = await committedCalls(project);
    const early = ({ path, body }) => path !== '/a' && !committed.has(`${path === '/b' ? '/a' : '/b'} ${body.id}`);
    expect(stub.calls.filter(early).map(nameOf)).toEqual([]);
  }
  expect(project.lines('out.jsonl')).toEqual(numbered(1000, (id) => ({ a: { id }, b: { id }, c: { id } })));
  expect(stub.calls.length).toBeGreaterThan(3000);
  expect(new Set(stub.calls.map((call) => call.headers['idempotency-key'])).size).toBe(3000);
  expect(new Set(stub.calls.map((call) => nameOf(call) + call.headers['idempotency-key'])).size).toBe(3000);
  expect(readdirSync(project.folder).join()).not.toContain('partial');
});

/** A run of six documents, with its two calls in flight held until `release`. */
async function startHeld() {
  let release = () => {};
  const held = new Promise((resolve) => {
    release = resolve;
  });
  const stub = await startStub(({ body }) => held.then(() => body));
  const pipeline = posting(stub, ['a'], { concurrency: 2 });
  const project = createProject({ 'pipeline.yaml': pipeline, 'docs.jsonl': numbered(6) });
  const running = project.startRun();
  await until(() => stub.calls.length === 2);
  return { stub, project, pipeline, running, release };
}

test('Ctrl-C lets the calls in flight finish, and says how to resume', async () => {
  const { stub, project, pipeline, running, release } = await startHeld();
  running.child.kill('SIGINT');
  await until(() => running.stderr.includes('Letting the calls in flight finish'));
  release();
  expect(await running.ended).toMatchObject({ code: 1, stderr: expect.stringContaining('same command again') });
  expect([takeCalls(stub), project.exists('out.jsonl')]).toEqual([{ '/a': 2 }, false]);
  expect(await runIn(project, pipeline)).toMatchObject({ completed: 6, earlier: 2 });
  expect(takeCalls(stub)).toEqual({ '/a': 4 });
});

test('a second Ctrl-C stops at once', async () => {
  const { stub, project, pipeline, running, release } = await startHeld();
  const pressing = setInterval(() => running.stderr.includes('Stopped') || running.child.kill('SIGINT'), 400);
  const { code } = await running.ended.finally(() => clearInterval(pressing));
  expect(code).toBe(1);
  release();
  expect(await runIn(project, pipeline)).toMatchObject({ completed: 6, earlier: 0 });
  expect(takeCalls(stub)).toEqual({ '/a': 8 });
});

test('a waiting run says for what, and a second run says for whom', async () => {
  const { project, running, release } = await startHeld();
  const second = project.startRun(['--reuse']);
  await until(() => second.stderr.includes(`Waiting for process ${running.child.pid} (run test`));
  await until(() => running.stderr.includes('waiting for'));
  expect(running.stderr).toMatch(/^0 of 6 done, 0 failed.*2 at a waiting for .*nlp/m);
  expect(running.stderr).not.toContain('\x1b');
  release();
  expect([(await running.ended).code, (await second.ended).code]).toEqual([0, 0]);
});

test.each([
  ['the data folder', {}],
  ['the output', { output: { id: '${doc.id}', filler: '${doc.text.repeat(30)}' } }],
])('a full disk under %s stops the run cleanly, and it resumes', async (_place, more) => {
  const stub = await startStub(echo);
  const pipeline = { ...posting(stub), ...more };
  const documents = numbered(more.output ? 100 : 3000, () => ({ text: 'x'.repeat(1000) }));
  const project = createProject({ 'pipeline.yaml': pipeline, 'docs.jsonl': documents });
  const script = 'ulimit -f 2000; exec "$0" "$1" run pipeline.yaml docs.jsonl -o out.jsonl';
  const child = spawn('bash', ['-c', script, process.execPath, command], { cwd: project.folder });
  const [stderr, [code]] = await Promise.all([child.stderr.toArray(), once(child, 'close')]);
  expect([code, stderr.join('')]).toEqual([1, expect.stringMatching(/Stopped: .*\nNothing is lost. Free some space/)]);
  expect(project.exists('out.jsonl')).toBe(false);
  expect(await runIn(project, pipeline)).toMatchObject({ failed: 0, said: expect.stringContaining('Resuming') });
  expect(project.lines('out.jsonl').map(({ id }) => id)).toEqual(documents.map(({ id }) => id));
});

test('a service that refuses connections from the start ends the run by name, and fails no document', async () => {
  const stub = await startStub(echo);
  await stub.stop();
  const project = createProject({ 'pipeline.yaml': posting(stub), 'docs.jsonl': numbered(20) });
  const { code, stderr } = await project.run();
  expect(code).toBe(1);
  expect(stderr).toMatch(new RegExp(`Stopped: .*nlp.*${stub.url}.*connection refused`));
  expect(stderr).toContain('0 completed, 0 failed');
  expect(project.exists('out.failed.jsonl')).toBe(false);
  await stub.start();
  expect(await runIn(project, posting(stub))).toMatchObject({ completed: 20 });
});
