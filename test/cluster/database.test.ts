import { expect, onTestFinished, test, vi } from 'vitest';
import { migrations } from '../../src/store/migrations.js';
import { openPostgres } from '../../src/store/postgres/database.js';
import { Roster } from '../../src/store/roster.js';
import { eitherSchema } from '../../src/store/schema/dialects.js';
import { lock, sql } from '../../src/store/sql.js';
import { SqlJournal } from '../../src/store/sql-journal.js';
import { parse } from '../../src/value/parse.js';
import { stringify } from '../../src/value/stringify.js';
import { commitOf, resultsOf, scratchFolder, writeOf } from '../store/support.js';
import { createProject, numbered } from '../support/project.js';
import { describeWith } from '../support/servers.js';
import { freshDatabase } from '../support/servers-database.js';
import { startStub } from '../support/stub.js';
import { startRelay } from './relay.js';

const patiently = { timeout: 60_000, interval: 25 };

async function open(url, { leaseMs = 30_000, steps = migrations } = {}) {
  const settings = { url, leaseMs, data: scratchFolder(), described: 'the database' };
  const database = await openPostgres(settings, undefined, steps);
  onTestFinished(() => database.close());
  return database;
}

async function joined(url, options = {}, answer = async (question) => question) {
  const database = await open(url, options);
  const node = { database, journal: new SqlJournal(database), bells: [], expulsions: [] };
  await database.join({
    answer,
    heard: (bell) => node.bells.push(bell),
    expelled: (error) => node.expulsions.push(error),
  });
  return node;
}

const put = ({ journal }, id, version = 1) => journal.commit(commitOf({ jobs: [writeOf(id, version, version)] }));
const placeOf = async ({ database }, id) =>
  (await database.all(sql`SELECT owner, wake_at FROM jobs WHERE id = ${id}`))[0];

