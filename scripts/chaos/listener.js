import { once } from 'node:events';
import { createServer } from 'node:http';

/**
 * An HTTP server that the nodes call. `answer` is given the request, its body and the response. A fault sets `trouble`,
 * which then meets every request in the place of `answer`.
 */
export async function startListener(answer) {
  const server = createServer(async (request, response) => {
    const chunks = await request.toArray().catch(() => undefined);
    if (chunks) await (listener.trouble ?? answer)(request, Buffer.concat(chunks), response);
  });
  const listen = (port) => once(server.listen(port, '127.0.0.1'), 'listening');
  await listen(0);
  const { port } = server.address();
  const listener = {
    url: `http://127.0.0.1:${port}`,
    trouble: undefined,
    close: () => server.close().closeAllConnections(),
    reopen: () => listen(port),
  };
  return listener;
}

export const sendJson = (response, value, status = 200) =>
  response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(value));
