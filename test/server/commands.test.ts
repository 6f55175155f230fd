import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished, test, vi } from 'vitest';
import { createProject, numbered } from '../support/project.js';
import { startServer } from '../support/serve.js';
import { reply, startStub } from '../support/stub.js';

const example = (name) => fileURLToPath(new URL(`../../examples/workers/${name}`, import.meta.url));
const parsed = (text) =>
  text
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line));
const token = 'a-token-of-more-than-twenty-characters';

async function start(definition, files = {}) {
  const server = await startServer({}, { token, env: { MILLRACE_ADMIN_TOKEN: token } });
  await server.register('p', definition);
  const env = { MILLRACE_URL: server.url, MILLRACE_TOKEN: token };
  const project = createProject(files);
  const begin = (args, stdin = '') => project.start(args, { env, stdin });
  return { server, env, project, begin, millrace: (args, stdin = '') => begin(args, stdin).ended };
}

test('the example runs with a Python worker and a hosted function, and both stop when asked', async () => {
  const { env, project, begin, millrace } = await start(readFileSync(example('pipeline.yaml'), 'utf8'));
  const python = spawn('python3', [example('worker.py'), 'count'], { env: { ...process.env, ...env, no_proxy: '*' } });
  onTestFinished(() => void python.kill('SIGKILL'));
  const hosted = begin(['worker', 'title', `${example('title.js')}#title`]);
  const { code, stdout, stderr } = await millrace(['submit', 'p', example('notes.jsonl'), '-', '--wait'], '{"id":3}');
  expect(parsed(stdout)).toMatchObject([
    { id: 1, counts: { words: 8, longest: 'Repairs' }, title: 'The wheel turns again.' },
    { id: 2, counts: { words: 9 }, title: 'Flour is ready on Fridays.' },
  ]);
  expect([code, stderr]).toEqual([1, expect.stringMatching(/document 3, job \S+: failed: the document has no text/)]);
  for (const child of [python, hosted.child]) child.kill('SIGTERM');
  expect([(await once(python, 'exit'))[0], (await hosted.ended).code]).toEqual([0, 0]);
  const stranger = await project.millrace(['worker', 'q', 'chunk'], { env: { ...env, MILLRACE_TOKEN: 'wrong' } });
  expect(stranger.code).toBe(2);
});

test('built-in steps are hosted, with blobs through the API', async () => {
  const site = await startStub(() => reply(200, '<p>One thing. Another.</p>', { 'content-type': 'text/html' }));
  const step = (id, into, input = '${doc}') => ({ id, worker: { queue: id, input }, into });
  const steps = [step('fetch', 'file'), step('inspect', 'about'), step('extract', '.'), step('chunk', 'chunks')];
  const { begin, millrace } = await start({ steps: [...steps, step('script', 'count', '${doc.chunks}')] });
  begin(['worker', 'fetch', 'fetch', '--allow', new URL(site.url).host]);
  for (const kind of ['inspect', 'extract']) begin(['worker', kind, kind]);
  begin(['worker', 'chunk', 'chunk', '--with', '{ by: sentence }']);
  begin(['worker', 'script', 'script', '--with', 'return doc.length']);
  const { stdout, stderr } = await millrace(['submit', 'p', '--each', '--wait'], `{"url":"${site.url}/a.html"}`);
  expect(JSON.parse(stdout || '{}'), stderr).toMatchObject({
    about: { size: 26 },
    text: 'One thing. Another.',
    count: 2,
  });
  expect(await millrace(['worker', 'q', 'chunk', '--with', '{ by: word }'])).toMatchObject({ code: 2 });
}, 120_000);

test('submit reads tables and whole files, keeps numbers, leaves out bad records and repeats nothing under a key', async () => {
  const files = { 'a.csv': '\ufeffname\r\nAda\r\n', 'b.jsonl': '{"n":1.10}\n{oops\n', 'c.html': '<p>Hi</p>' };
  const { server, millrace } = await start({ steps: [{ id: 'a', set: 1 }] }, files);
  for (const flags of [[], [], ['--each'], ['--each']]) {
    const { code, stdout, stderr } = await millrace([
      'submit',
      'p',
      ...Object.keys(files),
      '--wait',
      '--key',
      'k',
      ...flags,
    ]);
    expect([code, ...stdout.split('\n', 2)], stderr).toEqual([1, '{"name":"Ada"}', '{"n":1.10}']);
    expect(stderr).toContain('b.jsonl:2: left out');
    expect((await server.call('GET', `/v1/blobs/${parsed(stdout)[2].file.$blob}`)).text).toBe('<p>Hi</p>');
  }
  expect((await server.ok('GET', '/v1/jobs')).total).toBe(6);
  expect(await millrace(['submit', 'nothing', 'a.csv'])).toMatchObject({ code: 2, stdout: '' });
});

test("jobs searches, shows and steers, and a document's text cannot steer the terminal", async () => {
  const { millrace } = await start({ steps: [{ id: 'ask', wait: { signal: 'ok' }, into: 'answer' }] });
  const hostile = 'a\u001b[2Jb\u009bc';
  const submitted = await millrace(['submit', 'p', '--each', '--label', `k:${hostile}`], JSON.stringify({ hostile }));
  const id = submitted.stdout.trim();
  expect((await millrace(['jobs', '--signal', 'ok'])).stdout).toMatch(new RegExp(`${id} +p +running +ask`));
  expect(await millrace(['jobs', 'cancel', id, 'nothing'])).toMatchObject({ code: 1, stdout: `${id} cancelled\n` });
  expect((await millrace(['jobs', 'retry', id])).stdout).toBe(`${id} running\n`);
  await millrace(['jobs', 'signal', id, 'ok', '{"yes":true}']);
  const [text, json] = await Promise.all([[], ['--json']].map((flags) => millrace(['jobs', 'show', id, ...flags])));
  expect(JSON.parse(json.stdout).document).toEqual({ hostile, answer: { yes: true } });
  expect(text.stdout).toMatch(/status +completed/);
  expect(text.stdout + json.stdout).not.toMatch(/[^\n\P{Cc}]/u);
});

test('jobs reads the folder of a run while that runs', async () => {
  const stub = await startStub(({ body }) => [{ fine: true }, reply(422, 'unreadable'), undefined][body.id]);
  const steps = [{ id: 'call', http: { url: stub.url, body: '${doc}' }, into: 'result' }];
  const project = createProject({ 'pipeline.yaml': { steps }, 'docs.jsonl': numbered(3) });
  project.startRun();
  const jobs = async (...args) => JSON.parse((await project.millrace(['jobs', ...args, '--json'])).stdout);
  const statuses = async () => (await jobs()).jobs.map(({ status }) => status).sort();
  await vi.waitFor(async () => expect(await statuses()).toEqual(['completed', 'failed', 'running']), {
    timeout: 30_000,
  });
  const [failed] = (await jobs('search', '--status', 'failed')).jobs;
  expect(await jobs('show', failed.id)).toMatchObject({
    document: { id: 1 },
    tasks: [{ step: 'call', status: 'failed', error: { code: 'http.422', reply: 'unreadable' } }],
  });
});