describeWith('postgres', 'PostgreSQL', (server) => {
  test('nodes that start together migrate once, and an older one is then refused', async () => {
    const url = await freshDatabase(server);
    const steps = [...migrations, eitherSchema('NOT FOR POSTGRES', 'CREATE TABLE notes (words tsvector)')];
    const all = await Promise.all(numbered(4).map(() => open(url, { steps })));
    expect(new Set(all.map(({ secret }) => secret)).size).toBe(1);
    await expect(open(url, { steps: [...steps, 'DROP TABLE notes', 'NOT SQL'] })).rejects.toThrow('syntax error');
    expect(await all[0].all(sql`SELECT * FROM notes`)).toEqual([]);
    await expect(open(url)).rejects.toThrow('written by a newer Millrace');
  });

  test.each(['lose', 'unanswered'])('a commit is applied once where the network says "%s"', async (verdict) => {
    const relay = await startRelay(await freshDatabase(server));
    const node = await joined(relay.url);
    const id = node.database.firstJobId;
    await put(node, id);
    let failures = 0;
    relay.judge = (bytes) => (bytes.includes('"result":2') && failures++ === 0 ? verdict : undefined);
    await put(node, id, 2);
    expect([await resultsOf(node.journal, id), failures]).toEqual([[1, 2], verdict === 'lose' ? 2 : 1]);
  });

  test('a transaction whose COMMIT goes unanswered gives its rows, and is not run again', async () => {
    const relay = await startRelay(await freshDatabase(server));
    const database = await open(relay.url);
    const verdicts = ['unanswered'];
    relay.judge = (bytes) => (bytes.includes('COMMIT') ? verdicts.pop() : undefined);
    const add = sql`INSERT INTO spares (lineage, digest, body) VALUES (1, '', '') RETURNING id`;
    expect([await database.run(add), verdicts]).toEqual([[{ id: 1 }], []]);
    expect(await database.all(sql`SELECT id FROM spares`)).toEqual([{ id: 1 }]);
  });

  test('transactions that deadlock both get through', async () => {
    const database = await open(await freshDatabase(server));
    const locking = (first, second) =>
      database.transaction(function* () {
        yield lock(first);
        yield sql`SELECT pg_sleep(0.5)`;
        yield lock(second);
        yield sql`INSERT INTO meta VALUES (${first}, 'locked')`;
      });
    await Promise.all([locking('a', 'b'), locking('b', 'a')]);
    expect(await database.all(sql`SELECT key FROM meta WHERE value = 'locked'`)).toHaveLength(2);
  });

  test('a commit with names waits only for one that wants the same name', async () => {
    const url = await freshDatabase(server);
    const relay = await startRelay(url);
    const [slow, other, third] = [await joined(relay.url, { leaseMs: 600_000 }), await joined(url), await joined(url)];
    const submit = ({ journal, database }, name) =>
      journal.commit(commitOf({ jobs: [writeOf(database.firstJobId, 1, 1, { names: [name] })] }));
    relay.judge = (bytes) => (bytes.includes('COMMIT') && bytes.includes('"result":1') ? 'hold' : undefined);
    const first = submit(slow, 'same');
    await vi.waitUntil(() => relay.held.length > 0, patiently);
    const second = submit(third, 'same');
    expect(await submit(other, 'another')).toEqual([expect.any(Number)]);
    const blocked = sql`SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'`;
    await expect.poll(() => other.database.all(blocked), patiently).toHaveLength(1);
    relay.held[0]();
    expect([await first, await second]).toEqual([
      [expect.any(Number)],
      [{ namesake: `job-${slow.database.firstJobId}` }],
    ]);
  });

  test('a batch is interrupted when the node that receives it is gone', async () => {
    const url = await freshDatabase(server);
    const [{ database }, other] = [await joined(url), await joined(url, { leaseMs: 5000 })];
    await database.run(
      sql`INSERT INTO batches (receiver, pipeline_id, status, created_at) VALUES (${database.node}, 1, 'receiving', 0)`,
    );
    await database.close();
    await other.database.run(sql`UPDATE nodes SET expires_at = now() WHERE id = ${database.node}`);
    await expect
      .poll(() => other.database.all(sql`SELECT status FROM batches`), patiently)
      .toEqual([{ status: 'interrupted' }]);
  });

  test('a node that is cut off loses its jobs, is told so, and can neither write nor acquire', async () => {
    const url = await freshDatabase(server);
    const relay = await startRelay(url);
    const [silent, other] = [await joined(relay.url, { leaseMs: 3000 }), await joined(url, { leaseMs: 3000 })];
    const id = silent.database.firstJobId;
    await put(silent, id);
    relay.down = true;
    relay.cut();
    const [asked, late] = [other.database.ask(silent.database.node, 1), put(silent, id, 2).catch((error) => error)];
    await expect.poll(() => placeOf(other, id), patiently).toEqual({ owner: null, wake_at: 0 });
    expect([await asked, silent.database.leased]).toEqual([undefined, false]);
    relay.down = false;
    expect((await late).message).toContain('was given up');
    await expect(new Roster(silent.database).acquire(id)).rejects.toThrow('was given up');
    await expect(new Roster(silent.database).takeReady(1, 1, 1)).rejects.toThrow('was given up');
    await vi.waitUntil(() => silent.expulsions.length === 1 && other.bells.includes('ready'), patiently);
    expect(await resultsOf(other.journal, id)).toEqual([1]);
  });

  test('an outage longer than the lease costs no node its lease, and hung connections are replaced', async () => {
    const url = await freshDatabase(server);
    const relay = await startRelay(url);
    const nodes = await Promise.all(numbered(3).map(() => joined(relay.url, { leaseMs: 5000 })));
    const direct = await open(url);
    const count = async (where) => (await direct.all(sql`SELECT FROM nodes WHERE ${where}`)).length;
    await Promise.all(nodes.map((node) => put(node, node.database.firstJobId)));
    relay.down = true;
    relay.hang();
    const commits = nodes.map((node) => put(node, node.database.firstJobId, 2));
    await expect.poll(() => count(sql`expires_at < now()`), patiently).toBe(3);
    relay.down = false;
    await Promise.all(commits);
    await expect.poll(() => count(sql`expires_at > now()`), patiently).toBe(3);
  });

  test('a node that leaves frees its jobs at once, and one that is out of ids commits no new job', async () => {
    const url = await freshDatabase(server);
    const [leaving, other] = [await joined(url), await joined(url)];
    const id = leaving.database.firstJobId;
    await put(leaving, id);
    await expect(put(leaving, other.database.firstJobId)).rejects.toThrow('out of job ids');
    await leaving.database.leave();
    expect(await placeOf(other, id)).toEqual({ owner: null, wake_at: 0 });
    expect(await other.database.all(sql`SELECT node, jobs FROM counts WHERE batch_id = 0`)).toEqual([
      { node: 0, jobs: 1 },
    ]);
  });

  test('questions of any length arrive exactly, and are acted on once though their answers are lost', async () => {
    const url = await freshDatabase(server);
    const relay = await startRelay(url);
    const heard = [];
    const asking = await joined(url, { leaseMs: 8000 });
    const asked = await joined(relay.url, { leaseMs: 8000 }, async (question) => heard.push(question) && question);
    const verdicts = ['lose'];
    relay.judge = (bytes) => (bytes.includes('"answers"') ? verdicts.pop() : undefined);
    for (const padding of ['', 'é'.repeat(5000)]) {
      const text = `{"__proto__":9007199254740993,"t":"\\u0000\\ud800${padding}"}`;
      expect(stringify(await asking.database.ask(asked.database.node, parse(text)))).toBe(text);
    }
    expect([heard.length, verdicts]).toEqual([2, []]);
    asked.database.ring('news');
    await vi.waitUntil(() => asking.bells.includes('news'), patiently);
    expect(asked.bells).not.toContain('news');
  });

  test('runs take turns, one that is killed is resumed at once, and clean removes the batch', async () => {
    const flags = ['--db', await freshDatabase(server)];
    let holding = true;
    const stub = await startStub(({ body }) => (holding && body.id === 4 ? undefined : body.id));
    const services = { s: { url: stub.url, concurrency: 1 } };
    const steps = [{ id: 'a', http: { service: 's', body: '${doc}' }, into: 'a' }];
    const project = createProject({ 'pipeline.yaml': { services, steps }, 'docs.jsonl': numbered(5) });
    const first = project.startRun(flags);
    await vi.waitUntil(() => stub.calls.length === 5, patiently);
    const second = project.startRun(flags);
    await vi.waitUntil(() => second.stderr.includes(`Waiting for process ${first.child.pid}`), patiently);
    holding = false;
    first.child.kill('SIGKILL');
    expect(await second.ended).toMatchObject({ code: 0, stderr: expect.stringContaining('Resuming') });
    expect([project.lines('out.jsonl'), stub.calls.length]).toEqual([numbered(5, (a) => ({ a })), 6]);
    expect(project.exists('.millrace/millrace.db')).toBe(false);
    expect((await project.millrace(['clean', ...flags])).stdout).toContain('Removed 1 batch');
  });

  test('no message shows the password', async () => {
    const project = createProject();
    const { host } = new URL(server);
    const urls = [`postgres://postgres:sesame@${host}/none`, `postgres://${host}/none?user=postgres&password=sesame`];
    for (const url of [...urls, `postgres://postgres:1/sesame@${host}/none`, `mysql://u:sesame@${host}/none`]) {
      const { code, stderr } = await project.millrace(['clean', '--db', url]);
      expect([code, stderr]).toEqual([
        2,
        expect.stringMatching(urls.includes(url) ? /cannot use the database/ : /takes a URL/),
      ]);
      expect(stderr).not.toContain('sesame');
    }
  });
});
