import { execFile } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { parse as parseCsv } from 'csv-parse/sync';
import { expect, onTestFinished, test } from 'vitest';
import { startServices } from '../../examples/services/server.js';
import { createProject } from '../support/project.js';
import { startStub } from '../support/stub.js';

const example = (name) => fileURLToPath(new URL(`../../examples/${name}`, import.meta.url));

async function setUp(name, input) {
  const services = await startServices();
  onTestFinished(services.stop);
  const project = createProject();
  const bundled = { EXAMPLES_URL: services.url, OPENAI_BASE_URL: '', OPENAI_API_KEY: '', DOCLING_URL: '' };
  async function run(output = 'out.jsonl', env = {}) {
    const args = ['run', example(`${name}/pipeline.yaml`), example(`${name}/${input}`), '-o', output];
    const { code, stderr } = await project.millrace(args, { env: { ...bundled, ...env } });
    expect(code, stderr).toBe(0);
    return output.endsWith('.csv')
      ? parseCsv(project.text(output), { columns: true, bom: true })
      : project.lines(output);
  }
  return { services, run };
}

test('reviews are routed by language and sentiment', async () => {
  const { run } = await setUp('reviews', 'reviews.jsonl');
  expect((await run()).map(({ id, language, sentiment, route }) => [id, language, sentiment, route])).toEqual([
    [1, 'en', 'positive', 'shop'],
    [2, 'en', 'negative', 'support'],
    [3, 'de', 'positive', 'shop'],
    [4, 'en', 'negative', 'support'],
    [5, 'es', 'negative', 'support'],
    [6, 'fr', undefined, 'translation'],
    [8, 'es', 'positive', 'shop'],
    [9, 'de', 'negative', 'support'],
    [10, 'en', 'neutral', 'shop'],
  ]);
});

test('passages are embedded, and a second run needs no service', async () => {
  const { run, services } = await setUp('embeddings', 'articles.jsonl');
  const articles = readFileSync(example('embeddings/articles.jsonl'), 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  const outputs = await run();
  expect(outputs.map(({ id }) => id)).toEqual(articles.map(({ id }) => id));
  for (const [index, { passages }] of outputs.entries()) {
    expect(passages.at(-1).end).toBe(articles[index].text.length);
    for (const { text, start, end, vector } of passages) {
      expect(text).toBe(articles[index].text.slice(start, end));
      expect(Math.hypot(...vector)).toBeCloseTo(1);
    }
  }
  services.stop();
  expect(await run()).toEqual(outputs);
});

test('pages are submitted, polled and fetched', async () => {
  const { run } = await setUp('conversion', 'pages.jsonl');
  const outputs = await run();
  expect(outputs).toHaveLength(3);
  expect(outputs[2]).toEqual({
    name: 'settings.html',
    markdown: '# Choosing a setting\n\n- Fine for cakes.\n- Medium for bread.\n- Coarse for porridge.',
  });
});

test('every ticket is classified, in spite of refusals and malformed answers', async () => {
  const { run } = await setUp('classify', 'tickets.csv');
  const rows = await run('out.csv');
  expect(rows[0]).toMatchObject({
    ticket: '0101',
    message: 'My card was charged twice for one order.',
    urgent: 'true',
  });
  expect(rows.map(({ topic }) => topic).join(' ')).toBe(
    'billing delivery repair account billing delivery other repair account billing repair other',
  );
});

test('two variables point the classifier at another endpoint', async () => {
  const answer = (topic) => ({
    choices: [{ message: { content: JSON.stringify({ topic, urgent: false, ticket: 0 }) } }],
  });
  const stub = await startStub((_call, { calls }) => answer(calls.length === 1 ? 'weather' : 'other'));
  const { run } = await setUp('classify', 'tickets.csv');
  const rows = await run('out.csv', { OPENAI_BASE_URL: `${stub.url}/api/v1`, OPENAI_API_KEY: 'key-for-this-test' });
  expect(rows.filter(({ topic, ticket }) => topic === 'other' && ticket.startsWith('01'))).toHaveLength(12);
  expect(stub.calls).toHaveLength(13);
  expect(stub.calls[0]).toMatchObject({
    path: '/api/v1/chat/completions',
    headers: { authorization: 'Bearer key-for-this-test' },
  });
});

test('a custom kind and a function run', async () => {
  const { run } = await setUp('custom', 'messages.jsonl');
  const [first, second, third] = await run();
  expect([first.text, third.text]).toEqual([
    'Please send the invoice to [email].',
    'The courier can ring [phone] at the gate.',
  ]);
  expect(second.fingerprint).toBe(first.fingerprint);
  expect(third.fingerprint).not.toBe(first.fingerprint);
});

test('the demo shows summaries and results, calls only its own services, and leaves nothing behind', async () => {
  const stub = await startStub(() => ({}));
  const { folder } = createProject();
  const env = { ...process.env, TMPDIR: folder, OPENAI_BASE_URL: stub.url };
  const { stdout } = await promisify(execFile)(process.execPath, [example('demo.js')], { cwd: folder, env });
  expect(stdout.match(/completed.* 0 failed/g)).toHaveLength(3);
  expect(stdout).toContain('"route":"support"');
  expect(stdout).toContain('billing,true');
  expect(stub.calls).toEqual([]);
  expect(readdirSync(folder)).toEqual([]);
});
