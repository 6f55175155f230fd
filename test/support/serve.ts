import { resolve } from 'node:path';
import { vi } from 'vitest';
import { createProject } from './project.js';
import { databaseFor } from './store.js';

/**
 * The built `millrace serve` in a folder of its own, for one test. `files` may hold a `millrace.yaml`.
 * Pass another server's `project` to share its folder.
 */
export async function startServer(
  files = {},
  { flags = [], env = {}, token = '', project = createProject(files) } = {},
) {
  const data = resolve(project.folder, flags.includes('--data') ? flags[flags.indexOf('--data') + 1] : '.millrace');
  const db = flags.includes('--db') ? undefined : await databaseFor(data);
  if (db) project.env.MILLRACE_DB = db;
  const server = {
    project,
    url: '',
    running: undefined,

    /** Again on the same port and data, after `kill` or `stop`. */
    async start() {
      const port = server.url ? new URL(server.url).port : '0';
      const running = project.start(['serve', '--port', port, ...flags], { env });
      server.running = running;
      const listening = () => {
        if (running.child.exitCode !== null) throw new Error(`the server ended:\n${running.stderr}`);
        return /"url":"([^"]+)","msg":"listening"/.exec(running.stderr)?.[1];
      };
      server.url = await vi.waitUntil(listening, { timeout: 60_000 });
    },

    kill: () => server.stop('SIGKILL'),
    stop(signal = 'SIGTERM') {
      server.running.child.kill(signal);
      return server.running.ended;
    },

    /** Text and bytes are sent as they are, anything else as JSON. Gives `{status, headers, text, body}`. */
    async call(method, path, body = undefined, headers = {}) {
      const raw = body === undefined || typeof body === 'string' || Buffer.isBuffer(body);
      const response = await fetch(server.url + path, {
        method,
        body: raw ? body : JSON.stringify(body),
        headers: {
          ...(!raw && { 'content-type': 'application/json' }),
          ...(token && { authorization: `Bearer ${token}` }),
          ...headers,
        },
      });
      const text = await response.text();
      const isJson = /[/+]json\b/.test(response.headers.get('content-type') ?? '') && text !== '';
      return { status: response.status, headers: response.headers, text, body: isJson ? JSON.parse(text) : undefined };
    },

    /** As `call`, but gives the body, and throws unless the status is 2xx. */
    async ok(method, path, body = undefined, headers = {}) {
      const answer = await server.call(method, path, body, headers);
      if (answer.status >= 300) throw new Error(`${method} ${path}: ${answer.status} ${answer.text}`);
      return answer.body;
    },

    register: (name, definition) => server.ok('PUT', `/v1/pipelines/${name}`, definition),
    submit: (name, document = {}, query = '') => server.ok('POST', `/v1/pipelines/${name}/jobs${query}`, document),
    job: (id) => server.ok('GET', `/v1/jobs/${id}`),
    ended: (id) =>
      vi.waitUntil(() => server.job(id).then((job) => job.endedAt && job), { timeout: 60_000, interval: 25 }),
  };
  await server.start();
  return server;
}
