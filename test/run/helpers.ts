import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { vi } from 'vitest';
import { definePipeline, run } from '../../src/index.js';

export const until = (holds) => vi.waitUntil(holds, { timeout: 60_000, interval: 5 });

export const echo = ({ body }) => body;

/** A pipeline whose steps each post the document's id to the path of their own name, and keep the reply. */
export const posting = (stub, ids = ['a'], service = {}) => ({
  name: 'test',
  services: { nlp: { url: stub.url, retry: { attempts: 2, delay: '1ms' }, ...service } },
  steps: ids.map((id) => ({ id, http: { service: 'nlp', path: `/${id}`, body: { id: '${doc.id}' } }, into: id })),
});

/** The usual command, through the library. */
export async function runIn(project, definition, { env = {}, ...options } = {}) {
  const notices = [];
  const summary = await run(await definePipeline(definition, { env, folder: project.folder }), {
    input: project.path('docs.jsonl'),
    output: project.path('out.jsonl'),
    data: project.path('.millrace'),
    onNotice: (notice) => notices.push(notice),
    ...options,
  });
  return { ...summary, said: notices.join('\n') };
}

/** The calls since this was last asked, counted by path. */
export function takeCalls(stub) {
  const counts = {};
  for (const { path } of stub.calls.splice(0)) counts[path] = (counts[path] ?? 0) + 1;
  return counts;
}

export function query(project, sql) {
  const database = new Database(project.path('.millrace/millrace.db'));
  try {
    const statement = database.prepare(sql);
    return statement.reader ? statement.pluck().all() : statement.run();
  } finally {
    database.close();
  }
}

/** The bytes of every file under a folder. */
export function everythingIn(folder) {
  const paths = readdirSync(folder, { recursive: true }).map((name) => join(folder, name));
  return Buffer.concat(paths.filter((path) => statSync(path).isFile()).map((path) => readFileSync(path)));
}
