import { expect, test, vi } from 'vitest';
import { createProject } from '../support/project.js';
import { startServer } from '../support/serve.js';
import { describeWith } from '../support/servers.js';
import { freshDatabase } from '../support/servers-database.js';
import { startStub } from '../support/stub.js';
import { startRelay } from './relay.js';

describeWith('postgres', 'a node', (postgres) => {
  test('stops while its database is away, and its job goes on after the next start', async () => {
    const relay = await startRelay(await freshDatabase(postgres));
    const stub = await startStub((_call, { calls }) => (calls.length > 1 ? 'done' : undefined));
    // So that a sweep is waiting for the database when the signal comes.
    const config = { retention: { jobs: '1h', failed: '1s' }, cluster: { lease: '5s' } };
    const server = await startServer({ 'millrace.yaml': config }, { flags: ['--db', relay.url] });
    await server.register('p', { steps: [{ id: 'a', http: { url: stub.url, body: {} } }] });
    const { id } = await server.submit('p');
    await vi.waitUntil(() => stub.calls.length > 0, { timeout: 30_000 });
    relay.judge = (bytes) => {
      relay.down ||= bytes.includes('FROM cache');
      return relay.down ? 'lose' : undefined;
    };
    await vi.waitUntil(() => relay.down, { timeout: 30_000 });
    stub.calls[0].response.end();
    expect(await server.stop()).toMatchObject({ code: 0, stderr: expect.stringContaining('without the database') });
    Object.assign(relay, { down: false, judge: () => undefined });
    await server.start();
    expect((await server.ended(id)).status).toBe('completed');
  }, 180_000);

  test('that runs a batch stops at a second Ctrl-C while it waits for its database', async () => {
    const relay = await startRelay(await freshDatabase(postgres));
    relay.judge = (bytes) => (bytes.includes('INSERT INTO batches') ? 'lose' : undefined);
    const project = createProject({ 'pipeline.yaml': { steps: [{ id: 'a', set: 1 }] }, 'docs.jsonl': [{}] });
    const running = project.startRun(['--db', relay.url]);
    await vi.waitUntil(() => running.stderr.includes('waiting for the database'), { timeout: 60_000 });
    await vi.waitUntil(() => !running.child.kill('SIGINT'), { timeout: 20_000, interval: 500 });
    expect(await running.ended).toMatchObject({ code: 1, stderr: expect.stringMatching(/interrupted/i) });
  });
});
