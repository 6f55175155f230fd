import { expect, test } from 'vitest';
import { createProject } from '../support/project.js';
import { startStub } from '../support/stub.js';

const reviews = `name: reviews
services:
  nlp:
    url: \${env.NLP_URL ?? 'http://127.0.0.1:8000'}          # or a list, or discover: {srv: NAME}
    headers: { authorization: "Bearer \${env.NLP_TOKEN}" }
    concurrency: 64
    rate: 200/s                         # or a list: [500/min, {limit: 90000/min, of: cost}]
    timeout: 30s
    retry: { attempts: 5, delay: 1s, maxDelay: 1m }
steps:
  - id: english
    when: \${doc.lang !== 'en'}
    http: { service: nlp, method: GET, path: /translate, query: { text: "\${doc.text}" } }
    pick: \${result.translation}
    expect: \${output.length > 0}        # false: the reply is bad, so ask again
    into: text
  - id: each
    forEach:
      in: \${doc.sentences}
      steps:
        - id: embed
          http: { service: nlp, path: /embed, body: { input: "\${batch}" } }
          batch: { item: "\${item.text}", size: 32, wait: 20ms, results: "\${result.vectors}" }
          cache: true
        - { id: pair, set: { text: "\${item.text}", vector: "\${steps.embed}" } }
    into: chunks
output: { id: "\${doc.id}", verdict: "\${doc.verdict}" }   # optional; default: the whole document
`;

test('passes good files however they are saved, calls nothing and makes no data folder', async () => {
  const stub = await startStub(() => ({}));
  const files = {
    'plain.yaml': reviews,
    'windows.yaml': `\ufeff${reviews.replaceAll('\n', '\r\n')}`,
    'mac.yaml': reviews.replaceAll('\n', '\r'),
    'tabs.json': JSON.stringify({ steps: [{ id: 'a', set: { a: '${doc.a ? "x" : "#y"}' } }] }, null, '\t'),
  };
  const project = createProject(files);
  const env = { NLP_URL: stub.url, NLP_TOKEN: 'abcdefgh' };
  expect(await project.millrace(['check', ...Object.keys(files)], { env })).toMatchObject({
    code: 0,
    stdout: 'plain.yaml: ok, 4 steps\nwindows.yaml: ok, 4 steps\nmac.yaml: ok, 4 steps\ntabs.json: ok, 1 step\n',
  });
  expect([stub.calls, project.exists('.millrace')]).toEqual([[], false]);
});

test('check and run show every mistake in its place, and no written credential', async () => {
  const project = createProject({
    'pipeline.yaml': reviews.replace('steps.embed', 'steps.embd').replace('Bearer ', 'Bearer written-out'),
    'docs.jsonl': [{ text: 'a' }],
  });
  const checked = await project.millrace(['check', 'pipeline.yaml']);
  const [variable, step, line, caret] = checked.stderr.split('\n');
  expect(variable).toMatch(/^pipeline.yaml:5:\d+: the environment variable NLP_TOKEN is not set/);
  expect(step).toBe('pipeline.yaml:25:63: unknown step "embd"; did you mean "embed"?');
  expect(caret.indexOf('^')).toBe(line.indexOf('steps.embd'));
  expect(checked.stderr).not.toContain('written-out');
  expect(await project.run()).toEqual({ ...checked, code: 2 });
  expect(project.exists('.millrace')).toBe(false);
});
