// Leaves a store with a job in every state, and gives what its tests must know.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { startChild } from '../../bench/harness/children.js';
import { main } from '../../bench/harness/millrace.js';
import { waitUntil } from '../../bench/harness/wait.js';
import { freePorts } from '../../bench/peers/ports.js';
import { sendJson, startListener } from '../../scripts/chaos/listener.js';
import * as scene from './scene.js';

export const madeAt = '2020-01-01T12:00:00Z';

export async function play(folder, flags) {
  const notes = { heldKeys: {} };
  const service = await startListener((request, bytes, response) => {
    if (!request.url.endsWith('/work')) return sendJson(response, {}, 500);
    const { what, hold, refuse, to } = JSON.parse(bytes);
    if (to) notes.callbackPath = new URL(to).pathname;
    if (hold) notes.heldKeys[what] = request.headers['idempotency-key'];
    else sendJson(response, `${what} then`, refuse ? 422 : 200);
  });
  const files = { ...scene.runFiles, 'millrace.yaml': JSON.stringify(scene.configOf(service.url)) };
  for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text);
  const env = { ...scene.through(service.url), MILLRACE_CLOCK_SHIFT_MS: Date.parse(madeAt) - Date.now() };
  const preload = ['--import', new URL('long-ago.js', import.meta.url).href];
  const start = (args) =>
    startChild(process.execPath, [...preload, main, ...args, ...flags], { cwd: folder, env, stdio: 'pipe' });

  const run = start(scene.runArguments);
  let output = '';
  run.process.stdout.on('data', (text) => {
    output += text;
  });
  run.process.stdin.end(scene.runInput);
  const isHalfDone = () => output.split('\n').length === 3 && Object.keys(notes.heldKeys).length === 2;
  await waitUntil(isHalfDone, { name: 'the run', child: run });
  await run.stop();

  const [port] = await freePorts(1);
  const server = start(['serve', '--port', `${port}`]);
  const until = (name, holds) => waitUntil(holds, { name, child: server });
  async function call(method, path, body = undefined, headers = {}) {
    const text = typeof body === 'string' ? body : JSON.stringify(body);
    const reply = await fetch(`http://127.0.0.1:${port}${path}`, { method, body: text, headers });
    if (!reply.ok) throw new Error(`${method} ${path}: ${await reply.text()}`);
    return reply.json();
  }
  await until('the server', () => call('GET', '/readyz').catch(() => false));
  await arrange(notes, call, until);
  await server.stop();
  service.close();
  return notes;
}

async function arrange(notes, call, until) {
  await call('PUT', '/v1/pipelines/states', scene.states);
  await call('PUT', '/v1/pipelines/approval', scene.approval);
  await call('POST', '/v1/services/shelf/pause', { reason: 'being moved' });
  await call('POST', '/v1/webhooks', { url: 'http://hooks.invalid/', events: ['job.*'], pipelines: ['none'] });
  const file = await call('POST', '/v1/blobs?name=rain.csv', scene.fileText, { 'content-type': 'text/csv' });
  const extras = {
    file: `,"file":${JSON.stringify(file)}`,
    completed: `,"exact":${scene.exactValues},"text":"${scene.longText}"`,
    signal: `,"text":"${scene.longText}"`,
  };
  notes.ids = {};
  const view = (state) => call('GET', `/v1/jobs/${notes.ids[state]}`);
  for (const state of ['completed', ...scene.states.steps.filter(({ when }) => when).map(({ id }) => id)]) {
    const path = `/v1/pipelines/states/jobs?externalId=${state}&label=state:${state}`;
    const document = `{"state":"${state}"${extras[state] ?? ''}}`;
    notes.ids[state] = (await call('POST', path, document, { 'idempotency-key': state })).id;
    const ends = ['completed', 'dropped', 'failed', 'file'].includes(state);
    const isThere = ({ endedAt, tasks }) => (ends ? endedAt : tasks.some(({ step }) => step === state));
    await until(state, () => view(state).then(isThere));
  }
  await call('POST', `/v1/jobs/${notes.ids.paused}/pause`, {});
  await call('POST', `/v1/jobs/${notes.ids.cancelled}/cancel`, { reason: 'not wanted' });
  await call('POST', `/v1/jobs/${notes.ids.far}/notes`, { seen: true });
  notes.claimedTask = (await call('POST', '/v1/queues/claimed/claim', { wait: '30s', worker: 'old' })).tasks[0].id;
  const lines = '{"wait":false}\nno document\n{"wait":true}\n';
  notes.batch = (await call('POST', '/v1/pipelines/approval/batches', lines)).id;
  await until('the calls in flight', () => ['running', 'item 1', 'item 2'].every((what) => what in notes.heldKeys));
  await until('the dead letter', async () => (await call('GET', '/v1/webhooks/brief')).dead === 1);
  await until('the callback', () => notes.callbackPath);
  // Long enough for jobs that only wait to leave memory, as most in a real store have.
  await sleep(7000);

  const { deliveries } = await call('GET', '/v1/webhooks/audit/deliveries?status=pending&limit=100');
  notes.undelivered = deliveries.reverse().map(({ id, job, type }) => ({ id, job, type }));
  const moving = ['running', 'timer', 'fan'];
  const still = Object.keys(notes.ids).filter((state) => !moving.includes(state));
  const paths = [
    ...still.map((state) => `/v1/jobs/${notes.ids[state]}`),
    '/v1/catalog?q=rainfall',
    `/v1/batches/${notes.batch}`,
  ];
  notes.replies = {};
  for (const path of [...paths, '/v1/queues', '/v1/pipelines/states']) notes.replies[path] = await call('GET', path);
}
