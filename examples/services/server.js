import { once } from 'node:events';
import { createServer } from 'node:http';
import { createChat } from './chat.js';
import { createConverter } from './converter.js';
import { embed } from './embeddings.js';
import { detectLanguage, judgeSentiment } from './language.js';

/** Starts every example service on one loopback port, by default a free one. */
export async function startServices(port = 0) {
  const converter = createConverter();
  const routes = [
    [/^POST \/language$/, async (request) => detectLanguage((await request.json()).text)],
    [/^POST \/sentiment$/, async (request) => judgeSentiment(await request.json())],
    [/^POST \/v1\/embeddings$/, async (request) => embed(await request.json())],
    [/^POST \/v1\/chat\/completions$/, createChat()],
    [/^POST \/v1\/convert\/file\/async$/, converter.submit],
    [/^GET \/v1\/status\/poll\/(.+)$/, converter.poll],
    [/^GET \/v1\/result\/(.+)$/, converter.result],
  ];

  async function answer(incoming) {
    const body = Buffer.concat(await incoming.toArray());
    const content = new Response(body, { headers: { 'content-type': incoming.headers['content-type'] ?? '' } });
    for (const [pattern, handle] of routes) {
      const match = pattern.exec(`${incoming.method} ${incoming.url}`);
      if (!match) continue;
      const reply = await handle(content, match[1]);
      return reply instanceof Response ? reply : Response.json(reply);
    }
    return Response.json({ detail: 'Not Found' }, { status: 404 });
  }

  const server = createServer(async (incoming, outgoing) => {
    const reply = await answer(incoming).catch((error) => Response.json({ detail: error.message }, { status: 422 }));
    outgoing.writeHead(reply.status, Object.fromEntries(reply.headers)).end(await reply.text());
  });
  await once(server.listen(port, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    stop() {
      server.close();
      server.closeAllConnections();
    },
  };
}
