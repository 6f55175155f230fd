// The ways to run a trial of a row. Each gives the `outputs` and what it `spent`: seconds, CPU seconds and disk bytes.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { Pool } from 'undici';
import { endedBadly, startChild } from '../harness/children.js';
import { main, runMillrace } from '../harness/millrace.js';
import { spentOn, usageOf } from '../harness/usage.js';
import { waitUntil } from '../harness/wait.js';
import { startMillraceServer } from '../peers/millrace-server.js';
import { freePorts, isListening } from '../peers/ports.js';
import { readDocuments } from '../workload/input.js';
import { pipelineOf } from '../workload/pipelines.js';

const driveTimeoutMs = 120_000;

const built = (file) => new URL(`../${file}`, pathToFileURL(main)).href;
const plus = (own, server) => ({
  ...own,
  cpuSeconds: own.cpuSeconds + server.cpuSeconds,
  diskBytes: own.diskBytes + server.diskBytes,
});

/** With nothing stored. */
export async function runBare(trial, folder) {
  const { row, stub, amqpUrl } = trial;
  const settings = { row: row.name, stubUrl: stub.url, amqpUrl };
  if (!row.drive) return withOutputs(trial, folder, await runProgram('bare.js', trial, folder, settings));
  const [port] = await freePorts(1);
  const child = startProgram('bare-server.js', folder, { ...settings, port });
  await waitUntil(() => isListening(port), { name: 'The bare server', child });
  return drive(trial, `http://127.0.0.1:${port}`, () => usageOf(child.process.pid)).finally(child.stop);
}

export async function runOurs(trial, folder, { db, flags, meter }) {
  const { row, stub, input, amqpUrl } = trial;
  const pipeline = { ...pipelineOf(stub, row.steps), output: row.output };
  const write = (name, settings) => writeFileSync(join(folder, name), JSON.stringify(settings));
  if (row.called) write('called.yaml', { ...pipeline, name: 'called', ...row.called });
  if (row.drive) {
    write('millrace.yaml', { ...row.config?.(stub), amqp: amqpUrl && { url: amqpUrl } });
    const { stop, addresses } = await startMillraceServer(folder, pipeline, flags);
    const both = async () => plus(usageOf(addresses.serverPid), await meter());
    return drive(trial, addresses.serverUrl, both).finally(stop);
  }
  async function runCommand() {
    const run = await runMillrace({ folder, pipeline, input, flags, outputName: `out.${row.to}`, piped: row.piped });
    return { seconds: run.seconds, ...run.withChildren };
  }
  const runLibrary = () => runProgram(row.program, trial, folder, { library: built('index.js'), pipeline, db });
  const { result, spent } = await spentOn(row.program ? runLibrary : runCommand, meter);
  return withOutputs(trial, folder, plus(result, spent));
}

async function withOutputs({ row }, folder, spent) {
  return { spent, outputs: await readDocuments(join(folder, `out.${row.to}`), row.to) };
}

function startProgram(name, folder, settings) {
  const program = fileURLToPath(new URL(`./programs/${name}`, import.meta.url));
  return startChild(process.execPath, [program, JSON.stringify(settings)], { cwd: folder });
}

async function runProgram(name, { row, input }, folder, settings) {
  const report = join(folder, 'spent.json');
  const ending = await startProgram(name, folder, { ...settings, input, output: `out.${row.to}`, report }).ended;
  if (ending.status !== 0) throw endedBadly(name, ending);
  return JSON.parse(readFileSync(report, 'utf8'));
}

async function timeOut() {
  await sleep(driveTimeoutMs, undefined, { ref: false });
  throw new Error(`not finished after ${driveTimeoutMs / 1000} s`);
}

async function drive(trial, url, meter) {
  const { Client } = await import(built('client/index.js'));
  const pool = new Pool(url, { connections: 256 });
  async function call(method, path, body) {
    const reply = await pool.request({ method, path, body });
    if (reply.statusCode < 300) return reply.body;
    throw new Error(`${method} ${path}: ${reply.statusCode} ${await reply.body.text()}`);
  }
  const json = async (method, path, value) => (await call(method, path, JSON.stringify(value))).json();
  const session = { ...trial, client: new Client({ url }), call, json };
  try {
    const prepared = await trial.row.prepare?.(session);
    const { result, spent } = await spentOn(() => Promise.race([trial.row.drive(session, prepared), timeOut()]), meter);
    return { outputs: result, spent };
  } finally {
    await pool.destroy();
  }
}
