import { expect, test } from 'vitest';
import { scopeOfCall } from '../../src/core/scope.js';
import { action, Driver, parallel, planOf } from './driver.js';

const error = { code: 'oops', message: 'oops' };
const scopeOf = ({ job }, { block }) => scopeOfCall(job, block, block.open.attempt);

test('the delay doubles up to its maximum, and the last attempt fails the job', () => {
  const driver = new Driver(planOf([action('a')]));
  const failAt = (now) => driver.settle(driver.wake(now).effects[0], { type: 'retry', error });
  expect(failAt(0).wakeAt).toBe(100);
  expect(driver.wake(99).effects).toEqual([]);
  expect(failAt(100).wakeAt).toBe(250);
  failAt(250);
  expect(driver.job.end).toMatchObject({ status: 'failed', error: { step: 'a', code: 'oops', attempts: 3 } });
});

test("a superseded attempt's result changes nothing", () => {
  const driver = new Driver(planOf([action('a', { into: ['a'] })]));
  const [first] = driver.wake().effects;
  driver.settle(first, { type: 'retry', error });
  const [second] = driver.wake(100).effects;
  expect(driver.settle(first, { type: 'output', result: 'late' }).events).toEqual([]);
  driver.settle(second, { type: 'output', result: 'in time' });
  expect(driver.job.root.lane.document).toEqual({ a: 'in time' });
});

test('lost work is submitted again three times, each under a new key', () => {
  const driver = new Driver(planOf([action('a')]));
  const keys = [];
  for (
    let [send] = driver.wake().effects;
    send;
    [send] = driver.settle(send, { type: 'retry', error, lost: true }).effects
  ) {
    keys.push(scopeOf(driver, send).seed);
  }
  expect([keys.length, new Set(keys).size, driver.job.end.status]).toEqual([4, 4, 'failed']);
});

test('a repeated call sees what it first saw, though another branch has since put up with a failure', () => {
  const driver = new Driver(planOf([parallel('both', [action('a')], [action('b', { onError: 'continue' })])]));
  const [a, b] = driver.wake().effects;
  const first = scopeOf(driver, a);
  driver.settle(b, { type: 'fail', error });
  expect(scopeOf(driver, driver.restart(5000).effects[0])).toEqual(first);
});

test('cancelling gives up the call, and a retry asks anew', () => {
  const driver = new Driver(planOf([action('a')]));
  const [send] = driver.wake().effects;
  const { seed } = scopeOf(driver, send);
  expect(driver.apply({ type: 'cancel' }).effects).toEqual([{ type: 'abort', task: send.task }]);
  expect(driver.settle(send, { type: 'output', result: 1 }).events).toEqual([]);
  expect(scopeOf(driver, driver.restart(1).effects[0]).seed).not.toBe(seed);
});
