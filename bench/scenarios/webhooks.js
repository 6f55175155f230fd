import { once } from 'node:events';
import { createServer } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { atLeast, figure, under } from '../harness/report.js';
import { withScratch } from '../harness/scratch.js';
import { expectEqual } from '../harness/verify.js';
import { startMillraceServer } from '../peers/millrace-server.js';
import { freePorts } from '../peers/ports.js';
import { documentOf } from '../workload/documents.js';

export const title = 'signed events to one receiver: as jobs run, and after an outage and kill -9';

const pipeline = { steps: ['a', 'b', 'c'].map((id) => ({ id, set: id, into: id })) };
const eventsOfAJob = ['job.running', 'a', 'b', 'c', 'job.completed'];
const patienceMs = 300_000;

export async function run({ scaled }) {
  const jobs = scaled(10_000);
  return [
    ...(await withScratch((folder) => live(folder, jobs))),
    ...(await withScratch((folder) => outage(folder, jobs))),
  ];
}

async function live(folder, jobs) {
  const [port] = await freePorts(1);
  const server = await startSubscribed(folder, port);
  return withReceiver(port, jobs, async (received) => {
    const startedAt = performance.now();
    await runJobs(server, jobs);
    const { lastAt } = await received();
    await server.stop();
    return [rate('as jobs run', jobs, lastAt - startedAt)];
  });
}

async function outage(folder, jobs) {
  const [port] = await freePorts(1);
  const doomed = await startSubscribed(folder, port);
  const startedAt = performance.now();
  await runJobs(doomed, jobs);
  const jobsPerSecond = (jobs * 1000) / (performance.now() - startedAt);
  await doomed.stop();
  const restartedAt = performance.now();
  const server = await startMillraceServer(folder, pipeline);
  return withReceiver(port, jobs, async (received) => {
    const { firstAt, lastAt } = await received();
    await server.stop();
    return [
      figure('receiver down: jobs', jobsPerSecond, 'jobs/s'),
      figure('first event after the restart', (firstAt - restartedAt) / 1000, 's', { target: under(5) }),
      rate('the backlog', jobs, lastAt - firstAt),
    ];
  });
}

function rate(label, jobs, ms) {
  const events = jobs * eventsOfAJob.length;
  return figure(label, (events * 1000) / ms, 'events/s', {
    target: atLeast(2000),
    note: `all ${events}, in order per job`,
  });
}

async function call({ addresses }, method, path, body) {
  const reply = await fetch(`${addresses.serverUrl}/v1${path}`, { method, body });
  if (!reply.ok) throw new Error(`${method} ${path}: ${await reply.text()}`);
  return reply.json();
}

async function startSubscribed(folder, port) {
  const server = await startMillraceServer(folder, pipeline);
  await call(server, 'POST', '/webhooks', JSON.stringify({ url: `http://127.0.0.1:${port}`, events: ['*'] }));
  return server;
}

async function runJobs(server, jobs) {
  const lines = Array.from({ length: jobs }, (_, id) => `${JSON.stringify(documentOf(id))}\n`);
  await call(server, 'POST', '/pipelines/bench/batches', lines.join(''));
  await until('the jobs', async () => (await call(server, 'GET', '/jobs?status=completed&limit=1')).total === jobs);
}

async function until(what, isDone) {
  for (const deadline = performance.now() + patienceMs; !(await isDone()); await sleep(50)) {
    if (performance.now() > deadline) throw new Error(`Gave up waiting for ${what}`);
  }
}

/** Lends `use` a function that waits for every job's events, and checks their order. */
async function withReceiver(port, jobs, use) {
  const byJob = new Map();
  const seen = new Set();
  const times = {};
  const receiver = createServer({ keepAliveTimeout: 60_000 }, (request, response) => {
    const chunks = [];
    request.on('data', (chunk) => chunks.push(chunk));
    request.on('end', () => {
      response.end();
      if (seen.has(request.headers['webhook-id'])) return;
      seen.add(request.headers['webhook-id']);
      const { type, data } = JSON.parse(Buffer.concat(chunks));
      const job = data.job ?? data.id;
      byJob.set(job, [...(byJob.get(job) ?? []), data.job ? data.step : type]);
      times.lastAt = performance.now();
      times.firstAt ??= times.lastAt;
    });
  });
  await once(receiver.listen(port, '127.0.0.1'), 'listening');
  try {
    return await use(async () => {
      await until('the events', () => seen.size >= jobs * eventsOfAJob.length);
      for (const [job, events] of byJob) expectEqual(`events of job ${job}`, events, eventsOfAJob);
      return times;
    });
  } finally {
    receiver.close().closeAllConnections();
  }
}
