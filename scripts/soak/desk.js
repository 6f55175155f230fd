// The service behind the errands' pipelines, and the receiver of their events.
import { setTimeout as sleep } from 'node:timers/promises';
import { sendJson, startListener } from '../chaos/listener.js';

const call = (path, body, more = {}) => ({ http: { service: 'desk', path, body, ...more } });

export const pipelines = {
  approval: [
    { id: 'approval', wait: { signal: 'approved' }, into: 'approval' },
    { id: 'double', script: 'return doc.approval * 2', into: 'double' },
  ],
  file: [
    { id: 'mirror', ...call('/mirror', '${doc.file}'), into: 'mirrored' },
    { id: 'passages', chunk: { text: '${doc.text}' }, pick: '${result.length}', into: 'passages' },
  ],
  lookup: [
    { id: 'lasting', ...call('/square', ['${doc.key}']), cache: true, pick: '${result[0]}', into: 'lasting' },
    { id: 'brief', ...call('/square', '${batch}'), batch: { item: '${doc.key + 1}' }, cache: '5s', into: 'brief' },
  ],
  endless: [
    {
      id: 'all',
      parallel: {
        timer: [{ id: 'timer', wait: { for: '1h' } }],
        queue: [{ id: 'items', forEach: { in: [1, 2], steps: [{ id: 'queue', worker: { queue: 'nobody' } }] } }],
        poll: [
          { id: 'poll', ...call('/square', [0], { poll: { path: '/never', every: '300ms', until: '${result}' } }) },
        ],
      },
    },
  ],
  refused: [{ id: 'refused', ...call('/refuse', { n: '${doc.n}' }) }],
  later: [{ id: 'later', ...call('/later', { n: '${doc.n}', to: '${callback}' }, { callback: true }), into: 'later' }],
};

export function startDesk(world) {
  async function callBack({ n, to }) {
    await sleep(world.random() * 4000);
    // With its job cancelled or gone, it is refused and kept as a stray.
    await world.call('POST', new URL(to).pathname, { n }, { 'content-type': 'application/json' }).catch((error) => {
      if (error.status !== 409 && error.status !== 404) world.wrongs.push(error.message);
    });
  }
  const answers = {
    '/mirror': (body, response) => response.writeHead(200, { 'content-type': 'image/png' }).end(body.reverse()),
    '/square': (body, response) =>
      sendJson(
        response,
        JSON.parse(body).map((key) => key * key),
      ),
    '/never': (_body, response) => sendJson(response, false),
    '/refuse': (body, response) => sendJson(response, { refused: JSON.parse(body).n }, 422),
    '/later'(body, response) {
      sendJson(response, {}, 202);
      return callBack(JSON.parse(body));
    },
  };
  return startListener((request, body, response) => answers[request.url](body, response));
}

/** Notes in `told` how each job ended. */
export function startReceiver(told) {
  return startListener((_request, body, response) => {
    const { type, data } = JSON.parse(body);
    if (data.endedAt && type.startsWith('job.')) told.set(data.id, data.status);
    response.end();
  });
}
