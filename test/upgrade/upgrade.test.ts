import { cpSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import pg from 'pg';
import { describe, expect, test, vi } from 'vitest';
import { migrations } from '../../src/store/migrations.js';
import { createProject } from '../support/project.js';
import { startServer } from '../support/serve.js';
import { describeWith } from '../support/servers.js';
import { freshDatabase } from '../support/servers-database.js';
import { onPostgres } from '../support/store.js';
import { startStub } from '../support/stub.js';
import * as scene from './scene.js';

const patience = { timeout: 120_000, interval: 100 };

const unpack = (...path) => gunzipSync(readFileSync(join(...path)));

const fixtures = readdirSync(scene.fixturesFolder).map((name) => {
  const folder = join(scene.fixturesFolder, name);
  return { name, folder, ...JSON.parse(`${unpack(folder, 'notes.json.gz')}`) };
});

test('each version of the schema has fixtures, and no migration has changed since they were made', () => {
  const made = Object.fromEntries(fixtures.map(({ version, digest }) => [version, digest]));
  const present = Object.fromEntries(migrations.map((_, at) => [at + 1, scene.digestOf(migrations.slice(0, at + 1))]));
  expect(made, 'a released migration is never edited; for one that is not, run "npm run fixtures"').toEqual(present);
});

/** The services and the receiver, which now answer everything, and a folder from which they are reached. */
async function createToday() {
  const stub = await startStub(({ path, body }) => (path === '/work' ? `${body.what} now` : {}));
  const project = createProject({ ...scene.runFiles, 'millrace.yaml': scene.configOf(stub.url) });
  Object.assign(project.env, scene.through(stub.url));
  const callsTo = (wanted) => stub.calls.filter(({ path }) => path === wanted);
  return { project, callsTo };
}

/** Each call that was in flight comes again under its old key, and no call that had been answered does. */
function expectCalls(calls, expected, heldKeys) {
  expect(calls.map(({ body }) => body.what).sort()).toEqual(expected.toSorted());
  for (const { body, headers } of calls.filter(({ body }) => body.hold && body.what !== 'item 3'))
    expect(headers['idempotency-key'], body.what).toBe(heldKeys[body.what]);
}

/** @param restore Puts a copy of the fixture where the project's commands find it, and gives their flags. */
function upgradeTests(notes, restore) {
  const { ids } = notes;
  async function serveCopy() {
    const { project, callsTo } = await createToday();
    return { server: await startServer({}, { project, flags: await restore(project) }), callsTo };
  }

  test('all that it holds reads as it did', { timeout: 240_000 }, async () => {
    const { server } = await serveCopy();
    expect(Object.keys(notes.replies).length).toBeGreaterThan(12);
    for (const [path, reply] of Object.entries(notes.replies))
      expect(await server.ok('GET', path), path).toMatchObject(reply as object);
    const { text } = await server.call('GET', `/v1/jobs/${ids.completed}/document?input=true`);
    for (const piece of [scene.longText, '"long":9007199254740993,"nul":"a\\u0000b","lone":"\\ud800","__proto__":1.5'])
      expect(text).toContain(piece);
    const { document } = await server.job(ids.file);
    for (const path of ['/v1/catalog/rain/content', `/v1/blobs/${document.file.$blob}`])
      expect((await server.call('GET', path)).text).toBe(scene.fileText);
    for (const [state, id] of Object.entries(ids)) {
      const { jobs } = await server.ok('GET', `/v1/jobs?label=state:${state}`);
      expect(jobs.map((job) => job.id)).toEqual([id]);
      for (const task of (await server.job(id)).tasks) await server.ok('GET', `/v1/jobs/${id}/tasks/${task.id}`);
    }
    expect((await server.ok('GET', '/v1/jobs?pipeline=half')).jobs).toHaveLength(4);
    const { webhooks } = await server.ok('GET', '/v1/webhooks');
    expect(webhooks.map(({ url }) => url)).toContain('http://hooks.invalid/');
    const submit = (key) =>
      server.call('POST', '/v1/pipelines/states/jobs?externalId=far', { state: 'far' }, { 'idempotency-key': key });
    expect([(await submit('far')).body.id, (await submit('another')).status]).toEqual([ids.far, 409]);
  });

  test('each open job goes on to its right end, and each event arrives', { timeout: 240_000 }, async () => {
    const { server, callsTo } = await serveCopy();
    const order = (state, what, body = {}) => server.ok('POST', `/v1/jobs/${ids[state]}/${what}`, body);
    const ended = (id) => vi.waitUntil(() => server.job(id).then((job) => job.endedAt && job), patience);
    for (const state of ['running', 'timer', 'fan']) await ended(ids[state]);
    for (const state of ['queued', 'far']) expect((await server.job(ids[state])).endedAt).toBeUndefined();

    await server.ok('POST', '/v1/services/shelf/resume', {});
    await server.ok('POST', `/v1/tasks/${notes.claimedTask}/complete`, { output: 'by the old worker' });
    const { tasks } = await server.ok('POST', '/v1/queues/worker/claim', { wait: '60s' });
    await server.ok('POST', `/v1/tasks/${tasks[0].id}/complete`, { output: `given ${tasks[0].input}` });
    await server.ok('POST', notes.callbackPath, { called: 'back' });
    await order('paused', 'resume');
    for (const state of ['failed', 'cancelled']) await order(state, 'retry');
    for (const state of ['signal', 'paused', 'cancelled']) await order(state, 'signals/go', { for: state });
    await order('far', 'cancel');
    const got = {
      ...{ queued: 'queued now', running: 'running now', failed: 'failed now', timer: undefined },
      ...{ signal: { for: 'signal' }, paused: { for: 'paused' }, cancelled: { for: 'cancelled' } },
      ...{ worker: 'given worker first then', claimed: 'by the old worker', callback: { called: 'back' } },
      fan: ['item 0 then', 'item 1 now', 'item 2 now', 'item 3 now'],
    };
    for (const [state, value] of Object.entries(got)) {
      const { status, document } = await ended(ids[state]);
      const text = state === 'signal' ? scene.longText : undefined;
      // The last step's result is the one that was cached.
      const expected = { state, text, first: `${state} first then`, got: value, last: 'last then' };
      expect([status, document]).toEqual(['completed', expected]);
    }
    expect((await ended(ids.far)).status).toBe('cancelled');
    expectCalls(callsTo('/work'), ['queued', 'running', 'failed', 'item 1', 'item 2', 'item 3'], notes.heldKeys);

    const [waiting] = (await server.ok('GET', `/v1/jobs?batch=${notes.batch}&status=running`)).jobs;
    await server.ok('POST', `/v1/jobs/${waiting.id}/signals/go`, { late: true });
    const output = (await server.call('GET', `/v1/batches/${notes.batch}/output?bare=true`)).text;
    expect(output).toBe('{"wait":false}\n{"wait":true,"got":{"late":true}}\n');

    await server.ok('POST', '/v1/webhooks/brief/replay', {});
    await vi.waitUntil(
      async () => (await server.ok('GET', '/v1/webhooks')).webhooks.every(({ pending }) => !pending),
      patience,
    );
    expect(callsTo('/brief').map(({ body }) => body.data.id)).toContain(ids.dropped);
    for (const job of Object.values(ids)) {
      const old = notes.undelivered.filter((event) => event.job === job).map(({ id }) => id);
      const told = callsTo('/audit').filter(({ body }) => body.data.id === job);
      expect(old.length).toBeGreaterThan(0);
      expect([...new Set(told.map(({ headers }) => headers['webhook-id']))].slice(0, old.length)).toEqual(old);
      expect(told.at(-1).body.type).toBe(`job.${(await server.job(job)).status}`);
    }

    const fresh = await server.submit('states', { state: 'new' });
    expect((await ended(fresh.id)).document).toEqual({ state: 'new', first: 'new first now', last: 'last then' });
  });

  test('its half-done run resumes', { timeout: 240_000 }, async () => {
    const { project, callsTo } = await createToday();
    const flags = await restore(project);
    const { code, stdout, stderr } = await project.millrace([...scene.runArguments, ...flags], {
      stdin: scene.runInput,
    });
    expect([code, stderr]).toEqual([0, expect.stringContaining('Resuming the batch')]);
    const lines = [1, 2, 3, 4].map(
      (n) => `{"n":${n},"one":"one ${n} then","two":"two ${n} ${n > 2 ? 'now' : 'then'}"}\n`,
    );
    expect(stdout).toBe(lines.join(''));
    expectCalls(callsTo('/work'), ['two 3', 'two 4'], notes.heldKeys);
  });
}

for (const { name, folder, sqlite, postgres } of fixtures) {
  describe.skipIf(onPostgres())(`a data folder of ${name}`, () => {
    upgradeTests(sqlite, (project) => {
      project.write('.millrace/millrace.db', unpack(folder, 'sqlite', 'millrace.db.gz'));
      cpSync(join(folder, 'sqlite', 'blobs'), project.path('.millrace/blobs'), { recursive: true });
      return [];
    });
  });

  describeWith('postgres', `a PostgreSQL dump of ${name}`, (server) => {
    upgradeTests(postgres, async () => {
      const url = await freshDatabase(server);
      const client = new pg.Client(url);
      await client.connect();
      await client.query(`${unpack(folder, 'postgres.sql.gz')}`).finally(() => client.end());
      return ['--db', url];
    });
  });
}
