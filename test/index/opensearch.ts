import { randomUUID } from 'node:crypto';
import { createProject } from '../support/project.js';
import { reply, startStub } from '../support/stub.js';

/** A new index's name on the real server, and ways to look into it. Only `records` refreshes it. */
export async function createIndex(url, { mappings = undefined, exists = true } = {}) {
  const name = `test-${randomUUID()}`;
  const ask = async (method, path, body = undefined) => {
    const response = await fetch(url + path, {
      method,
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify(body),
    });
    const text = await response.text();
    if (!response.ok) throw new Error(`${method} ${path}: ${text}`);
    return text;
  };
  if (exists) await ask('PUT', `/${name}`, { settings: { refresh_interval: -1, number_of_replicas: 0 }, mappings });
  async function records() {
    await ask('POST', `/${name}/_refresh`);
    const { hits } = JSON.parse(await ask('GET', `/${name}/_search?size=10000`));
    return Object.fromEntries(hits.hits.map((hit) => [hit._id, hit._source]));
  }
  return { name, ask, records, ids: async () => Object.keys(await records()).sort() };
}

export const indexing = (url, index, { step = {}, before = [], service = {} } = {}) => ({
  services: { search: { url, ...service } },
  steps: [...before, { id: 'save', index: { service: 'search', ...index }, into: 'saved', ...step }],
});

export const projectOf = (pipeline, documents) => createProject({ 'pipeline.yaml': pipeline, 'docs.jsonl': documents });

export async function failuresOf(project) {
  const { code, stderr } = await project.run(['--failed', 'failed.jsonl']);
  if (code !== 1) throw new Error(`the run ended with ${code}:\n${stderr}`);
  return { stderr, errors: project.lines('failed.jsonl') };
}

export const busy = { status: 429, error: { type: 'rejected_execution_exception', reason: 'the queue is full' } };

/**
 * Passes requests on to the real server. `refuse` may answer an operation of a bulk in the server's place; `before`
 * and `after` may hold a bulk up, and `before` may answer all of it. `bulks` lists the operations of each.
 */
export async function startProxy(url, hooks = {}) {
  const proxy = { bulks: [], url: '', ...hooks };
  const pass = async (call, body) => {
    const headers = { 'content-type': call.headers['content-type'] ?? 'application/json' };
    const response = await fetch(url + call.url, { method: call.method, headers, body: body || undefined });
    return reply(response.status, await response.json());
  };
  const stub = await startStub(async (call) => {
    if (call.path !== '/_bulk') return pass(call, call.text);
    const operations = operationsOf(call.text);
    proxy.bulks.push(operations);
    const early = await proxy.before?.(operations);
    if (early) return early;
    const refusals = operations.map((operation) => proxy.refuse?.(operation));
    const lines = operations.map(({ text }, position) => (refusals[position] ? '' : text)).join('');
    const answer = lines ? await pass(call, lines) : reply(200, { items: [] });
    if (answer.status !== 200) return answer;
    await proxy.after?.(operations);
    const items = operations.map(({ action }, position) =>
      refusals[position] ? { [action]: refusals[position] } : answer.body.items.shift(),
    );
    return { items };
  });
  proxy.url = stub.url;
  return proxy;
}

function operationsOf(text) {
  const lines = text.split('\n').slice(0, -1);
  const operations = [];
  for (let position = 0; position < lines.length; ) {
    const [[action, { _id: id }]] = Object.entries(JSON.parse(lines[position]));
    const end = position + (action === 'delete' ? 1 : 2);
    operations.push({ action, id, text: `${lines.slice(position, end).join('\n')}\n` });
    position = end;
  }
  return operations;
}

export const timesSent = (proxy, id) => proxy.bulks.flat().filter((operation) => operation.id === id).length;

export const never = () => new Promise(() => {});
