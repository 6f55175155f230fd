import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { createProject } from '../support/project.js';

const samples =
  process.env.ANUVAAD_SAMPLES ?? fileURLToPath(new URL('../../../shared/samples/anuvaad', import.meta.url));

const workflows = `WorkflowConfigs:
  - workflowCodes:
      - workflowCode: ONE
        sequence:
          - { order: 0, tool: [{ name: A }] }
      - workflowCode: TWO
        sequence:
          - { order: 0, tool: [{ name: B }] }
`;
const tools = 'ToolConfigs:\n  - { name: A, kafka-input: a-in, kafka-output: A_OUT }\n';

test('check reads both files, however they were saved, and tells what is disabled', async () => {
  const project = createProject({ 'w.yml': `\ufeff${workflows.replaceAll('\n', '\r\n')}`, 't.yml': tools });
  expect(await project.millrace(['check', 'w.yml', 't.yml'], { env: { A_OUT: 'a-out' } })).toMatchObject({
    code: 0,
    stdout: 'w.yml: ok, 2 workflows\nt.yml: ok, 1 tool\n',
    stderr: expect.stringMatching(/^w.yml: TWO: disabled, as the tool B has no kafka-input[^\n]*\n$/),
  });
});

test('check points at mistakes', async () => {
  const project = createProject({
    'w.yml': workflows.replace('order: 0', 'order: 1'),
    't.yml': tools.replace('name', 'nam'),
  });
  const { code, stderr } = await project.millrace(['check', 'w.yml', 't.yml']);
  expect(code).toBe(2);
  expect(stderr).toMatch(/^w.yml:4:9: number the steps from 0.*^t.yml:2:/ms);
});

test.skipIf(!existsSync(samples))("upstream's own files load, with every workflow bound", async () => {
  const files = readdirSync(samples)
    .filter((name) => name.endsWith('.yml'))
    .map((name) => join(samples, name));
  const variables = files.flatMap((file) => readFileSync(file, 'utf8').match(/KAFKA_\w+/g) ?? []);
  const env = Object.fromEntries(variables.map((name) => [name, name.toLowerCase()]));
  const { code, stdout, stderr } = await createProject().millrace(['check', ...files], { env });
  expect([code, stderr]).toEqual([0, expect.stringMatching(/^[^\n]*line 216: a key stands twice[^\n]*\n$/)]);
  expect(stdout.match(/ok, .*/g)).toEqual(['ok, 6 workflows', 'ok, 27 workflows', 'ok, 23 tools', 'ok, 36 workflows']);
});
