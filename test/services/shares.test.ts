import { expect, test } from 'vitest';
import { divide } from '../../src/services/allowance.js';
import { fc, runs } from '../support/fuzz.js';

const bid = (used, wanted, more = {}) => ({ used, wanted, grain: 1, claimed: 0, ...more });

test.each([
  ['equally, up to what each wants', 10, [bid(0, 2), bid(0, 50), bid(0, 50)], [2, 4, 4]],
  ['by turn, where it is too small for all', 1, [bid(0, 0), bid(0, 5), bid(0, 5)], [0, 1, 0]],
  ['so that an odd one stays where it is', 1, [bid(0, 0), bid(0, 0, { claimed: 1 })], [0, 1]],
  ['so that a large call fits', 100, [bid(0, 60, { grain: 60 }), bid(0, 99)], [60, 40]],
  ['without what is spent already', 45, [bid(17, 17), bid(13, 26), bid(13, 26)], [15, 14, 14]],
])('a limit is divided %s', (_how, limit, bids, shares) => {
  expect(divide(limit, bids, true)).toEqual(shares);
});

test('the claims fit the limit, and while any of it is free a node that waits can go', () => {
  const bids = fc.array(fc.tuple(fc.nat(8), fc.nat(8), fc.nat(8)), { minLength: 1, maxLength: 5 });
  const holds = fc.property(bids, fc.nat(10), (given, free) => {
    const all = given.map(([used, waiting, claimed]) => bid(used, used + waiting, { claimed }));
    const limit = all.reduce((sum, { used }) => sum + used, free);
    const shares = divide(limit, all, true);
    expect(all.reduce((sum, { used }, at) => sum + Math.max(used, shares[at]), 0)).toBeLessThanOrEqual(limit);
    if (free === 0 || all.every(({ used, wanted }) => used === wanted)) return;
    expect(all.some(({ used, wanted }, at) => wanted > used && shares[at] > used)).toBe(true);
  });
  fc.assert(holds, runs(2000));
});
