import { expect, test } from 'vitest';
import { judge } from '../scripts/soak/level.js';

const judged = (name, valueAt) =>
  judge(Array.from({ length: 75 }, (_, n) => ({ minute: n / 3, measures: { [name]: valueAt(n / 3) } })))[0];

test.each([
  ['heap, MB', 30, 0.2],
  ['database, MB', 10, 0.5],
  ['timers, handles', 20, 1],
  ['outbox, rows', 1000, 30],
])('the soak tells a leak in "%s" from the backlog of a fault', (name, start, perMinute) => {
  expect(judged(name, (minute) => start + perMinute * minute)).toMatchObject({
    level: false,
    perHour: expect.closeTo(60 * perMinute),
  });
  const backlog = (minute) => (minute > 22 ? 5 * start : start);
  expect(judged(name, backlog)).toMatchObject({ level: true, start, end: start, peak: 5 * start });
});
