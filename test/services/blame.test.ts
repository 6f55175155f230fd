import { describe, expect, test } from 'vitest';
import { constant, crashing, faults, noisy, outage, status, unlimited, when } from './models.js';
import { simulate } from './simulation.js';

const healthy = unlimited(noisy(50, 0.3));
const range = (from, count) => Array.from({ length: count }, (_, index) => from + index);
const timeoutMs = 2000;

describe('an outage fails no document, even with one attempt', () => {
  for (const documents of [1, 2, 10, 2000]) {
    for (const from of new Set([0, documents >> 1, documents - 1])) {
      test.each(['unreachable', '503', '502', '401'])(`%s from document ${from} of ${documents}`, async (fault) => {
        const run = await simulate(outage(faults[fault], from, 10_000, healthy), { documents });
        expect(run).toMatchObject({ completed: documents, hopeless: undefined });
        expect(run.calls.length).toBeLessThan(documents * 1.5 + 40);
        expect(run.notices).toEqual([expect.stringContaining('its calls wait'), 'service nlp is back']);
      });
    }
  }

  for (const [documents, from] of [
    [10, 1],
    [2000, 0],
    [2000, 1000],
    [2000, 1980],
  ]) {
    test.each(['500', 'hang', 'reset'])(`%s from document ${from} of ${documents}`, async (fault) => {
      for (const forMs of [500, 3000, 12_000]) {
        const run = await simulate(outage(faults[fault], from, forMs, healthy), { documents, timeoutMs });
        expect(run.failed, `${forMs} ms`).toEqual([]);
        expect(run.completed).toBe(documents);
      }
    });
  }

  test.each(Object.keys(faults))('%s for five minutes, after which the pace returns', async (fault) => {
    const run = await simulate(outage(faults[fault], 1000, 300_000, healthy), { documents: 5000, timeoutMs });
    expect(run.completed).toBe(5000);
    expect(run.ms).toBeLessThan(320_000);
  });
});

describe('an outage that lasts', () => {
  test.each(Object.keys(faults))('%s is given up at the stated time with nothing failed', async (fault) => {
    const service = { outageMs: 60_000 };
    const run = await simulate(outage(faults[fault], 500, Infinity, healthy), { service, timeoutMs });
    expect(run).toMatchObject({ failed: [], hopeless: expect.stringContaining('service nlp') });
    expect(run.ms).toBeGreaterThan(60_000);
    expect(run.ms).toBeLessThan(90_000);
  });

  test.each([1, 2000])('is given up within 30 s if none of %i documents ever got in', async (documents) => {
    for (const fault of ['unreachable', '401']) {
      const run = await simulate(faults[fault], { documents });
      expect(run).toMatchObject({ failed: [], hopeless: expect.any(String) });
      expect(run.ms).toBeLessThan(30_000);
    }
  });

  test.each(['500', 'hang', 'reset'])('%s uses attempts when too few documents are left to tell', async (fault) => {
    for (const documents of [1, 2]) {
      const model = () => outage(faults[fault], 0, 3000, healthy);
      expect((await simulate(model(), { documents, timeoutMs, attempts: 5 })).completed).toBe(documents);
      expect((await simulate(faults[fault], { documents, timeoutMs })).failed).toEqual(range(0, documents));
    }
  });

  test('is given up at once if the service asks for a longer pause than the stated time', async () => {
    const run = await simulate((call) => call.reply(status(429, '86400')));
    expect(run).toMatchObject({ failed: [], hopeless: expect.stringContaining('Retry-After') });
    expect(run.ms).toBeLessThan(1000);
  });
});

