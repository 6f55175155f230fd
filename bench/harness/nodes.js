import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { freePorts } from '../peers/ports.js';
import { startChild } from './children.js';
import { main } from './millrace.js';
import { waitUntil } from './wait.js';

/** Starts servers on one PostgreSQL database. Each can be started again, on the same port, after it was stopped. */
export async function startNodes(count, { folder, db, config = {} }) {
  writeFileSync(join(folder, 'millrace.yaml'), JSON.stringify(config));
  const nodes = (await freePorts(count)).map((port) => {
    const url = `http://127.0.0.1:${port}`;
    const node = {
      url,
      child: undefined,

      async start() {
        const child = startChild(process.execPath, [main, 'serve', '--port', `${port}`, '--db', db], { cwd: folder });
        node.child = child;
        const isReady = () => node.call('GET', '/readyz').then(Boolean, () => false);
        await waitUntil(isReady, { name: 'millrace serve', child });
      },

      /** Gives the reply's body. An error has the `status`, if there was a reply. */
      async call(method, path, body = undefined, { headers = {}, timeoutMs = 60_000 } = {}) {
        const signal = AbortSignal.timeout(timeoutMs);
        const reply = await fetch(url + path, { method, headers, signal, body: body && JSON.stringify(body) });
        const text = await reply.text();
        if (reply.ok) return JSON.parse(text);
        throw Object.assign(new Error(`${method} ${path}: ${reply.status} ${text}`), { status: reply.status });
      },
    };
    return node;
  });
  await Promise.all(nodes.map((node) => node.start()));
  return nodes;
}
