import { expect, test } from 'vitest';
import { Health } from '../../src/outbox/health.js';

const hour = 3_600_000;

/** Its last delivery was sent at 1000. */
function proven() {
  const health = new Health(0);
  health.pardoned(health.pardon(0, false), []);
  health.delivered(1000, 1001);
  return health;
}

test('after a start, whatever was waiting is tried at once, a part at a time', () => {
  const health = new Health(hour);
  const first = health.pardon(hour, false);
  expect(first).toMatchObject({ from: 0, to: hour });
  expect(health.pardoned(first, Array(first.count).fill(500))).toBe(true);
  const second = health.pardon(hour, false);
  expect(second).toMatchObject({ from: 0, to: 500, triedBy: hour });
  expect(health.pardoned(second, [400])).toBe(false);
  expect(health.pardon(hour, false)).toBeUndefined();
});

test('an unreachable receiver gets one probe every few seconds, however long it has been down', () => {
  const health = proven();
  health.failed({ kind: 'unreachable', message: '' }, 2000, 2000);
  health.probed(hour);
  expect([health.admits(hour + 3000), health.admits(hour + 4000)]).toEqual([false, true]);
  health.delivered(hour + 4000, hour + 4001);
  expect(health.down).toBe(false);
  expect(health.pardon(hour + 4002, true)).toMatchObject({ from: 0 });
});

test('a receiver that rejects everything is probed with different events, and its return ends their waits', () => {
  const health = proven();
  health.failed({ kind: 'rejected', message: '' }, 2000, 2000);
  const probe = health.pardon(hour, false);
  expect(probe).toMatchObject({ from: 1000, to: hour, count: 1 });
  health.pardoned(probe, [5000]);
  expect(health.pardon(hour + 1000, false)).toBeUndefined();
  expect(health.pardon(hour + 4000, false)).toMatchObject({ to: 4999, count: 1 });
  health.delivered(hour + 4000, hour + 4001);
  expect(health.pardon(hour + 4002, true)).toMatchObject({ from: 1000, to: hour + 4001 });
});

test('events that fail while others arrive are only backed off', () => {
  const health = proven();
  for (let count = 0; count < 100; count++) health.failed({ kind: 'busy', message: '' }, 500, 2000);
  expect(health.admits(2000)).toBe(true);
  expect(health.pardon(hour, false)).toBeUndefined();
});

test('Retry-After rests the whole subscription', () => {
  const health = proven();
  health.failed({ kind: 'busy', message: '', afterMs: 30_000 }, 2000, 2000);
  expect([health.admits(31_999), health.admits(32_000)]).toEqual([false, true]);
});
