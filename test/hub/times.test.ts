import { expect, test } from 'vitest';
import { timeOf } from '../../src/hub/views.js';

test('a time is printed as a Date prints it, whatever was printed before', () => {
  const now = Date.UTC(2027, 0, 1, 23, 59, 59, 990);
  for (const ms of [0, 7, -1, now, now + 9, now + 10, now + 10.5, now - 60_000, now + 1010, 8.64e15])
    expect(timeOf(ms)).toBe(new Date(ms).toISOString());
});