describe('a poison document fails in the end, and takes no other along', () => {
  const layouts = {
    alone: [1, [0]],
    first: [500, [0]],
    last: [500, [499]],
    scattered: [500, range(0, 20).map((index) => 25 * index + 7)],
    'the first twelve': [500, range(0, 12)],
    'forty in a row': [500, range(200, 40)],
    'the last five': [500, range(495, 5)],
  };
  const models = {
    ...Object.fromEntries(
      ['429', '503', '500', 'hang', 'reset'].map((fault) => [fault, (bad) => when(bad, faults[fault], healthy)]),
    ),
    'a 429 with Retry-After': (bad) => when(bad, (call) => call.reply(status(429, '1')), healthy),
    crash: (bad) => crashing(bad, constant(50), 1000),
  };
  for (const [layout, [documents, poison]] of Object.entries(layouts)) {
    test.each(Object.keys(models))(`${layout}: %s`, async (name) => {
      for (const attempts of [1, 3]) {
        const model = models[name](({ id }) => poison.includes(id));
        const run = await simulate(model, { documents, attempts, timeoutMs });
        expect(run).toMatchObject({ failed: poison, completed: documents - poison.length });
        expect(run.ms).toBeLessThan(45_000 + 10_000 * poison.length);
      }
    });
  }

  test('a lone document that meets HTTP 500 is called once for each attempt', async () => {
    expect((await simulate(faults[500], { documents: 1, attempts: 3 })).calls).toHaveLength(3);
  });
});

test.each([
  ['503', 30],
  ['503', 1000],
  ['429', 200],
  ['500', 30],
  ['500', 1000],
])("%s for each document's first two calls is soon over, with %i documents", async (fault, documents) => {
  const tries = new Map();
  const flaky = ({ id }) => tries.set(id, (tries.get(id) ?? 0) + 1).get(id) <= 2;
  const run = await simulate(when(flaky, faults[fault], unlimited(constant(5))), { documents, attempts: 3 });
  expect(run.completed).toBe(documents);
  expect(run.ms).toBeLessThan(20_000);
});

test.each([2, 10])('HTTP 500 for one document in %i is no outage', async (every) => {
  const model = when(({ id }) => id % every === 0, faults[500], unlimited(noisy(5, 0.3)));
  const run = await simulate(model, { documents: 200, attempts: 3 });
  expect(run).toMatchObject({ completed: 200 - 200 / every, notices: [] });
  expect(run.calls).toHaveLength(200 + (2 * 200) / every);
});

test('HTTP 500 from the first call costs a small batch no attempt', async () => {
  expect((await simulate(outage(faults[500], 0, 4000, healthy), { documents: 30 })).completed).toBe(30);
});

test('a service that only ever answers HTTP 500 fails its documents within a minute', async () => {
  const run = await simulate(faults[500], { documents: 200, attempts: 3 });
  expect([run.failed.length, run.ms < 60_000]).toEqual([200, true]);
});

describe('several addresses', () => {
  const service = { addresses: ['a', 'b', 'c'], concurrency: 30 };
  const shareOf = (calls, wanted) => calls.filter(({ address }) => address === wanted).length / calls.length;

  test('share the calls evenly', async () => {
    const { calls } = await simulate(healthy, { service });
    for (const address of service.addresses) expect(shareOf(calls, address)).toBeCloseTo(1 / 3, 1);
  });

  for (const dead of ['a', 'ab']) {
    test.each(Object.keys(faults))(`%s at ${dead} costs no document and few calls`, async (fault) => {
      const model = when(({ address }) => dead.includes(address), faults[fault], healthy);
      const run = await simulate(model, { service, documents: 5000, timeoutMs });
      expect(run).toMatchObject({ failed: [], completed: 5000, notices: [] });
      expect(shareOf(run.calls, 'a')).toBeLessThan(0.02);
      expect(run.ms).toBeLessThan(20_000);
    });
  }

  test('one that comes back gets its share again', async () => {
    const model = when(({ address, at }) => address === 'a' && at < 5000, faults.unreachable, healthy);
    const { calls } = await simulate(model, { service, documents: 10_000 });
    expect(shareOf(calls.slice(-2000), 'a')).toBeCloseTo(1 / 3, 1);
  });

  test.each(['unreachable', '503', '500'])('%s at all of them is an outage', async (fault) => {
    expect((await simulate(outage(faults[fault], 500, 30_000, healthy), { service })).completed).toBe(2000);
  });

  test.each(['500', '503', 'hang'])('a document that meets %s at all of them fails alone', async (fault) => {
    const model = when(({ id }) => id === 100, faults[fault], healthy);
    expect(await simulate(model, { service, timeoutMs })).toMatchObject({ failed: [100], completed: 1999 });
  });
});
