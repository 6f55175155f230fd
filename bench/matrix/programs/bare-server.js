// As much of the API as the rows call, with its jobs and blobs in memory.
import { hash } from 'node:crypto';
import { createServer } from 'node:http';
import { buffer, json, text } from 'node:stream/consumers';
import { openChannel } from '../amqp.js';
import { realIo } from '../io.js';
import { rows } from '../rows.js';
import { settings } from './timed.js';

const row = rows[settings.row];
const jobs = [];
const blobs = new Map();
const listeners = [];
/** What resolves each awaited answer, by its number. */
const awaited = [];
const offers = [];
let wakeClaim;

const answerTo = (ask) => new Promise((resolve) => ask(`${awaited.push(resolve) - 1}`));
const channel = settings.amqpUrl && (await openChannel(settings.amqpUrl));
await channel?.consume('replies', (reply, { correlationId }) => awaited[correlationId](reply));

const stub = realIo(settings.stubUrl, 64);
const io = {
  ...stub,
  async post(path, body) {
    const reply = await stub.post(path, body);
    for (const listener of listeners) listener.write(`data: ${JSON.stringify({ type: 'task.completed', path })}\n\n`);
    return reply;
  },
  postAndAwait: (path, body) =>
    answerTo((id) => stub.post(path, { ...body, notify: `http://127.0.0.1:${settings.port}/callbacks/${id}` })),
  ask: (value) => answerTo((correlationId) => channel.send('requests', value, { correlationId, replyTo: 'replies' })),
  offer: (input) =>
    answerTo((id) => {
      offers.push({ id, input });
      wakeClaim?.();
    }),
};

function start(input) {
  const job = { view: { id: `${jobs.length}`, status: 'running' } };
  job.ended = new Promise((resolve) => {
    job.end = (outcome) => resolve(Object.assign(job.view, outcome));
  });
  row.work(input, io).then((document) => job.end({ status: 'completed', document }));
  jobs.push(job);
  return job;
}

async function claim(request) {
  const { reports, max = 0, wait } = await json(request);
  for (const { id, output } of reports) awaited[id](output);
  if (wait && offers.length === 0) await new Promise((resolve) => (wakeClaim = resolve));
  return { results: reports.map(({ id }) => ({ id, status: 200 })), tasks: offers.splice(0, max) };
}

function setAll(status) {
  for (const job of jobs) job.view.status = status;
  return {};
}

/** Each gives its reply, or sends it. A `*` is the name. */
const routes = {
  'POST /v1/pipelines/*/jobs': async (request) => start(await json(request)).ended,
  'POST /v1/pipelines/*/batches': async (request) => {
    for (const line of (await text(request)).trimEnd().split('\n')) start(JSON.parse(line));
    return { id: 1 };
  },
  'GET /v1/batches/*/output': async (_request, response) => {
    for (const [position, job] of jobs.entries()) {
      const { id, status, document } = await job.ended;
      response.write(`${JSON.stringify({ position, id, status, outputs: [document] })}\n`);
    }
    response.end();
  },
  'GET /v1/events': (_request, response) => {
    response.flushHeaders();
    listeners.push(response);
  },
  'GET /v1/jobs/*': (_request, _response, id) => jobs[id].view,
  'POST /v1/jobs/pause': () => setAll('paused'),
  'POST /v1/jobs/resume': () => setAll('running'),
  'POST /v1/jobs/cancel': () => jobs.map((job) => job.end({ status: 'cancelled' })).length,
  'POST /v1/blobs': async (request) => {
    const bytes = await buffer(request);
    const key = hash('sha256', bytes);
    blobs.set(key, bytes);
    return { $blob: key };
  },
  'GET /v1/blobs/*': (_request, response, key) => void response.end(blobs.get(key)),
  'POST /v1/queues/*/claim': claim,
  'POST /v1/tasks/reports': claim,
  'POST /callbacks/*': async (request, _response, id) => awaited[id](await json(request)) ?? {},
  'POST /rest/das/requests': async (request) => start(await json(request)).view,
  'GET /rest/das/requests/*': (_request, _response, id) => ({ state: jobs[id].view.document ? 'FINISHED' : 'NEW' }),
  'GET /rest/datasets/*': (_request, _response, id) => ({ _source: jobs[id].view.document }),
};
const patterns = Object.entries(routes).map(([route, handle]) => [
  new RegExp(`^${route.replace('*', '(\\w+)')}(?:\\?|$)`),
  handle,
]);

createServer(async (request, response) => {
  const line = `${request.method} ${request.url}`;
  const [pattern, handle] = patterns.find(([each]) => each.test(line));
  const reply = await handle(request, response, pattern.exec(line)[1]);
  if (reply !== undefined) response.end(JSON.stringify(reply));
}).listen({ host: '127.0.0.1', port: settings.port, backlog: 4096 });
