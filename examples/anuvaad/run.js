// Starts a server and the workers, sends one request as an early Anuvaad client would, and prints the aligned sentences.
import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { cpSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { Admin } from '@platformatic/kafka';
import { Brokers, serve } from 'millrace';
import { pythonOf } from '../../scripts/python.js';

const here = (name) => fileURLToPath(new URL(name, import.meta.url));
const brokers = process.env.KAFKA_BOOTSTRAP_SERVER_HOST?.split(',');
if (!brokers) {
  console.error(
    'Set KAFKA_BOOTSTRAP_SERVER_HOST. "npm run -s services start kafka" starts a broker and prints its address.',
  );
  process.exit(2);
}

const python = pythonOf(new URL('.', import.meta.url));
const admin = new Admin({ clientId: 'example', bootstrapBrokers: brokers });
const known = await admin.listTopics();
const topics = [
  ...['initate', 'interrupt', 'status-update', 'errors-v1'].map((name) => `anuvaad-etl-wf-${name}`),
  ...readFileSync(here('tools.yml'), 'utf8').match(/corpus-[\w-]+/g),
].filter((topic) => !known.includes(topic));
if (topics.length > 0) await admin.createTopics({ topics, partitions: 1 });
await admin.close();

const folder = mkdtempSync(join(tmpdir(), 'millrace-anuvaad-'));
cpSync(here('texts'), folder, { recursive: true });
const server = await serve({ port: 0, config: here('millrace.yaml'), data: join(folder, 'data'), logLevel: 'warn' });
const workers = spawn(python, [here('workers.py'), folder], { stdio: 'inherit' });
const client = new Brokers({ kafka: { brokers } });
const user = randomUUID();

async function search() {
  const response = await fetch(`${server.url}/anuvaad-etl/wf-manager/v1/workflow/jobs/search/bulk`, {
    method: 'POST',
    headers: { 'x-user-id': user, 'x-org-id': 'example' },
    body: JSON.stringify({ statuses: ['COMPLETED', 'FAILED'], taskDetails: true }),
  });
  return (await response.json()).jobs[0];
}

try {
  const [source, target] = ['en', 'de'].map((locale) => ({ name: `mill.${locale}.txt`, type: 'TEXT', locale }));
  const request = { workflowCode: 'WF_A_CORPUS', input: { source, target }, userDetails: { id: user } };
  await client.publish('kafka', { channel: 'anuvaad-etl-wf-initate', value: JSON.stringify(request) });
  let job;
  while (!job && workers.exitCode === null) job = await sleep(200).then(search);
  if (job?.status !== 'COMPLETED') throw new Error(job?.error.errorMsg ?? 'the workers have stopped');
  console.log(`${job.jobID} ${job.status}: ${job.taskDetails.map(({ state }) => state).join(', ')}`);
  const linesOf = ({ name }) => readFileSync(join(folder, name), 'utf8').split('\n');
  const translations = linesOf(job.output.target);
  for (const [index, line] of linesOf(job.output.source).entries()) console.log(`${line}\t${translations[index]}`);
} finally {
  workers.kill();
  await Promise.all([client.close(), server.close()]);
  rmSync(folder, { recursive: true });
}
