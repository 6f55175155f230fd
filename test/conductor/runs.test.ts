import { expect, test } from 'vitest';
import { startReceiver } from '../webhooks/support.js';
import { child, startConductor, statuses, task } from './support.js';

const dynamic = (forkTaskInputs) => [
  task('f', 'FORK_JOIN_DYNAMIC', { forkTaskName: 'item', forkTaskInputs }),
  task('join', 'JOIN'),
];

test('a child that its parent never recorded ends with the parent, whichever comes first', async () => {
  const conductor = await startConductor();
  await conductor.define('kid', [task('k')]);
  await conductor.define('w', [child('sub', 'kid')]);
  const id = await conductor.start('w');
  const { tasks } = await conductor.when(id, (run) => run.tasks[0]?.subWorkflowId);
  // What a crash leaves: a run that names the task, of which the task knows nothing.
  const unrecorded = async () =>
    (await conductor.server.submit('conductor:kid', {}, `?label=conductor.parentTask:${tasks[0].taskId}`)).id;
  const early = await unrecorded();
  await conductor.when(id, (run) => run.tasks[0].subWorkflowId === early);
  await conductor.ok('DELETE', `/workflow/${id}`);
  for (const each of [early, await unrecorded()]) expect((await conductor.ended(each)).status).toBe('TERMINATED');
});

test("a task's limits count all its domains together", async () => {
  const conductor = await startConductor();
  await conductor.taskDefs(
    { name: 'one', concurrentExecLimit: 1 },
    { name: 'rare', rateLimitPerFrequency: 1, rateLimitFrequencyInSeconds: 3600 },
  );
  for (const name of ['one', 'rare']) {
    await conductor.define(name, [task(name)]);
    for (const taskToDomain of [{ '*': 'blue' }, { '*': 'red' }, {}])
      await conductor.when(await conductor.start(name, {}, { taskToDomain }), (run) => run.tasks.length > 0);
    const first = await conductor.poll(name, '?domain=blue');
    for (const query of ['?domain=red', ''])
      expect((await conductor.call('GET', `/tasks/poll/${name}${query}`)).status).toBe(204);
    await conductor.update(first);
  }
  expect((await conductor.poll('one', '?domain=red')).domain).toBe('red');
});

test('an archived run is found only by a search, until it is removed for good', async () => {
  const { define, start, ok, call } = await startConductor();
  await define('w', [task('t')]);
  const id = await start('w', {}, { correlationId: 'c' });
  const found = async () => (await ok('GET', '/workflow/search?query=workflowType=w')).results;
  await ok('DELETE', `/workflow/${id}/terminate-remove?archiveWorkflow=true`);
  expect(await found()).toMatchObject([{ workflowId: id, status: 'TERMINATED' }]);
  expect((await call('GET', `/workflow/${id}`)).status).toBe(404);
  expect((await call('POST', `/workflow/${id}/restart`)).status).toBe(404);
  expect(await ok('GET', '/workflow/w/correlated/c?includeClosed=true')).toEqual([]);
  await ok('DELETE', `/workflow/${id}/remove?archiveWorkflow=false`);
  expect(await found()).toEqual([]);
});

test('a notice names failed tasks with their iteration, forked ones too', async () => {
  const receiver = await startReceiver();
  const conductor = await startConductor({
    config: { edges: { conductor: { properties: 'a.properties' } } },
    files: { 'a.properties': `conductor.status-notifier.notification.url=${receiver.url}` },
  });
  await conductor.taskDefs(...['t', 'item'].map((name) => ({ name, retryCount: 1, retryDelaySeconds: 0 })));
  await conductor.define('w', [
    task('loop', 'DO_WHILE', { _items: [1, 2] }, { loopOver: [task('t'), ...dynamic([1])] }),
  ]);
  const id = await conductor.start('w');
  for (const name of ['t', 'item', 't']) {
    await conductor.work(name, {}, 'FAILED');
    await conductor.work(name);
  }
  await conductor.work('item', {}, 'FAILED_WITH_TERMINAL_ERROR');
  const { failedReferenceTaskNames: listed } = await conductor.ended(id);
  const [notice] = await receiver.received(1);
  expect(listed).toEqual(['t__1', expect.stringMatching(/_item_0__1$/), 't__2', expect.stringMatching(/_item_0__2$/)]);
  expect(notice).toMatchObject({ failedReferenceTaskNames: listed.join(), failedTaskNames: ['t', 'item'] });
});

test("expressions read a forked task's status and input, and /status gives the parts asked for", async () => {
  const conductor = await startConductor();
  await conductor.taskDefs({ name: 'item', retryCount: 0 });
  const outputParameters = {
    statuses: ['${_item_0.status}', '${_item_1.status}'],
    n: '${_item_1.input.n}',
    done: '${_item_0.output.done}',
  };
  await conductor.define('w', dynamic([{ n: 1 }, { n: 2, optional: true }]), { outputParameters, variables: { v: 1 } });
  const id = await conductor.start('w');
  await conductor.work('item', { done: true });
  await conductor.work('item', {}, 'FAILED');
  await conductor.ended(id);
  const brief = { workflowId: id, status: 'COMPLETED' };
  expect(await conductor.ok('GET', `/workflow/${id}/status`)).toEqual(brief);
  expect(await conductor.ok('GET', `/workflow/${id}/status?includeOutput=true&includeVariables=true`)).toEqual({
    ...{ ...brief, variables: { v: 1 } },
    output: { statuses: ['COMPLETED', 'COMPLETED_WITH_ERRORS'], n: 2, done: true },
  });
});

test('TERMINATE within a dynamic fork ends the whole run, from any depth', async () => {
  const conductor = await startConductor();
  const keys = { dynamicForkTasksParam: 'tasks', dynamicForkTasksInputParamName: 'inputs' };
  const forkOf = (name, tasks) => [
    task(name, 'FORK_JOIN_DYNAMIC', { tasks, inputs: {} }, keys),
    task(`${name}_join`, 'JOIN'),
  ];
  const nested = (end) =>
    task(
      's',
      'SWITCH',
      { v: 1 },
      {
        ...{ evaluatorType: 'value-param', expression: 'v' },
        decisionCases: { 1: forkOf('inner', [task('other'), end]) },
      },
    );
  for (const [status, place] of [
    ['COMPLETED'],
    ['FAILED'],
    ['TERMINATED'],
    ['COMPLETED', nested],
    ['FAILED', nested],
  ]) {
    const end = task('end', 'TERMINATE', {
      terminationStatus: status,
      terminationReason: 'enough',
      workflowOutput: { a: 1 },
    });
    const tasks = [...forkOf('f', [task('slow'), place?.(end) ?? end]), task('after')];
    const run = await conductor.run(tasks, {}, { outputParameters: { b: 2 } });
    expect([run.status, run.output, run.reasonForIncompletion]).toEqual([status, { a: 1 }, 'enough']);
    const settled = await conductor.when(run.workflowId, (now) => now.tasks.every((each) => each.endTime > 0));
    expect(statuses(settled)).toEqual(expect.arrayContaining(['end COMPLETED', 'slow CANCELED', 'f_join CANCELED']));
    expect(statuses(settled).join()).not.toMatch('after');
  }
  expect((await conductor.call('GET', '/tasks/poll/slow')).status).toBe(204);
});
