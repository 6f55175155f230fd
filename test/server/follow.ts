import { once } from 'node:events';
import { get } from 'node:http';
import * as replies from '../../src/server/replies.js';

/** Listens to a server's events. */
export async function follow(server, query = '', headers = {}) {
  const [response] = await once(get(`${server.url}/v1/events${query}`, { headers }), 'response');
  let text = '';
  response
    .on('error', () => {})
    .on('data', (chunk) => {
      text += chunk;
    });
  const events = () =>
    Array.from(text.matchAll(/^data: (.*)\n\n/gm), ([, data]) => replies.liveEvent.strict().parse(JSON.parse(data)));
  return { response, events, types: () => events().map(({ type }) => type) };
}
