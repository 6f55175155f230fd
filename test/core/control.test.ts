import { expect, test } from 'vitest';
import { fc, runs } from '../support/fuzz.js';
import { action, Driver, forEach, parallel, planOf } from './driver.js';

const typesOf = ({ effects }) => effects.map(({ type }) => type);

test('a deadline gives up calls and children, then runs onFailure with the error', () => {
  const onFailure = [{ kind: 'set', id: 'note', value: ({ error }) => error.code, into: ['why'] }];
  const steps = [parallel('both', [action('a')], [forEach('each', [1, 2])])];
  const driver = new Driver(planOf(steps, { timeoutMs: 1000, onFailure }));
  expect(driver.wake().wakeAt).toBe(1000);
  expect(typesOf(driver.wake(1000))).toEqual(['abort', 'cancel', 'cancel']);
  expect(driver.job.end).toMatchObject({ status: 'failed', error: { step: 'a', code: 'deadline' } });
  expect(driver.job.recovery.block.lane.document).toEqual({ why: 'deadline' });
});

test('time when nothing ran is not held against a deadline', () => {
  const driver = new Driver(planOf([action('a')], { timeoutMs: 1000 }));
  driver.wake();
  expect(driver.restart(50_000)).toMatchObject({ wakeAt: 51_000, effects: [{ type: 'send' }] });
});

test('a step that times out can be put up with', () => {
  const slow = { ...parallel('both', [action('a')]), timeoutMs: 500, onError: 'continue' };
  const driver = new Driver(planOf([slow, action('next')]));
  const [late] = driver.wake().effects;
  expect(typesOf(driver.wake(500))).toEqual(['abort', 'send']);
  expect(driver.job.view.errors).toMatchObject({ both: { code: 'timeout' } });
  expect(driver.settle(late, { type: 'output', result: 1 }).events).toEqual([]);
});

test('a retry after a timeout takes up the same children, with the full time again', () => {
  const driver = new Driver(planOf([forEach('each', [1, 2], { timeoutMs: 500 })]));
  driver.wake();
  driver.wake(500);
  const attached = [2, 3].map((job) => ({ type: 'attach', job }));
  expect(driver.restart(9000)).toMatchObject({ wakeAt: 9500, effects: attached });
});

test('a fan-out starts one child even with no room, and more as there is some', () => {
  const driver = new Driver(planOf([forEach('each', [1, 2, 3, 4], { concurrency: 3 })]));
  driver.moment.room = 0;
  expect(driver.wake()).toMatchObject({ cramped: true, effects: [{ index: 0 }] });
  driver.moment.room = 10;
  expect(driver.wake()).toMatchObject({ cramped: false, effects: [{ index: 1 }, { index: 2 }] });
});

test('a child has the same origin after a restart, though another branch has since put up with a failure', () => {
  const driver = new Driver(planOf([parallel('both', [forEach('each', [1])], [action('b', { onError: 'continue' })])]));
  const [spawn, b] = driver.wake().effects;
  driver.settle(b, { type: 'fail', error: { code: 'oops', message: 'oops' } });
  expect(driver.restart(1).effects[0].origin).toEqual(spawn.origin);
});

test('a loop without calls gives way, and holds only its current turn', () => {
  const steps = [{ kind: 'set', id: 'count', value: ({ index }) => index }];
  const driver = new Driver(planOf([{ kind: 'loop', id: 'again', steps, max: 5000, into: ['last'] }]));
  while (!driver.job.end) {
    expect(driver.wake().events.length).toBeLessThan(600);
    expect(driver.job.blocks.size).toBeLessThanOrEqual(2);
  }
  expect(driver.job.root.lane.document).toEqual({ last: 4999 });
});

test("a bug does not pass for a document's failure", () => {
  const driver = new Driver(planOf([{ kind: 'set', id: 'a', value: () => null.member, onError: 'continue' }]));
  expect(() => driver.wake()).toThrow(TypeError);
});

test("branches conflict exactly where one's path leads into another's", () => {
  const paths = fc.array(fc.array(fc.constantFrom('a', 'b', '__proto__'), { minLength: 1, maxLength: 3 }), {
    maxLength: 2,
  });
  const leads = (outer, inner) => `${inner.join('/')}/`.startsWith(`${outer.join('/')}/`);
  const writing = (into, index) => ({ kind: 'set', id: `s${index}`, value: () => ({}), into });
  const conflicts = fc.property(fc.array(paths, { minLength: 2, maxLength: 3 }), (branches) => {
    const driver = new Driver(planOf([parallel('both', ...branches.map((list) => list.map(writing)))]));
    driver.wake();
    const overlap = branches.some((list, at) =>
      branches
        .slice(0, at)
        .flat()
        .some((one) => list.some((other) => leads(one, other) || leads(other, one))),
    );
    expect(driver.job.end.error?.code).toBe(overlap ? 'conflict' : undefined);
  });
  fc.assert(conflicts, runs(500));
});

test('a loop that makes no calls gives way once its decision has taken long', () => {
  const driver = new Driver(
    planOf([{ kind: 'loop', id: 'again', max: 3, steps: [{ kind: 'set', id: 'one', value: () => 1 }] }]),
  );
  driver.moment.overlong = () => true;
  expect([driver.wake().wakeAt, driver.wake().wakeAt, driver.job.end]).toEqual([0, 0, undefined]);
  driver.wake();
  expect(driver.job.end.status).toBe('completed');
});
