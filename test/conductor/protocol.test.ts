import { expect, test } from 'vitest';
import { inline, startConductor, statuses, task } from './support.js';

test('a task is yielded, kept alive, logged and ended once, and its worker is handed the next', async () => {
  const conductor = await startConductor();
  const { call, ok } = conductor;
  expect(await call('GET', '/tasks/poll/batch/t')).toMatchObject({ status: 200, body: [] });
  await conductor.define('w', [task('t', 'SIMPLE', { n: '${workflow.input.n}' })]);
  const low = (await call('POST', '/workflow/w', '{"n":9007199254740993}')).text;
  const high = await conductor.start('w', { n: 1 }, { priority: 9 });
  const first = await conductor.poll('t', '?workerid=me');
  expect(first).toMatchObject({
    workflowInstanceId: high,
    status: 'IN_PROGRESS',
    workerId: 'me',
    pollCount: 1,
    responseTimeoutSeconds: 3600,
  });
  await conductor.update(first, 'IN_PROGRESS', { lost: true }, { extendLease: true });
  await conductor.update(first, 'IN_PROGRESS', { half: 1 }, { logs: [{ log: 'one' }] });
  expect(await conductor.poll('t')).toMatchObject({ taskId: first.taskId, pollCount: 2, outputData: { half: 1 } });
  await ok('POST', `/tasks/${first.taskId}/log`, 'two {');
  const result = { workflowInstanceId: high, taskId: first.taskId, status: 'COMPLETED', outputData: { whole: 1 } };
  const next = await call('POST', '/tasks/update-v2', result);
  expect(next.body.workflowInstanceId).toBe(low);
  expect(next.text).toContain('"n":9007199254740993');
  const repeat = await call('POST', '/tasks/update-v2', { ...result, status: 'FAILED' });
  expect([repeat.status, repeat.headers.get('content-type')]).toEqual([204, null]);
  expect(await conductor.get(high)).toMatchObject({ status: 'COMPLETED', output: { whole: 1 } });
  expect((await ok('GET', `/tasks/${first.taskId}/log`)).map(({ log }) => log)).toEqual(['one', 'two {']);
  for (const [body, status] of [
    [{ ...result, taskId: 'none' }, 404],
    [{ status: 'COMPLETED' }, 400],
    ['{', 400],
  ])
    expect((await call('POST', '/tasks', body)).body).toMatchObject({ status, retryable: false });
});

test('retries and timeouts follow the task definition', async () => {
  const conductor = await startConductor();
  await conductor.taskDefs(
    { name: 'backoff', retryLogic: 'LINEAR_BACKOFF', retryDelaySeconds: 100, backoffScaleFactor: 3 },
    { name: 'silent', retryCount: 1, retryDelaySeconds: 0, responseTimeoutSeconds: 1 },
    { name: 'unpolled', pollTimeoutSeconds: 1 },
    { name: 'optional', retryCount: 1, retryDelaySeconds: 0 },
  );
  const ids = {};
  for (const name of ['backoff', 'silent', 'unpolled', 'optional']) {
    await conductor.define(name, [task(name, 'SIMPLE', {}, { optional: name !== 'silent' })]);
    ids[name] = await conductor.start(name);
  }
  const { taskId } = await conductor.work('backoff', {}, 'FAILED');
  expect((await conductor.get(ids.backoff)).tasks[1]).toMatchObject({
    status: 'SCHEDULED',
    retriedTaskId: taskId,
    callbackAfterSeconds: 300,
  });
  expect((await conductor.call('GET', '/tasks/poll/backoff')).status).toBe(204);
  for (const _attempt of [1, 2])
    await Promise.all([conductor.poll('silent'), conductor.work('optional', {}, 'FAILED')]);
  const ends = await Promise.all([ids.silent, ids.unpolled, ids.optional].map(conductor.ended));
  expect(ends.map((run) => [run.status, ...statuses(run)])).toEqual([
    ['TIMED_OUT', 'silent TIMED_OUT', 'silent TIMED_OUT'],
    ['TIMED_OUT', 'unpolled TIMED_OUT'],
    ['COMPLETED', 'optional FAILED', 'optional COMPLETED_WITH_ERRORS'],
  ]);
});

