import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { freshName, kafkaAt, until } from '../brokers/support.js';
import { createProject } from '../support/project.js';
import { startServer } from '../support/serve.js';
import { describeWith } from '../support/servers.js';
import { base, clientOf, pdf } from './support.js';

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

// Their SYNC tools name real hosts, so only a workflow on Kafka is run.
describeWith('kafka', "upstream's own files", (address) => {
  test.skipIf(!existsSync(samples)).for([
    ['config-bd', undefined],
    ['config-prod', undefined],
    ['workflow-config-users', 'tool-config-users'],
  ])('are served, and most of their topics need not exist: %s', async ([flows, kit]) => {
    const textOf = (name) => readFileSync(join(samples, `etl-wf-manager-${name}.yml`), 'utf8');
    const files = { 'workflows.yml': textOf(flows), ...(kit && { 'tools.yml': textOf(kit) }) };
    const prefix = freshName();
    const variables =
      Object.values(files)
        .join()
        .match(/KAFKA_\w+/g) ?? [];
    const env = Object.fromEntries(variables.map((name) => [name, `${prefix}.${name}`]));
    const kafka = kafkaAt(address);
    const [input, output] = ['INPUT', 'OUTPUT'].map((end) => env[`KAFKA_ANUVAAD_DP_TOOLS_FC_${end}`]);
    if (kit) await Promise.all([input, output].map((name) => kafka.topic({ name })));
    const anuvaad = { workflows: 'workflows.yml', tools: kit && 'tools.yml', trustGateway: true };
    const server = await startServer(
      { ...files, 'millrace.yaml': { kafka: kafka.settings, edges: { anuvaad } } },
      { env: { ...env, KAFKA_ANUVAAD_ETL_WF_CONSUMER_GRP: prefix } },
    );
    const { workflowCodes } = await server.ok('GET', `${base}/v1/workflow/configs/search`);
    expect(new Set(Object.values(workflowCodes).map(({ disabled }) => disabled))).toEqual(new Set([undefined]));
    if (!kit) return;
    const { post, when } = clientOf(server);
    const requests = kafka.read(input);
    const { jobID } = (await post('async/initiate', { workflowCode: 'WF_A_FC', files: [pdf] })).body;
    await until(() => expect(requests.values()).toHaveLength(1));
    await kafka.publish(output, [JSON.stringify({ jobID, stepOrder: 0, status: 'SUCCESS', output: [] })]);
    await when(jobID, { status: 'COMPLETED' });
  });
});
