import { expect, test } from 'vitest';
import { createProject, numbered } from '../support/project.js';
import { reply, startStub } from '../support/stub.js';
import { everythingIn, posting, runIn } from './helpers.js';

const asJson = { 'content-type': 'application/json' };

test('exact values pass through input, templates, replies, a resume and output', async () => {
  const value = String.raw`{"long":12345678901234567890123,"price":1.10,"text":"a\u0000b\ud800","__proto__":{"x":-9007199254740993}}`;
  let mended = false;
  const stub = await startStub(({ path, text }) => (path === '/b' && !mended ? reply(400) : reply(200, text, asJson)));
  const project = createProject({ 'docs.jsonl': `{"id":${value}}\n` });
  const pipeline = posting(stub, ['a', 'b']);
  pipeline.steps.push({ id: 'c', set: '${steps.a.id.long} ${doc.id.price}', into: 'c' });
  expect(await runIn(project, pipeline)).toMatchObject({ failed: 1 });
  mended = true;
  await runIn(project, pipeline);
  expect(stub.calls.map(({ text }) => text)).toEqual(Array(3).fill(`{"id":${value}}`));
  expect(project.text('out.jsonl')).toBe(
    `{"id":${value},"a":{"id":${value}},"b":{"id":${value}},"c":"12345678901234567890123 1.10"}\n`,
  );
});

test('each limit fails one document, by name', async () => {
  const deep = `${'['.repeat(600)}${']'.repeat(600)}`;
  const stub = await startStub(({ body }) => ({ 2: 'x'.repeat(9000), 3: reply(200, deep, asJson) })[body.id] ?? {});
  const lines = [`{"text":"${'x'.repeat(20_000)}"}`, `{"deep":${deep}}`, ...[2, 3, 4, 5].map((id) => `{"id":${id}}`)];
  const project = createProject({ 'docs.jsonl': lines.join('\n') });
  const pipeline = { ...posting(stub), limits: { documentSize: '10KB', replySize: '5KB', expressionTime: '200ms' } };
  pipeline.steps.push({ id: 'slow', when: '${doc.id === 4}', set: '${(() => { for (;;); })()}' });
  expect(await runIn(project, pipeline)).toMatchObject({ completed: 1, failed: 5 });
  expect(project.lines('out.failed.jsonl').map(({ step, code }) => `${step} ${code}`)).toEqual([
    'input limit.documentSize',
    'input limit.nesting',
    'a limit.replySize',
    'a limit.nesting',
    'slow limit.expressionTime',
  ]);

  const greedy = { id: 'greedy', when: '${doc.id === 4}', set: '${new Array(5e7).fill(1).length}' };
  const limits = { expressionMemory: '32MB', expressionTime: '1m' };
  const { causes } = await runIn(project, { steps: [greedy], limits }, { input: { documents: numbered(6) } });
  expect(causes).toMatchObject([{ count: 1, code: 'limit.expressionMemory' }]);
});

test('secrets reach no file and no message, though the service echoes them', async () => {
  const env = { NLP_TOKEN: 'tok+/7Hq2"ZmV4aQ==', OTHER: 'pL9vR2xW8yK4nB6c', PASSWORD: 'w0rd-9f8e7d' };
  const stub = await startStub(({ body, headers, url }) => {
    const text = JSON.stringify({ headers, url, note: 'the Bearer of a token' });
    // As .NET writes JSON.
    const escaped = text.replaceAll('+', '\\u002B');
    const replies = [reply(200, text, asJson), text, reply(400, text), reply(400, escaped, asJson)];
    return replies[body.id] ?? reply(200, `${text}}`, asJson);
  });
  const pipeline = posting(stub, ['a'], {
    url: stub.url.replace('//', '//user:${env.PASSWORD}@'),
    headers: { 'x-api-key': 'Bearer ${env.NLP_TOKEN}', 'x-other': '${env.OTHER}' },
    query: { key: '${env.NLP_TOKEN}' },
  });
  Object.assign(pipeline.steps[0].http, { headers: { cookie: 'written-5a6b7c' }, query: { apikey: 'written-1q2w3e' } });
  pipeline.steps[0].cache = true;
  const project = createProject({ 'docs.jsonl': numbered(5) });
  const elsewhere = createProject({ 'pipeline.yaml': pipeline });
  const args = ['run', elsewhere.path('pipeline.yaml'), 'docs.jsonl', '--log-level', 'debug'];
  const { stdout, stderr } = await project.millrace(args, { env });
  expect(stub.calls[0].query.key).toBe(env.NLP_TOKEN);
  expect(stderr).toContain('2 completed, 3 failed');
  expect(JSON.parse(stdout.split('\n')[0]).a).toMatchObject({ note: 'the Bearer of a token' });
  const everything = everythingIn(project.folder).toString('latin1') + stdout + stderr;
  const secrets = ['7Hq2', env.OTHER, env.PASSWORD, btoa(`user:${env.PASSWORD}`), '5a6b7c', '1q2w3e'];
  expect(secrets.filter((secret) => everything.includes(secret))).toEqual([]);
});

test('ordinary text that equals a setting comes back unchanged', async () => {
  const text = 'a test of my "password" in english';
  const stub = await startStub(({ body }) => ({ ...body, note: 'test english', link: `${stub.url}/next` }));
  const project = createProject({ 'docs.jsonl': [{ id: text }] });
  const headers = { 'x-api-key': 'test', 'x-secret': '"password"', 'x-language': '${env.LANGUAGE}' };
  const env = { LANGUAGE: 'english', AUTH_URL: stub.url };
  await runIn(project, posting(stub, ['a'], { url: '${env.AUTH_URL}', headers }), { env });
  expect(project.lines('out.jsonl')[0].a).toEqual({ id: text, note: 'test english', link: `${stub.url}/next` });
});
