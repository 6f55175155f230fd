import { describe, expect, test } from 'vitest';
import { constant, faults, noisy, queueing, status, tokenBucket, unlimited, walled, when } from './models.js';
import { simulate } from './simulation.js';

const shapes = { constant, 'heavy-tailed': noisy };
const refusedShare = ({ refused, calls }) => refused / calls.length;
const use = ({ completed, ms }, capacity, serviceMs) => (completed * serviceMs) / (ms * capacity);
const callsBetween = ({ calls }, from, to) => calls.filter(({ at }) => at >= from && at < to);

describe('a service that refuses calls beyond its capacity', () => {
  for (const [shape, duration] of Object.entries(shapes)) {
    for (const capacity of [1, 2, 5, 20, 100]) {
      test.each([
        [5, 429],
        [200, 503],
        [10_000, 429],
      ])(`of ${capacity} is kept busy: ${shape} %i ms, HTTP %i`, async (ms, code) => {
        const forMs = ms * Math.max(150, 2000 / capacity);
        const run = await simulate(walled(capacity, duration(ms), status(code)), {
          documents: Infinity,
          timeoutMs: Infinity,
          forMs,
        });
        expect(run.failed).toEqual([]);
        expect(use(run, capacity, ms + 0.2)).toBeGreaterThan(0.9);
        expect(refusedShare(run)).toBeLessThan(0.05);
      });
    }
  }

  test.each([1, 2, 5, 20, 100])('of %i is kept busy though each refusal asks for a pause', async (capacity) => {
    const model = walled(capacity, constant(500), status(429, '1'));
    const run = await simulate(model, { documents: capacity * 400 });
    expect(run.failed).toEqual([]);
    expect(use(run, capacity, 500)).toBeGreaterThan(0.9);
    expect(refusedShare(run)).toBeLessThan(0.05);
  });

  test.each([
    [300, 0.85],
    [500, 0.9],
  ])('of 20 is found within a run of %i documents', async (documents, useMin) => {
    const run = await simulate(walled(20, constant(100)), { documents });
    expect(use(run, 20, 100)).toBeGreaterThan(useMin);
    expect(refusedShare(run)).toBeLessThan(0.05);
  });

  test.each([
    [5, 50],
    [50, 5],
  ])('is followed from %i to %i', async (before, after) => {
    const model = walled((at) => (at < 20_000 ? before : after), noisy(200, 0.3));
    const run = await simulate(model, { documents: Infinity, forMs: 60_000 });
    const late = callsBetween(run, 40_000, 60_000).length / (after * 100);
    expect(run.failed).toEqual([]);
    expect(late).toBeGreaterThan(0.9);
    expect(late).toBeLessThan(1.08);
  });
});

describe('a service with no limit', () => {
  test.each([0, 0.3, 0.6, 1])('gets hundreds of 1 s calls within ten seconds, at a spread of %f', async (spread) => {
    for (let seed = 1; seed <= 12; seed++) {
      const run = await simulate(unlimited(noisy(1000, spread)), { documents: 1200, forMs: 10_000, seed });
      expect(run.peak, `seed ${seed}`).toBeGreaterThanOrEqual(200);
    }
  });

  test.each([1, 3, 50])('gets its ceiling of %i and no more', async (concurrency) => {
    const run = await simulate(unlimited(noisy(100)), { service: { concurrency } });
    expect(run.peak).toBe(concurrency);
  });

  for (const share of [0.05, 0.1]) {
    test.each(['429', '500', 'reset'])(`is not starved when ${share} of calls meet %s by chance`, async (fault) => {
      for (const seed of [1, 2, 3]) {
        const model = when(({ random }) => random() < share, faults[fault], unlimited(noisy(200, 0.3)));
        const run = await simulate(model, { documents: 5000, attempts: 8, service: { concurrency: 64 }, seed });
        expect(run.failed).toEqual([]);
        expect(use(run, 64, 200), `seed ${seed}`).toBeGreaterThan(0.4);
      }
    });
  }
});

describe('a service that queues silently', () => {
  for (const capacity of [1, 8]) {
    test.each([1500, 2500, 5000, 30_000, 300_000])(
      `and serves ${capacity} at a time in 1 s fails no document at a timeout of %i ms`,
      async (timeoutMs) => {
        for (const documents of [4, 10, 3000]) {
          const run = await simulate(queueing(capacity, noisy(1000, 0.05)), { documents, timeoutMs });
          expect(run.failed).toEqual([]);
          expect(Math.max(...run.calls.map(({ queue }) => queue))).toBeLessThanOrEqual(16 + 5 * capacity);
          if (documents > 10) expect(use(run, capacity, 1000)).toBeGreaterThan(timeoutMs < 5000 ? 0.6 : 0.9);
        }
      },
    );

    test(`and serves ${capacity} at a time unevenly keeps a modest queue over a long run`, async () => {
      const run = await simulate(queueing(capacity, noisy(100, 0.8)), { documents: 20_000 });
      const queues = run.calls.slice(10_000).map(({ queue }) => queue);
      expect(queues.reduce((sum, queue) => sum + queue) / queues.length).toBeLessThan(16 + 3 * capacity);
      expect(use(run, capacity, 100)).toBeGreaterThan(0.9);
    });
  }

  test.each([
    [2, 32],
    [32, 2],
  ])('is followed from %i at a time to %i', async (before, after) => {
    const model = queueing((at) => (at < 60_000 ? before : after), noisy(500, 0.1));
    const run = await simulate(model, { documents: Infinity, forMs: 240_000, timeoutMs: 5000 });
    expect(run.failed).toEqual([]);
    expect(callsBetween(run, 180_000, 240_000).length / (after * 120)).toBeGreaterThan(0.85);
  });
});

test.each([
  [2, 20],
  [10, 5],
  [50, 30],
  [50, 1000],
  [500, 100],
])('a token bucket of %i a second, at %i ms a call, is used and fails no document', async (perSecond, ms) => {
  const run = await simulate(tokenBucket(perSecond, noisy(ms, 0.3)), { documents: 5000 });
  expect(run.failed).toEqual([]);
  expect(run.completed / (run.ms / 1000) / perSecond).toBeGreaterThan(0.8);
  expect(refusedShare(run)).toBeLessThan(0.45);
  expect(run.notices.length).toBeLessThan(10);
});
