import { expect, test } from 'vitest';
import { Room } from '../../src/engine/room.js';

test('a deadline slows admission only where jobs stay to make calls', () => {
  const places = (timeoutMs, step) =>
    new Room({ timeoutMs, steps: [{ kind: 'action', id: 'a', work: {}, ...step }] }).vacancy.jobs;
  expect(places(1000, { awaits: {} })).toBe(places(undefined, {}));
  expect(places(1000, {})).toBe(1);
});
