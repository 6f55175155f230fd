import { createServer } from 'node:http';
import { onTestFinished } from 'vitest';

class Reply {
  constructor(status, body, headers) {
    Object.assign(this, { status, body, headers });
  }
}

/** For a handler that needs a status or headers. Text and bytes are sent as they are, anything else as JSON. */
export const reply = (status, body = {}, headers = {}) => new Reply(status, body, headers);

/**
 * A real HTTP service on loopback that lasts for one test. The handler gets each call, and what it returns is the
 * reply; one that returns nothing answers through `call.response` itself, or never.
 */
export async function startStub(handle, { port = 0, create = createServer, scheme = 'http' } = {}) {
  const stub = { calls: [], inFlight: 0, peak: 0, url: '', port, stop, start };
  const server = create(async (request, response) => {
    const bytes = await request.toArray().then(Buffer.concat, () => undefined);
    if (!bytes) return;
    const url = new URL(request.url, 'http://stub');
    const text = bytes.toString();
    const call = {
      ...{ method: request.method, url: request.url, path: url.pathname, query: Object.fromEntries(url.searchParams) },
      ...{ headers: request.headers, bytes, text, response, at: performance.now() },
      body: /[/+]json$/.test(request.headers['content-type'] ?? '') && text ? JSON.parse(text) : undefined,
    };
    stub.calls.push(call);
    stub.peak = Math.max(stub.peak, ++stub.inFlight);
    const answer = await handle(call, stub);
    stub.inFlight--;
    if (answer === undefined) return;
    const { status, body, headers } = answer instanceof Reply ? answer : reply(200, answer);
    const raw = typeof body === 'string' || Buffer.isBuffer(body);
    response.writeHead(status, { 'content-type': raw ? 'text/plain' : 'application/json', ...headers });
    response.end(raw ? body : JSON.stringify(body));
  });

  async function start() {
    await new Promise((resolve) => server.listen({ host: '127.0.0.1', port: stub.port, backlog: 4096 }, resolve));
    stub.port = server.address().port;
    stub.url = `${scheme}://127.0.0.1:${stub.port}`;
  }

  /** As a crash would: calls in flight are cut. */
  async function stop() {
    const closed = new Promise((resolve) => server.close(resolve));
    server.closeAllConnections();
    await closed;
  }

  await start();
  onTestFinished(stop);
  return stub;
}
