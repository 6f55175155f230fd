import { expect, test } from 'vitest';
import { nestingMax } from '../../src/value/limits.js';
import { child, fork, startConductor, statuses, task } from './support.js';

test("a rerun within a fork replaces another branch's open child, and leaves the old one ended", async () => {
  const conductor = await startConductor();
  await conductor.define('kid', [task('k')]);
  await conductor.define('w', fork('f', [child('sub', 'kid')], [task('a'), task('b')]));
  const id = await conductor.start('w');
  const { workflowInstanceId: old } = await conductor.poll('k');
  await conductor.when(id, ({ tasks }) => tasks.some((each) => each.subWorkflowId));
  await conductor.work('a');
  const { taskId } = await conductor.work('b');
  await conductor.ok('DELETE', `/workflow/${id}`);
  await conductor.ended(old);
  await conductor.ok('POST', `/workflow/${id}/rerun`, { reRunFromTaskId: taskId });
  expect((await conductor.get(old)).status).toBe('TERMINATED');
  await Promise.all([conductor.work('k'), conductor.work('b')]);
  const all = ['a', 'b', 'f', 'f_join', 'sub'].map((reference) => `${reference} COMPLETED`);
  expect(statuses(await conductor.ended(id)).sort()).toEqual(all);
});

test("a child's output reaches its parent however deep it is", async () => {
  const conductor = await startConductor();
  let deep = {};
  for (let level = 2; level < nestingMax; level++) deep = { deep };
  await conductor.define('kid', [task('t')]);
  await conductor.define('w', [child('sub', 'kid'), task('n', 'NOOP')]);
  const id = await conductor.start('w');
  await conductor.work('t', deep);
  expect((await conductor.ended(id)).status).toBe('COMPLETED');
});

test('a rerun within a fork keeps what other branches had begun before that task, and repeats what came after', async () => {
  const conductor = await startConductor();
  const after = task('after', 'SIMPLE', { got: '${slow.output.n}' });
  await conductor.define('w', fork('f', [task('slow'), after], [task('a'), task('b')]));
  const id = await conductor.start('w');
  await conductor.work('a');
  const first = await conductor.work('b');
  const slow = await conductor.work('slow', { n: 1 });
  await conductor.work('after');
  const rerun = async ({ taskId }) => {
    await conductor.ended(id);
    await conductor.ok('POST', `/workflow/${id}/rerun`, { reRunFromTaskId: taskId });
    expect((await conductor.call('GET', '/tasks/poll/slow')).status).toBe(204);
    return conductor.work('b');
  };
  const second = await rerun(first);
  expect((await conductor.work('after')).inputData).toEqual({ got: 1 });
  await rerun(second);
  await conductor.ended(id);
  await conductor.server.kill();
  await conductor.server.start();
  const run = await conductor.get(id);
  const all = ['a', 'after', 'b', 'f', 'f_join', 'slow'].map((reference) => `${reference} COMPLETED`);
  expect(statuses(run).sort()).toEqual(all);
  expect(run.tasks.find(({ taskId }) => taskId === slow.taskId).outputData).toEqual({ n: 1 });
});
