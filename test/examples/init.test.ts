import { readdirSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { z } from 'zod';
import { createProject } from '../support/project.js';

const examples = fileURLToPath(new URL('../../examples/', import.meta.url));
const readYaml = (file) => parse(readFileSync(file, 'utf8'));

test('a new project runs at once', async () => {
  const project = createProject();
  expect(await project.millrace(['init'])).toMatchObject({ code: 0, stdout: expect.stringContaining('millrace run') });
  expect(project.text('pipeline.yaml')).toMatch(/^# yaml-language-server: \$schema=\.\/pipeline\.schema\.json\n/);
  expect(project.text('.gitignore')).toBe('.millrace/\n');
  expect((await project.run()).code).toBe(0);
  expect(project.lines('out.jsonl').map(({ summary }) => summary.sentences)).toEqual([2, 3, 2]);
});

test('files that exist are kept', async () => {
  const project = createProject({ 'mine/pipeline.yaml': 'steps: []\n', 'mine/.gitignore': 'out\n' });
  const { code, stdout } = await project.millrace(['init', 'mine']);
  expect(code).toBe(0);
  expect(stdout).toMatch(/Kept .*pipeline\.yaml[\s\S]*Add \.millrace\//);
  expect([project.text('mine/pipeline.yaml'), project.text('mine/.gitignore')]).toEqual(['steps: []\n', 'out\n']);
  expect(project.exists('mine/docs.jsonl')).toBe(true);
});

test('a file in place of the folder is refused', async () => {
  const project = createProject({ taken: 'text' });
  expect(await project.millrace(['init', 'taken'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('taken'),
  });
});

test('the schema accepts every example, and rejects misspelt keys', async () => {
  const project = createProject();
  await project.millrace(['init', 'new/project']);
  const schema = z.fromJSONSchema(JSON.parse(project.text('new/project/pipeline.schema.json')));
  const files = readdirSync(examples, { recursive: true }).filter((name) => name.endsWith('pipeline.yaml'));
  expect(files).toHaveLength(8);
  for (const file of [project.path('new/project/pipeline.yaml'), ...files.map((name) => examples + name)]) {
    const pipeline = readYaml(file);
    const own = pipeline.use && z.fromJSONSchema(JSON.parse((await project.millrace(['schema', file])).stdout));
    expect((own ?? schema).safeParse(pipeline).error, file).toBeUndefined();
  }

  const accepts = (step) => schema.safeParse({ steps: [{ id: 'größe', ...step }] }).success;
  expect(accepts({ http: { service: 'nlp', method: 'GET' }, retry: { delay: '1s' } })).toBe(true);
  expect(accepts({ set: 1, intoo: 'a' })).toBe(false);
  expect(accepts({ function: { use: './a.js', inptu: 1 } })).toBe(false);
  expect(accepts({ loop: { max: 2, steps: [{ id: 'inner', chunk: { text: 'a', overlpa: 1 } }] } })).toBe(false);
  expect(project.text('new/project/pipeline.schema.json')).toContain('"description": "False skips the step"');
});
