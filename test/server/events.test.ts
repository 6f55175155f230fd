import { expect, test, vi } from 'vitest';
import { startServer } from '../support/serve.js';
import { follow } from './follow.js';
import { startGuarded } from './tenants.js';

const definition = { steps: [{ id: 'each', forEach: { in: [1], steps: [{ id: 'a', set: 1 }] } }] };
const patience = { timeout: 30_000 };

test("events are filtered, and a tenant gets none of another's", async () => {
  const { server, as } = await startGuarded();
  const [a, b] = [await as('admin', 'a'), await as('admin', 'b')];
  const [all, ends] = [
    await follow(server, '', a.headers),
    await follow(server, '?type=job.completed&children=true', a.headers),
  ];
  for (const holder of [b, a]) {
    await holder.ok('PUT', '/v1/pipelines/p', definition);
    await holder.ok('POST', '/v1/pipelines/p/jobs?wait=30s', {});
  }
  await vi.waitFor(
    () => expect(all.types()).toEqual(['job.running', 'task.running', 'task.completed', 'job.completed']),
    patience,
  );
  await vi.waitFor(() => expect(ends.types()).toEqual(['job.completed', 'job.completed']), patience);
  expect(new Set([...all.events(), ...ends.events()].map(({ tenant }) => tenant))).toEqual(new Set(['a']));
  expect((await server.stop()).code).toBe(0);
});

test('a reader that does not read is cut off, and holds up nothing', async () => {
  const server = await startServer();
  const name = 'p'.repeat(200);
  await server.register(name, {
    steps: [{ id: 'turns', loop: { max: 2000, steps: [{ id: 's'.repeat(200), set: 1 }] } }],
  });
  const slow = await follow(server);
  slow.response.pause();
  for (let count = 0; count < 22; count++)
    expect((await server.submit(name, {}, '?wait=30s&tasks=0')).status).toBe('completed');
  slow.response.resume();
  await vi.waitUntil(() => slow.response.closed, patience);
  expect(slow.response.complete).toBe(false);
});
