import { expect, test } from 'vitest';
import { restoreJob } from '../../src/core/fold.js';
import { historyOf } from '../../src/core/history.js';
import { rewindTo } from '../../src/core/rewind.js';
import { action, Driver, forEach, parallel, planOf } from './driver.js';

const error = { code: 'oops', message: 'oops' };
const queued = (id, awaits = {}, more = {}) =>
  action(id, { awaits: { direct: true, queue: () => id, ...awaits }, ...more });
const tell = (driver, step, verdict, now = undefined) => driver.apply({ type: 'result', to: { step }, verdict }, now);
const tasksOf = ({ events, plan }) => historyOf(events, () => plan).tasks;

test('a recorded input may read another branch, and is made anew for each attempt', () => {
  const given = ({ traces }, task) => ({ task, other: traces.get('a').output ?? null });
  const steps = [parallel('both', [queued('a', {}, { given: () => 1 })], [queued('b', { delayMs: 0 }, { given })])];
  const driver = new Driver(planOf(steps));
  driver.wake();
  tell(driver, 'a', { type: 'output', result: 'A' });
  tell(driver, 'b', { type: 'retry', error, result: 'half' });
  expect(tasksOf(driver).flatMap(({ task }) => (task.step === 'b' ? task : []))).toMatchObject([
    { status: 'failed', result: 'half', given: { input: { task: '2', other: null }, retries: 0 } },
    { status: 'queued', away: { dueAt: 100 }, given: { input: { task: '3', other: 'A' }, retries: 1 } },
  ]);
  expect(restoreJob(driver.events).traces).toEqual(driver.job.traces);
});

test("a loop's trace has its earlier turns", () => {
  const steps = [{ kind: 'set', id: 'count', value: ({ index }) => index }];
  const pick = ({ traces, result }) => [...traces.get('again').turns, result];
  const driver = new Driver(planOf([{ kind: 'loop', id: 'again', steps, max: 3, given: () => null, pick }]));
  driver.wake();
  expect(driver.job.root.last).toEqual([0, 1, 2]);
});

test('a policy may choose each delay or give up, and a step may go on after some failures only', () => {
  const retry = { attempts: 9, delayAfter: ({ code }) => (code === 'oops' ? 77 : undefined) };
  const onError = ({ code }) => code === 'slight';
  const driver = new Driver(planOf([queued('a', {}, { retry, onError }), queued('b', {}, { retry, onError })]));
  driver.wake();
  expect(tell(driver, 'a', { type: 'retry', error }).wakeAt).toBe(77);
  driver.wake(77);
  tell(driver, 'a', { type: 'retry', error: { code: 'slight', message: '' } });
  tell(driver, 'b', { type: 'retry', error: { code: 'grave', message: '' } });
  expect(driver.job.end).toMatchObject({ status: 'failed', error: { step: 'b', attempts: 1 } });
});

test('a task may be held back, and may expire on its queue', () => {
  const expiry = () => ({ at: 500, verdict: { type: 'output', result: 'late' } });
  const driver = new Driver(planOf([queued('a', { delayMs: 200, expiry })]));
  expect(driver.wake().wakeAt).toBe(500);
  expect(driver.apply({ type: 'claim', to: { task: 1 } }, 199).refusal.code).toBe('stale');
  driver.wake(500);
  expect(driver.job.root.last).toBe('late');
});

test('failing fast gives up the other branches and items, and a retry takes them up', () => {
  const each = forEach('each', [1, 2, 3], { failsFast: true });
  const driver = new Driver(planOf([{ ...parallel('both', [each], [queued('a')]), failsFast: true }]));
  const [, second] = driver.wake().effects;
  const child = { ...new Driver(planOf([])).job, end: { status: 'failed', error } };
  driver.apply({ type: 'reportItem', block: second.block, index: 1, childId: second.job, child });
  expect(driver.wake().effects.map(({ type }) => type)).toEqual(['cancel', 'cancel', 'abort']);
  expect(driver.job.end.error).toMatchObject({ code: 'oops', item: [1] });
  expect(driver.apply({ type: 'retry' }).effects.map(({ type }) => type)).toEqual(['attach', 'attach', 'attach']);
  expect(tasksOf(driver)[0].task).toMatchObject({ step: 'both', status: 'running' });
  expect(tasksOf(driver).at(-1).task).toMatchObject({ step: 'a', status: 'queued' });
});

test('a rerun may go back to one task, in any turn of a loop', () => {
  const steps = [queued('a', {}, { given: ({ index }) => index })];
  const driver = new Driver(planOf([{ kind: 'loop', id: 'again', steps, max: 3 }]));
  driver.wake();
  for (const result of [1, 2, 3]) tell(driver, 'a', { type: 'output', result });
  const { job, events, plan } = driver;
  const rewinding = { job, events, plan, from: { id: 1, plan }, at: 9 };
  expect(rewindTo(rewinding, { task: '9' })).toMatch('cannot go back');
  events.push(rewindTo(rewinding, { task: '2' }));
  driver.restart(9);
  const current = tasksOf(driver).filter((each) => each.current);
  expect(current.map(({ task }) => `${task.id} ${task.status}`)).toEqual(['s1 running', '1 completed', '4 queued']);
});
