import { expect, test, vi } from 'vitest';
import { Room } from '../../src/engine/room.js';
import { skippableClock } from '../support/clock.js';
import { reply, startStub } from '../support/stub.js';
import { openHub } from './support.js';

/** A pipeline with room for one job. `fill` gives that place to a job whose call hangs until `free`. */
async function crowded(settings = {}) {
  const opened = await openHub();
  opened.hub.engine.options.roomFor = ({ plan }) => new Room(plan, 1);
  const held = [];
  const world = { broken: false };
  const stub = await startStub(({ body }) => {
    if (body.hold) return new Promise((resolve) => held.push(resolve));
    return world.broken ? reply(422) : {};
  });
  const steps = [{ id: 'a', http: { url: stub.url, body: '${doc}' } }];
  const version = await opened.register({ ...settings, steps });
  const fill = async () => {
    await opened.submit(version, { hold: true });
    await vi.waitUntil(() => held.length === 1, 20_000);
  };
  return { ...opened, version, stub, world, fill, free: () => held.pop()({}) };
}

test('a deadline does not count the wait for room, at the start or after a retry', async () => {
  const skip = skippableClock();
  // The steps of `onFailure` keep the place taken past the deadline.
  const stuck = await startStub(({ body }) => (body.hold ? new Promise(() => {}) : {}));
  const onFailure = [{ id: 'b', http: { url: stuck.url, body: '${doc}' } }];
  const { hub, submit, ended, version, world, stub } = await crowded({ timeout: '20s', onFailure });
  world.broken = true;
  const retried = await submit(version);
  expect((await ended(retried)).error.code).toBe('http.422');
  world.broken = false;

  const holder = await submit(version, { hold: true });
  const fresh = await submit(version);
  await hub.tell(retried, { type: 'retry' });
  await hub.tell(fresh, { type: 'label', labels: { seen: 'yes' } });
  await vi.waitUntil(() => stub.calls.some(({ body }) => body.hold), 20_000);
  skip(20_100);
  await vi.waitUntil(() => stuck.calls.some(({ body }) => body.hold), 20_000);
  await hub.tell(holder, { type: 'cancel' });
  expect([(await ended(retried)).error, (await ended(fresh)).error]).toEqual([null, null]);
});

test('a message does not start a job that waits for room', async () => {
  const { hub, submit, tasks, ended, version, stub, fill, free } = await crowded();
  await fill();
  const [labelled, paused, cancelled] = [await submit(version), await submit(version), await submit(version)];
  await hub.tell(labelled, { type: 'label', labels: { seen: 'yes' } });
  await hub.tell(paused, { type: 'pause' });
  await hub.tell(cancelled, { type: 'cancel' });
  expect(await Promise.all([labelled, paused, cancelled].map(tasks))).toEqual([[], [], []]);
  await hub.tell(paused, { type: 'unpause' });
  free();
  for (const key of [labelled, paused]) expect((await ended(key)).status).toBe('completed');
  expect(stub.calls).toHaveLength(3);
});
