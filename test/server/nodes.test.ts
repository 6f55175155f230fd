import { expect, test, vi } from 'vitest';
import { jsonLines, numbered } from '../support/project.js';
import { describeWith } from '../support/servers.js';
import { freshDatabase } from '../support/servers-database.js';
import { follow } from './follow.js';
import { startGuarded } from './tenants.js';

describeWith('postgres', 'two nodes', (postgres) => {
  test("one node honours another's tokens, pipelines, keys and blobs, and tells of its jobs", async () => {
    const flags = ['--db', await freshDatabase(postgres)];
    const { server: one, as } = await startGuarded({}, { flags });
    const { server: other } = await startGuarded({}, { flags });
    const { headers } = await as('admin', 'a');
    const ask = (server, method, path, body = undefined, more = {}) =>
      server.call(method, path, body, { ...headers, ...more });
    await ask(one, 'PUT', '/v1/pipelines/p', { steps: [{ id: 'a', set: 1 }] });
    const ends = await follow(other, '?type=job.completed', headers);
    await vi.waitUntil(
      () => ask(one, 'POST', '/v1/pipelines/p/jobs?wait=30s', {}).then(() => ends.events().length > 0),
      {
        timeout: 30_000,
      },
    );

    const lines = jsonLines(numbered(100));
    const send = (server) => ask(server, 'POST', '/v1/pipelines/p/batches', `${lines}bad`, { 'idempotency-key': 'k' });
    const [{ body: batch }, { body: again }] = await Promise.all([send(one), send(other)]);
    expect(again).toMatchObject({ id: batch.id, size: 101, rejected: 1 });
    expect((await ask(other, 'GET', `/v1/batches/${batch.id}/output?bare=true`)).text).toBe(lines);
    expect((await ask(one, 'GET', '/v1/batches?pipeline=p')).body.batches).toMatchObject([
      { status: 'ended', jobs: { completed: 100 } },
    ]);
    await vi.waitFor(() => expect(ends.events().filter((event) => event.batch === batch.id)).toHaveLength(100), {
      timeout: 30_000,
    });

    const { $blob } = (await ask(one, 'POST', '/v1/blobs', 'bytes')).body;
    expect((await ask(other, 'GET', `/v1/blobs/${$blob}`, undefined, { range: 'bytes=1-' })).text).toBe('ytes');
    expect((await other.call('GET', `/v1/blobs/${$blob}`)).status).toBe(404);
  });
});
