import { spawn } from 'node:child_process';
import { rmSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished, test, vi } from 'vitest';
import { createProject } from '../support/project.js';
import { startServer } from '../support/serve.js';

const patiently = { timeout: 60_000 };

const triage = `steps:
  - { id: size, set: "\${JSON.parse(doc['Order Size'])}", into: size }
  - { id: approval, when: "\${doc.size > 5}", wait: { signal: approval } }
  - { id: refused, when: "\${steps.approval?.approved === false}", stop: dropped }
`;

test('a table goes through a server and its approvals, and comes back as a table', async () => {
  const files = { 'triage.yaml': triage, 'orders.csv': '\ufeffid;Order Size\r\n01;2\r\n02;9\r\n03;many\r\n04;7\r\n' };
  const server = await startServer(files, { flags: ['--pipelines', 'triage.yaml'] });
  const { project } = server;
  const submit = (...args) => project.millrace(['submit', ...args, '--url', server.url]);
  const submitted = submit('triage', 'orders.csv', '-o', 'out.csv');
  const awaiting = async () => {
    const { jobs } = await server.ok('GET', '/v1/jobs?signal=approval&order=oldest');
    return jobs.length === 2 && jobs;
  };
  for (const [index, { id }] of (await vi.waitUntil(awaiting, patiently)).entries())
    await server.ok('POST', `/v1/jobs/${id}/signals/approval`, { approved: index === 1 });
  expect(await submitted).toMatchObject({ code: 1, stdout: '' });
  expect(project.text('out.csv')).toMatch(/^id,Order Size,size,error\n01,2,2,\n03,many,,"?size: .*JSON.*\n04,7,7,\n$/);

  const refusals = await Promise.all([
    submit('triage', 'orders.csv', '-o', 'orders.csv'),
    submit('triage', 'orders.csv', '-o', 'out.xlsx'),
    submit('traige', 'orders.csv'),
  ]);
  expect(refusals).toMatchObject(
    ['overwrite its own input', 'end the name in .csv', '"triage"'].map((text) => ({
      code: 2,
      stderr: expect.stringContaining(text),
    })),
  );
});

test('the catalog follows a folder through changes and deletions', async () => {
  const steps = [{ id: 'record', catalog: { id: 'inbox/${doc.path}', file: '${doc.file}' } }];
  const project = createProject({ 'nightly.yaml': { steps }, 'inbox/a.txt': 'one', 'inbox/b.md': 'two' });
  const night = () => project.millrace(['run', 'nightly.yaml', 'inbox', '--reuse', '--prune']);
  expect((await night()).code).toBe(0);
  project.write('inbox/a.txt', 'changed');
  rmSync(project.path('inbox/b.md'));
  expect(await night()).toMatchObject({ code: 0, stderr: expect.stringContaining('1 vanished file') });
  const { serve } = await import('#dist/index.js');
  const server = await serve({ port: 0, data: project.path('.millrace'), logLevel: 'silent' });
  onTestFinished(server.close);
  const { records } = await (await fetch(`${server.url}/v1/catalog`)).json();
  expect(records).toMatchObject([{ id: 'inbox/a.txt', size: 7 }]);
});

test('a worker whose token has two tenants can serve the second, and a command names the missing token', async () => {
  const token = 'a-token-for-this-test-alone';
  const server = await startServer({}, { env: { MILLRACE_ADMIN_TOKEN: token }, token });
  const made = await server.ok('POST', '/v1/tokens', { name: 'worker', role: 'work', tenants: ['north', 'south'] });
  const south = { 'millrace-tenant': 'south' };
  await server.ok('PUT', '/v1/pipelines/count', { steps: [{ id: 'c', worker: { queue: 'q' }, into: 'c' }] }, south);
  const env = { MILLRACE_URL: server.url, MILLRACE_TOKEN: made.token };
  const first = server.project.start(['worker', 'q', 'chunk'], { env });
  const script = fileURLToPath(new URL('../../examples/workers/worker.py', import.meta.url));
  const second = spawn('python3', [script, 'q'], { env: { ...process.env, ...env, MILLRACE_TENANT: 'south' } });
  onTestFinished(() => void second.kill('SIGKILL'));

  const job = await server.ok('POST', '/v1/pipelines/count/jobs?wait=1m', { text: 'Two words' }, south);
  expect(job.document.c.words).toBe(2);
  await vi.waitUntil(() => first.stderr.includes('the queue of the tenant north alone'), patiently);
  const { stderr } = await server.project.millrace(['jobs', '--url', server.url]);
  expect(stderr).toContain('put it in MILLRACE_TOKEN');
});

test('check takes the folder that a server would', async () => {
  const project = createProject({
    'a.yaml': triage,
    'b.json': { steps: 1 },
    'millrace.yaml': '{}',
    'package.json': {},
  });
  const { code, stdout, stderr } = await project.millrace(['check', '.']);
  expect([code, stdout]).toEqual([2, 'a.yaml: ok, 3 steps\n']);
  expect(stderr).toMatch(/^b\.json:2:/);
});
