import { expect, test } from 'vitest';
import { formatDuration, parseDuration } from '../../src/value/duration.js';
import { fc, runs } from '../support/fuzz.js';

test.each([
  ['250ms', 250],
  ['1.5s', 1500],
  ['20 minutes', 1_200_000],
  ['1h30m', 5_400_000],
  ['2 days 1 sec', 172_801_000],
])('%s is %i ms', (text, ms) => expect(parseDuration(text)).toBe(ms));

test.each(['', '5', 's', '-1s', '1.s', '1ss', '1hs', '1 month', '1M', '1constructor', '999999999999min'])(
  '%j is no duration',
  (text) => {
    expect(parseDuration(text)).toBeUndefined();
  },
);

test.each([
  [0.25, '0.3ms'],
  [999.6, '1s'],
  [59_960, '1m'],
  [125_000, '2m 5s'],
  [90_000_000, '1d 1h'],
])('%d ms is written %s', (ms, text) => expect(formatDuration(ms)).toBe(text));

test('what is written reads back as nearly the same time', () => {
  const nearly = fc.property(fc.oneof(fc.nat(100_000), fc.nat()), (ms) => {
    expect(Math.abs(parseDuration(formatDuration(ms)) - ms)).toBeLessThanOrEqual(ms * 0.05);
  });
  fc.assert(nearly, runs(1000));
});