test('limits hold across runs, and a task goes to the first domain that is polled', async () => {
  const conductor = await startConductor();
  await conductor.taskDefs(
    { name: 'few', concurrentExecLimit: 2 },
    { name: 'rare', rateLimitPerFrequency: 1, rateLimitFrequencyInSeconds: 3600 },
  );
  await conductor.define('w', [task('few'), task('rare')]);
  const batch = (name) => conductor.ok('GET', `/tasks/poll/batch/${name}?count=9&domain=b`);
  await batch('few');
  await batch('rare');
  for (const _run of [1, 2, 3]) await conductor.start('w', {}, { taskToDomain: { '*': 'a,b,NO_DOMAIN' } });
  const two = await batch('few');
  expect([two.length, (await batch('few')).length]).toEqual([2, 0]);
  for (const each of two) await conductor.update(each);
  expect([(await batch('few')).length, (await batch('rare')).length, (await batch('rare')).length]).toEqual([1, 1, 0]);
  expect(await conductor.ok('GET', '/tasks/queue/size?taskType=rare&domain=b')).toBe(1);
});

test('definitions are kept by version, and what cannot run is refused by name', async () => {
  const { call, ok, define } = await startConductor();
  const workflow = { name: 'w', tasks: [task('t')], ownerEmail: 'a@example.com' };
  const statusOf = async (...request) => (await call(...request)).status;
  expect([
    await statusOf('POST', '/metadata/workflow', workflow),
    await statusOf('POST', '/metadata/workflow', workflow),
  ]).toEqual([200, 409]);
  await define('w', [task('t')], { version: 10 });
  expect(await ok('GET', '/metadata/workflow/w')).toMatchObject({ version: 10, restartable: true });
  expect((await ok('GET', '/metadata/workflow/names-and-versions')).w).toMatchObject([{ version: 1 }, { version: 10 }]);
  await ok('DELETE', '/metadata/workflow/w/10');
  expect(await ok('GET', '/metadata/workflow/latest-versions')).toMatchObject([workflow]);
  expect([
    await statusOf('PUT', '/metadata/taskdefs', { name: 'new' }),
    await statusOf('POST', '/workflow', { name: 'none' }),
  ]).toEqual([404, 404]);
  const tasks = [
    task('e', 'EVENT'),
    task('p', 'SIMPLE', {}, { permissive: true }),
    task('j', 'JOIN'),
    inline('e', '1', { evaluatorType: 'python' }),
  ];
  const { body } = await call('POST', '/metadata/workflow/validate', { name: 'bad', tasks });
  expect(body.validationErrors.map(({ message }) => message)).toEqual(
    ['EVENT', 'permissive', 'JOIN', 'python', 'unique'].map((word) => expect.stringContaining(word)),
  );
});

test('a run is paused, rerun, restarted, terminated and removed', async () => {
  const conductor = await startConductor();
  const { call, ok } = conductor;
  await conductor.define('w', [task('a'), task('b', 'SIMPLE', { n: '${workflow.input.n}' })]);
  const id = await conductor.start('w', { n: 1 });
  const statusOf = async (method, action) => (await call(method, `/workflow/${id}${action}`)).status;
  expect([
    await statusOf('PUT', '/resume'),
    await statusOf('POST', '/retry'),
    await statusOf('POST', '/restart'),
  ]).toEqual([409, 404, 409]);
  await ok('PUT', `/workflow/${id}/pause`);
  await conductor.work('a');
  expect(await conductor.get(id)).toMatchObject({ status: 'PAUSED', tasks: [{ status: 'COMPLETED' }] });
  expect(await ok('PUT', '/workflow/bulk/resume', [id, 'none'])).toEqual({
    bulkSuccessfulResults: [id],
    bulkErrorResults: { none: expect.any(String) },
  });
  const { taskId } = await conductor.work('b');
  expect(await statusOf('DELETE', '')).toBe(409);
  await ok('POST', `/workflow/${id}/rerun`, { reRunFromTaskId: taskId, taskInput: { n: 2 } });
  expect(statuses(await conductor.get(id))).toEqual(['a COMPLETED', 'b SCHEDULED']);
  expect((await conductor.work('b', {}, 'FAILED_WITH_TERMINAL_ERROR')).inputData).toEqual({ n: 2 });
  await ok('DELETE', `/workflow/${id}?reason=late`);
  expect(await conductor.get(id)).toMatchObject({ status: 'TERMINATED', reasonForIncompletion: 'late' });
  await conductor.define('w', [task('c')], { version: 2 });
  expect(await statusOf('POST', '/restart?useLatestDefinitions=true')).toBe(204);
  expect(await conductor.get(id)).toMatchObject({ workflowVersion: 2, input: { n: 1 }, tasks: [{ taskType: 'c' }] });
  await ok('DELETE', `/workflow/${id}/terminate-remove`);
  expect([await statusOf('GET', ''), (await call('GET', '/tasks/poll/c')).status]).toEqual([404, 204]);
});

