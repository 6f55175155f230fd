import { execFile } from 'node:child_process';
import { cpSync, mkdirSync, symlinkSync } from 'node:fs';
import { dirname } from 'node:path';
import { promisify } from 'node:util';
import { transform } from 'esbuild';
import { expect, onTestFinished, test, vi } from 'vitest';
import { installMillrace } from '../steps/support.js';
import { createProject } from '../support/project.js';
import { startServer } from '../support/serve.js';
import { startStub } from '../support/stub.js';
import { allBlocks, blocksOf, inClone, textOf, withHostsAt } from './pages.js';

const execute = promisify(execFile);
const toJavaScript = async (code) => (await transform(code, { loader: 'ts' })).code;

function createProgram(files) {
  const project = createProject(files);
  installMillrace(project);
  symlinkSync(inClone('node_modules/standardwebhooks'), project.path('node_modules/standardwebhooks'));
  return { ...project, node: (...args) => execute(process.execPath, args, { cwd: project.folder, env: {} }) };
}

test('each page that has programs is among those below', () => {
  const withPrograms = new Set([...allBlocks('js'), ...allBlocks('ts')].map(({ page }) => page));
  expect([...withPrograms].sort()).toEqual(
    ['client', 'document-worker', 'library', 'server', 'webhooks'].map((name) => `docs/${name}.md`),
  );
});

test.each(blocksOf('docs/library.md', 'js'))('program %# of the library prints what its comments say', async (code) => {
  const { stdout } = await createProgram({ 'program.mjs': code }).node('program.mjs');
  expect(stdout.trim().split('\n')).toEqual(Array.from(code.matchAll(/console\.log.* \/\/ (.*)/g), ([, said]) => said));
});

test("the library's function serves a step", async () => {
  const program = createProgram({
    'count.mjs': await toJavaScript(blocksOf('docs/library.md', 'ts')[0]),
    'pipeline.yaml': { steps: [{ id: 'count', function: './count.mjs#countWords', into: 'words' }] },
    'docs.jsonl': [{ pages: ['The wheel', 'turns'] }],
  });
  await program.run();
  expect(program.lines('out.jsonl')).toMatchObject([{ words: 3 }]);
});

test('a program starts a server and stops it', async () => {
  const files = {
    'program.mjs': blocksOf('docs/server.md', 'js')[0],
    'pipelines/a.yaml': 'steps: [{ id: a, set: 1 }]',
  };
  expect((await createProgram(files).node('program.mjs')).stdout).toMatch(/^http:\/\/127\.0\.0\.1:\d+\n$/);
});

test('the client runs a job, and works on a queue until it is told to stop', async () => {
  const server = await startServer();
  await server.register('reviews', { steps: [{ id: 'a', set: 'en', into: 'language' }] });
  await server.register('scans', { steps: [{ id: 'a', worker: { queue: 'ocr' }, into: 'text' }] });
  const code = await toJavaScript(withHostsAt(blocksOf('docs/client.md', 'ts').join(''), server.url));
  const ended = createProgram({ 'program.mjs': `const recognise = ({ page }) => page;\n${code}` }).node('program.mjs');
  onTestFinished(() => void ended.child.kill('SIGKILL'));
  expect((await server.submit('scans', { page: 'Rain' }, '?wait=1m')).document.text).toBe('Rain');
  ended.child.kill('SIGTERM');
  expect((await ended).stdout).toBe("completed { text: 'Fine.', language: 'en' }\n");
});

test('a receiver verifies a delivery', async () => {
  const [server, receiver] = await Promise.all([startServer(), startStub(() => ({}))]);
  const { secret } = await server.ok('POST', '/v1/webhooks', { url: receiver.url, events: ['job.completed'] });
  await server.register('reviews', { steps: [{ id: 'a', set: 1 }] });
  await server.submit('reviews');
  const { text, headers } = await vi.waitUntil(() => receiver.calls[0], 60_000);
  const given = `const [secret, rawBody, request] = ${JSON.stringify([secret, text, { headers }])};`;
  const code = `${given}\n${blocksOf('docs/webhooks.md', 'js')[0]}console.log(JSON.stringify(event));`;
  const { stdout } = await createProgram({ 'program.mjs': code }).node('program.mjs');
  expect(Object.keys(JSON.parse(stdout))).toEqual(Object.keys(JSON.parse(blocksOf('docs/webhooks.md', 'json')[0])));
});

test('the Document Worker answers a request', async () => {
  const program = createProgram({ 'worker.mjs': blocksOf('docs/document-worker.md', 'js')[0] });
  const stdin = JSON.stringify({ document: { fields: { TITLE: [{ data: 'mill' }] } } });
  expect((await program.millrace(['document-worker', './worker.mjs'], { stdin })).stdout).toContain('"MILL"');
});

test('the programs compile as strict TypeScript, with only what the package installs', async () => {
  const compilerOptions = {
    ...{ strict: true, noEmit: true, module: 'nodenext', target: 'es2023' },
    ...{ types: ['node'], typeRoots: [inClone('node_modules/@types')] },
  };
  const whole = allBlocks('js').filter(({ page }) => page !== 'docs/webhooks.md');
  const recognise = 'declare function recognise(input: unknown, options: { signal: AbortSignal }): Promise<string>;\n';
  const { exports, dependencies } = JSON.parse(textOf('package.json'));
  const entries = Object.keys(exports).filter((path) => exports[path].types);
  const program = createProject({
    'node_modules/millrace/package.json': textOf('package.json'),
    'entries.mts': entries.map((path) => `import 'millrace${path.slice(1)}';`).join('\n'),
    'tsconfig.json': { compilerOptions },
    'client.mts': recognise + blocksOf('docs/client.md', 'ts').join(''),
    ...Object.fromEntries(whole.map(({ title, code }) => [`${title}.mts`, code])),
  });
  cpSync(inClone('dist'), program.path('node_modules/millrace/dist'), { recursive: true });
  for (const name of Object.keys(dependencies)) {
    mkdirSync(dirname(program.path(`node_modules/${name}`)), { recursive: true });
    symlinkSync(inClone(`node_modules/${name}`), program.path(`node_modules/${name}`));
  }
  const tsc = [inClone('node_modules/typescript/bin/tsc'), '--project', program.folder];
  const { stdout, code = 0 } = await execute(process.execPath, tsc).catch((error) => error);
  expect([stdout, code]).toEqual(['', 0]);
});
