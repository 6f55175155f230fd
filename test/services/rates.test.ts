import { expect, test } from 'vitest';
import { FakeClock } from './fake-clock.js';
import { constant, faults, noisy, unlimited, when } from './models.js';
import { simulate } from './simulation.js';

const calls = (limit, windowMs) => ({ limit, windowMs, of: 'calls' });
const cost = (limit, windowMs) => ({ limit, windowMs, of: 'cost' });
const uneven = { transitMs: (random) => 80 * random() ** 4, costOf: (id) => 1 + ((id * 37) % 100) };

function fullestWindow(arrivals, { windowMs, of }) {
  const amount = (call) => (of === 'cost' ? call.cost : 1);
  let [start, used, fullest] = [0, 0, 0];
  for (const call of arrivals) {
    used += amount(call);
    while (arrivals[start].at < call.at - windowMs) used -= amount(arrivals[start++]);
    fullest = Math.max(fullest, used);
  }
  return fullest;
}

test.each([
  ['calls', [calls(200, 1000)], 200],
  ['one call at a time', [calls(1, 2000)], 0.5],
  ['cost', [cost(5000, 1000)], 99],
  ['several rates', [calls(50, 1000), calls(600, 60_000), cost(8000, 10_000)], 10],
])('%s: no window is overfull as the service counts, and most of it is used', async (_name, rates, perSecond) => {
  for (const ms of [5, 400]) {
    const run = await simulate(unlimited(noisy(ms)), { ...uneven, documents: 4000, service: { rates } });
    for (const rate of rates) expect(fullestWindow(run.calls, rate)).toBeLessThanOrEqual(rate.limit);
    expect(run.completed / (run.calls.at(-1).at / 1000) / perSecond).toBeGreaterThan(0.8);
  }
});

test('the first calls may be slow to arrive', async () => {
  let sent = 0;
  const rate = calls(4, 1000);
  const transitMs = () => (sent++ < 4 ? 400 : 1);
  const run = await simulate(unlimited(constant(10)), { documents: 20, transitMs, service: { rates: [rate] } });
  expect(fullestWindow(run.calls, rate)).toBe(4);
});

test('calls that fail count toward the rate', async () => {
  const model = when(({ random }) => random() < 0.2, faults[500], unlimited(constant(10)));
  const rate = calls(20, 1000);
  const run = await simulate(model, { ...uneven, documents: 500, attempts: 10, service: { rates: [rate] } });
  expect(fullestWindow(run.calls, rate)).toBe(20);
});

test('a restart does not renew the allowance', async () => {
  const rate = calls(100, 60_000);
  const shared = { ...uneven, clock: new FakeClock(), usage: [], service: { rates: [rate] } };
  const first = await simulate(unlimited(constant(10)), { ...shared, documents: 70 });
  const second = await simulate(unlimited(constant(10)), { ...shared, documents: 150 });
  const arrivals = [...first.calls, ...second.calls.map((call) => ({ ...call, at: call.at + first.ms }))];
  expect(fullestWindow(arrivals, rate)).toBe(100);
});
