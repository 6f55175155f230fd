import { randomUUID } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Admin } from '@platformatic/kafka';
import { Brokers } from '../../../dist/index.js';
import { pythonOf } from '../../../scripts/python.js';
import { startChild } from '../../harness/children.js';
import { startMeasuredNode } from '../../harness/measure.js';
import { main } from '../../harness/millrace.js';
import { waitUntil } from '../../harness/wait.js';

export const tools = ['FILE-CONVERTER', 'BLOCK-MERGER', 'TOKENISER'];
export const python = () => pythonOf(new URL('../../../examples/anuvaad/', import.meta.url));

const workersProgram = fileURLToPath(new URL('workers.py', import.meta.url));

function edgeFiles(name) {
  const sequence = tools.map((tool, order) => ({
    order,
    tool: [{ name: tool, 'kafka-input': `${name}.${tool}.in`, 'kafka-output': `${name}.${tool}.out` }],
  }));
  const topics = Object.fromEntries(
    ['initiate', 'interrupt', 'status', 'errors'].map((key) => [key, `${name}.${key}`]),
  );
  const anuvaad = { workflows: 'workflows.json', trustGateway: true, group: name, topics };
  return { edges: { anuvaad }, 'workflows.json': { WorkflowConfigs: [{ workflowCode: 'bench', sequence }] } };
}

/** The same messages to the same workers, by the `kafka` step. */
function nativeFiles(name) {
  const steps = tools.map((tool, stepOrder) => {
    const path = stepOrder === 0 ? '${doc.input.source.name}' : `\${steps.s${stepOrder - 1}.output[0].outputFile}`;
    const input = { files: [{ path, type: 'json', locale: 'en' }] };
    const metadata = { userID: '${doc.userDetails.id}', orgID: '', roles: '', module: tool };
    const value = { jobID: '${job.id}', workflowCode: 'bench', stepOrder, tool, input, metadata };
    const reply = { topic: `${name}.${tool}.out`, match: { field: 'jobID' } };
    return { id: `s${stepOrder}`, kafka: { topic: `${name}.${tool}.in`, value, reply } };
  });
  return { 'pipelines/bench.json': { source: { kafka: { topic: `${name}.initiate` } }, steps } };
}

/** Lends `use` fresh topics, the Python workers and a server, through the edge or else `native`. */
export async function withRig({ address, folder, manner, native = false, flags = [] }, use) {
  const name = `bench-${randomUUID()}`;
  const parts = [
    'initiate',
    'interrupt',
    'status',
    'errors',
    ...tools.flatMap((tool) => [`${tool}.in`, `${tool}.out`]),
  ];
  const topics = parts.map((part) => `${name}.${part}`);
  const kafka = { brokers: [address] };
  const { edges, ...files } = native ? nativeFiles(name) : edgeFiles(name);
  mkdirSync(join(folder, 'pipelines'));
  for (const [file, content] of Object.entries({ ...files, 'millrace.yaml': { kafka, edges } }))
    writeFileSync(join(folder, file), JSON.stringify(content));
  const admin = new Admin({ clientId: 'bench', bootstrapBrokers: [address] });
  const brokers = new Brokers({ kafka });
  await admin.createTopics({ topics, partitions: 2 });
  const workers = startChild(python(), [workersProgram, address, name, manner]);
  const rig = {
    server: undefined,
    url: '',
    async start() {
      rig.server = startMeasuredNode([main, 'serve', '--port', '0', '--pipelines', 'pipelines', ...flags], { folder });
      let log = '';
      rig.server.process.stderr.on('data', (text) => {
        log += text;
      });
      const url = () => /"url":"([^"]+)","msg":"listening"/.exec(log)?.[1];
      await waitUntil(url, { name: 'the server', child: rig.server });
      rig.url = url();
    },
    publish: (part, message) =>
      brokers.publish('kafka', { channel: `${name}.${part}`, value: JSON.stringify(message) }),
    async initiate(from, to) {
      for (let at = from; at < to; at += 1000) {
        const some = Array.from({ length: Math.min(1000, to - at) }, (_, index) => {
          const source = { name: `${at + index}.pdf`, type: 'PDF', locale: 'en' };
          return rig.publish('initiate', { workflowCode: 'bench', input: { source }, userDetails: { id: 'bench' } });
        });
        await Promise.all(some);
      }
    },
    get: async (path) => (await fetch(rig.url + path)).json(),
    until: (name, isSo) => waitUntil(isSo, { name, child: workers, timeoutMs: 600_000 }),
    untilEnded: (count) =>
      rig.until(
        'the workers',
        async () => (await rig.get('/v1/jobs?limit=1&status=completed,failed,cancelled')).total >= count,
      ),
  };
  try {
    await rig.start();
    return await use(rig);
  } finally {
    await Promise.all([workers.stop(), rig.server?.stop(), brokers.close()]);
    await admin.deleteTopics({ topics });
    await admin.close();
  }
}
