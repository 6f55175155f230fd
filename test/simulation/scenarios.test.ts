import { expect, test } from 'vitest';
import { compile } from './compile.js';
import { startTime } from './virtual-clock.js';
import { World } from './world.js';

const hourMs = 3_600_000;
const ask = (id) => ({ id, probe: { asks: [{ about: id, curable: true }] } });
const wait = (id, time) => ({ id, wait: { for: time } });
const each = (id, steps, more = {}) => ({ id, forEach: { in: [1, 2], steps }, ...more });
const stop = { id: 'enough', stop: 'dropped' };

/** Runs one document with no crash, then with a crash on either side of each commit. */
async function atEveryCrash(pipeline, check) {
  const compiled = await compile({ pipeline });
  const run = async (seed, faultAt) => {
    const world = new World(compiled, [{}], seed, { troubled: false });
    world.service.healed = true;
    world.faultAt = faultAt;
    const [result] = await world.run();
    const children = [...world.journal.jobs.values()].slice(1).map(({ status }) => status);
    await check({ ...result, children }, world);
    return world.commitCount;
  };
  for (let seed = 0; seed < 8; seed++) {
    const commitCount = await run(seed, () => undefined);
    for (let commit = 0; commit < commitCount; commit++) {
      for (const side of ['before', 'after']) await run(seed, (number) => (number === commit ? side : undefined));
    }
  }
}

test('a deadline cancels children and grandchildren', () => {
  const steps = [each('outer', [each('inner', [wait('long', '1h')])])];
  return atEveryCrash({ timeout: '1m', steps }, ({ error, children }) => {
    expect(error).toMatchObject({ step: 'outer', code: 'deadline' });
    expect(new Set(children)).toEqual(new Set(['cancelled']));
  });
});

test('a stop that is reached on resuming cancels children that are not in memory yet', async () => {
  const fan = [each('outer', [each('inner', [wait('long', '1h')])])];
  for (const parallel of [
    { first: [wait('short', '5ms'), stop], second: fan },
    { first: fan, second: [wait('short', '5ms'), stop] },
  ]) {
    await atEveryCrash({ steps: [{ id: 'both', parallel }] }, ({ status, children }) => {
      expect([status, ...new Set(children)]).toEqual(['dropped', 'cancelled']);
    });
  }
});

test('a deadline wakes a job that left memory to wait', () => {
  return atEveryCrash({ timeout: '1m', steps: [wait('long', '1h')] }, ({ error }) => {
    expect(error).toMatchObject({ step: 'long', code: 'deadline' });
  });
});

test('a loop that times out keeps its writes, and the job goes on', () => {
  const turn = [{ id: 'mark', set: true, into: 'began' }, wait('long', '1h')];
  const steps = [
    { id: 'again', loop: { max: 2, steps: turn }, timeout: '1m', onError: 'continue' },
    { id: 'why', set: '${job.errors.again.code}', into: 'why' },
  ];
  return atEveryCrash({ steps }, ({ outputs }) => expect(outputs).toEqual([{ began: true, why: 'timeout' }]));
});

test('a retry after a timeout keeps what the children had done', () => {
  const until = new Date(startTime + hourMs).toISOString();
  const steps = [each('each', [ask('first'), { id: 'later', wait: { until } }, ask('second')], { timeout: '1m' })];
  return atEveryCrash({ steps }, async ({ error }, world) => {
    expect(error).toMatchObject({ step: 'each', code: 'timeout' });
    world.clock.restart(hourMs);
    expect(await world.run({ retry: true })).toMatchObject([{ status: 'completed' }]);
    expect(world.auditor.answers).toEqual([4]);
  });
});

test('a retry joins a child that ended just as its parent gave it up', async () => {
  const parallel = {
    first: [each('each', [{ id: 'copy', set: '${item}' }], { into: 'copies' })],
    second: [{ id: 'early', when: `\${Date.now() < ${startTime + hourMs}}`, stop: 'completed' }],
  };
  // The stop leaves the output nothing to read, which fails the job.
  const pipeline = { steps: [{ id: 'both', parallel }], output: '${doc.copies.length}' };
  const world = new World(await compile({ pipeline }), [{}], 0);
  expect(await world.run()).toMatchObject([{ error: { step: 'output' } }]);
  world.clock.restart(hourMs);
  expect(await world.run({ retry: true })).toMatchObject([{ outputs: [2] }]);
});
