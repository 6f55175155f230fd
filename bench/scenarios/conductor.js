import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { installJavaScriptSdk, sdkFolder } from '../../scripts/sdks.js';
import { endedBadly, startChild } from '../harness/children.js';
import { main } from '../harness/millrace.js';
import { atLeast, figure, progress, skipped } from '../harness/report.js';
import { waitUntil } from '../harness/wait.js';
import { freePorts, isListening } from '../peers/ports.js';

export const title = "workflows of three tasks, served by Conductor's JavaScript SDK; CONDUCTOR_URL names a peer";

const references = ['first', 'second', 'third'];
const startsAtOnce = 32;
const workerSlots = 64;

export async function run({ folder, scaled, rounds }) {
  installJavaScriptSdk();
  const [port] = await freePorts(1);
  writeFileSync(join(folder, 'millrace.yaml'), 'edges: { conductor: {} }');
  const child = startChild(process.execPath, [main, 'serve', '--port', String(port)], { cwd: folder });
  await waitUntil(() => isListening(port), { name: 'Millrace', child });
  const ours = await best('Millrace', `http://127.0.0.1:${port}/api`, scaled(3000), rounds);
  await child.stop();
  const figures = [figure('Millrace', ours, 'tasks/s')];
  if (!process.env.CONDUCTOR_URL) return [...figures, skipped('Conductor', 'CONDUCTOR_URL is not set')];
  const theirs = await best('Conductor', process.env.CONDUCTOR_URL, scaled(3000), rounds);
  return [
    ...figures,
    figure('Conductor', theirs, 'tasks/s'),
    figure('ratio', ours / theirs, 'x', { target: atLeast(5) }),
  ];
}

/** The first round warms the server up. */
async function best(name, url, count, rounds) {
  async function call(method, path, body) {
    const reply = await fetch(url + path, {
      method,
      body: JSON.stringify(body),
      headers: { 'content-type': 'application/json' },
    });
    const text = await reply.text();
    if (!reply.ok) throw new Error(`${name}: ${method} ${path}: ${reply.status} ${text}`);
    return text;
  }
  const queue = `double_${Date.now()}`;
  const tasks = references.map((taskReferenceName, index) => ({
    ...{ name: queue, taskReferenceName, type: 'SIMPLE' },
    inputParameters: { n: index === 0 ? '${workflow.input.n}' : `\${${references[index - 1]}.output.n}` },
  }));
  await call('POST', '/metadata/taskdefs', [{ name: queue, ownerEmail: 'bench@example.com' }]);
  await call('POST', '/metadata/workflow', {
    name: queue,
    version: 1,
    schemaVersion: 2,
    ownerEmail: 'bench@example.com',
    tasks,
  });
  const worker = startChild(process.execPath, ['worker.js', queue, String(workerSlots)], {
    cwd: sdkFolder,
    env: { CONDUCTOR_SERVER_URL: url },
  });
  const rates = [];
  for (let round = 0; round <= rounds; round++) {
    rates.push(await measure(call, queue, count, worker));
    progress(`${name}: ${Math.round(rates.at(-1))} tasks/s`);
  }
  await worker.stop();
  return Math.max(...rates.slice(1));
}

/** From the first start to the last end, by the server's clock. Every result is checked afterwards. */
async function measure(call, name, count, worker) {
  const ids = [];
  await inParallel(count, async (n) => {
    ids[n] = await call('POST', `/workflow/${name}`, { n });
  });
  const read = async (id) => JSON.parse(await call('GET', `/workflow/${id}?includeTasks=false`));
  async function ended(id) {
    for (let workflow = await read(id); ; workflow = await read(id)) {
      if (workflow.status !== 'RUNNING') return workflow;
      if (!worker.isRunning()) throw endedBadly('the worker', await worker.ended);
      await sleep(200);
    }
  }
  // One at a time, so that looking takes little from the server.
  for (const id of ids.slice(-workerSlots).reverse()) await ended(id);
  let [first, last] = [Number.POSITIVE_INFINITY, 0];
  await inParallel(count, async (n) => {
    const { status, output, createTime, endTime } = await ended(ids[n]);
    if (status !== 'COMPLETED' || output.n !== n * 8) throw new Error(`workflow ${n} is ${status} with ${output.n}`);
    [first, last] = [Math.min(first, createTime), Math.max(last, endTime)];
  });
  return (count * references.length * 1000) / (last - first);
}

function inParallel(count, work) {
  let next = 0;
  const lane = async () => {
    while (next < count) await work(next++);
  };
  return Promise.all(Array.from({ length: startsAtOnce }, lane));
}
