// The service that every runner calls, in a process of its own.
import { createServer } from 'node:http';
import { jsonClient } from '../peers/programs/client.js';
import { fileOf, replyTo } from '../workload/replies.js';
import { behaviours } from './behaviours.js';

const { kind = 'instant', ...settings } = JSON.parse(process.argv[2]);
const behaviour = behaviours[kind](settings);
const arrivalsMs = [];

const callers = new Map();

function callBack(address, result) {
  const { origin, pathname } = new URL(address);
  if (!callers.has(origin)) callers.set(origin, jsonClient(origin, 64));
  // A server may be stopped before it has answered its last callback. One that is lost shows as a row that times out.
  callers
    .get(origin)(pathname, result)
    .catch(() => {});
}

function send(response, status, reply, headers) {
  const body = JSON.stringify(reply);
  response.writeHead(status, {
    'content-type': 'application/json',
    'content-length': Buffer.byteLength(body),
    ...headers,
  });
  response.end(body);
}

function receive(path, body, response) {
  let reply;
  try {
    const request = JSON.parse(body);
    reply = replyTo(path, request);
    if (request.notify) callBack(request.notify, reply);
  } catch (error) {
    return send(response, 400, { error: error.message });
  }
  const arrivalMs = performance.now();
  behaviour.accept({
    number: arrivalsMs.push(arrivalMs),
    arrivalMs,
    answer: () => send(response, 200, reply),
    refuse: (headers) => send(response, 429, { error: 'Too many requests' }, headers),
  });
}

const server = createServer({ keepAliveTimeout: 60_000 }, (request, response) => {
  if (request.method === 'GET') return response.setHeader('content-type', 'text/csv').end(fileOf(request.url));
  const chunks = [];
  request.on('data', (chunk) => chunks.push(chunk));
  request.on('end', () => receive(request.url, Buffer.concat(chunks).toString(), response));
});
server.listen({ host: '127.0.0.1', port: 0, backlog: 4096 }, () => process.send(server.address().port));

const questions = {
  calls: () => arrivalsMs.length,
  report: () => ({ arrivalsMs: Float64Array.from(arrivalsMs), ...behaviour.report() }),
};
process.on('message', (question) => process.send(questions[question]()));
process.on('disconnect', () => process.exit());