test('execute returns at a WAIT, a signal goes on to the end, and search finds the runs', async () => {
  const conductor = await startConductor();
  const { ok } = conductor;
  await conductor.define('w', [inline('i', '1'), task('wait', 'WAIT'), task('timed', 'WAIT', { duration: '0s' })], {
    outputParameters: { said: '${wait.output.said}' },
  });
  const blocked = await ok('POST', '/workflow/execute/w/0?waitForSeconds=60&returnStrategy=BLOCKING_TASK', {
    correlationId: 'a b',
  });
  expect(blocked).toMatchObject({ referenceTaskName: 'wait', targetWorkflowStatus: 'RUNNING', signalTimeout: false });
  const id = blocked.workflowId;
  expect(await ok('GET', '/workflow/running/w')).toEqual([id]);
  expect(await ok('POST', `/tasks/${id}/COMPLETED/signal/sync?timeoutMillis=60000`, { said: 'needle' })).toMatchObject({
    status: 'COMPLETED',
    output: { said: 'needle' },
  });
  const late = await conductor.run([task('t')], {}, { timeoutSeconds: 1, timeoutPolicy: 'TIME_OUT_WF' });
  const search = async (query, more = '') =>
    (await ok('GET', `/workflow/search?query=${encodeURIComponent(query)}${more}`)).results.map(
      (each) => each.workflowId,
    );
  expect(await search("workflowType = 'w' AND correlationId = 'a b' AND startTime > 0")).toEqual([id]);
  expect([await search('status IN (TIMED_OUT,PAUSED)'), await search('status=FAILED')]).toEqual([
    [late.workflowId],
    [],
  ]);
  expect([await search('workflowType=r*n'), await search('', '&freeText=NEEDLE')]).toEqual([[late.workflowId], [id]]);
  expect(await search('', '&sort=startTime:ASC&start=1')).toEqual([late.workflowId]);
  expect((await ok('GET', '/tasks/search?query=taskType=WAIT')).totalHits).toBe(2);
  expect(await ok('GET', '/workflow/w/correlated/a%20b?includeClosed=true')).toMatchObject([{ workflowId: id }]);
});

test('a known path with another method gives 405, and an unknown one 404', async () => {
  const { call } = await startConductor();
  expect((await call('GET', '/workflow/any/pause')).body).toMatchObject({ status: 405, retryable: false });
  expect((await call('POST', '/workflow/any/variables', {})).status).toBe(404);
});

test('a search that nothing can match finds nothing', async () => {
  const conductor = await startConductor();
  await conductor.run([task('n', 'NOOP')]);
  for (const query of ['status=NONE', 'workflowId=%00', 'workflowType=%00', 'correlationId=%00', 'startTime<0'])
    expect(await conductor.ok('GET', `/workflow/search?query=${query}`)).toEqual({ totalHits: 0, results: [] });
  expect(await conductor.ok('GET', '/workflow/search?size=0')).toEqual({ totalHits: 1, results: [] });
});
