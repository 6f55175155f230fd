import { expect, test } from 'vitest';
import { kafkaAt } from '../brokers/support.js';
import { describeWith } from '../support/servers.js';
import { reply, startStub } from '../support/stub.js';
import { child, fork, inline, startConductor, statuses, task, until } from './support.js';

const noRetry = { taskDefinition: { retryCount: 0 } };

test('the receiver of a one-task HTTP workflow hears that it is scheduled, and that the workflow completed', async () => {
  const stub = await startStub(() => ({ fact: 1 }));
  const properties = Object.entries({
    url: stub.url,
    endpointTask: 'task',
    endpointWorkflow: 'workflow',
    subscribedTaskStatuses: 'SCHEDULED',
  });
  const files = {
    'a.properties': properties
      .map(([name, value]) => `conductor.status-notifier.notification.${name}=${value}`)
      .join('\n'),
  };
  const conductor = await startConductor({ files, config: { edges: { conductor: { properties: 'a.properties' } } } });
  await conductor.define(
    'facts',
    [task('get', 'HTTP', { uri: `${stub.url}/fact`, method: 'GET' }, { name: 'fetch' })],
    { version: 3 },
  );
  const workflowId = await conductor.start('facts', { a: 1 }, { correlationId: 'c' });
  const { body: workflow } = await until(() => stub.calls.find(({ path }) => path === '/workflow'));
  const common = { workflowId, workflowType: 'facts', correlationId: 'c' };
  const { taskId } = (await conductor.get(workflowId)).tasks[0];
  expect(stub.calls.filter(({ path }) => path === '/task').map(({ body }) => body)).toMatchObject([
    { ...common, taskId, status: 'SCHEDULED', taskType: 'HTTP', taskDefName: 'fetch', referenceTaskName: 'get' },
  ]);
  expect(workflow).toMatchObject({ ...common, status: 'COMPLETED', version: 3, input: '{"a":1}' });
  expect(JSON.parse(workflow.output).response).toMatchObject({
    statusCode: 200,
    body: { fact: 1 },
    headers: { 'content-type': ['application/json'] },
  });
});

test('an HTTP task reaches a private address from input only where that is allowed', async () => {
  const [allowed, other] = [
    await startStub(({ path }) => (path === '/away' ? reply(302, '', { location: other.url }) : 'text')),
    await startStub(() => 1),
  ];
  const conductor = await startConductor({ config: { fetch: { allow: [`127.0.0.1:${allowed.port}`] } } });
  const get = (uri, input) => conductor.run([task('get', 'HTTP', { uri, method: 'GET' })], input);
  expect((await get('${workflow.input.url}', { url: allowed.url })).output.response.body).toBe('text');
  for (const run of [await get('${workflow.input.url}', { url: other.url }), await get(`${allowed.url}/away`)])
    expect(run.tasks[0]).toMatchObject({
      status: 'FAILED',
      outputData: { response: expect.stringContaining('fetch.allow') },
    });
  expect((await get(`${allowed.url}\${workflow.input.path}`, { path: `@127.0.0.1:${other.port}` })).status).toBe(
    'FAILED',
  );
  expect(other.calls).toEqual([]);
  expect((await get(`${other.url}/\${workflow.input.path}`, { path: 'a' })).output.response.body).toBe(1);
});

test('an HTTP task is retried by its definition, times out in silence, and may wait for an update', async () => {
  const stub = await startStub(({ path }, { calls }) =>
    path === '/silent' ? undefined : calls.length === 1 ? reply(503, 'busy') : { ok: true },
  );
  const conductor = await startConductor();
  await conductor.taskDefs({ name: 'post', retryCount: 1, retryDelaySeconds: 0 });
  await conductor.define('w', [
    task(
      'post',
      'HTTP',
      { http_request: { uri: stub.url, method: 'POST', body: { n: '${workflow.input.n}' } } },
      { asyncComplete: true },
    ),
    task('silent', 'HTTP', { uri: `${stub.url}/silent`, method: 'GET', readTimeOut: 50 }),
  ]);
  const id = await conductor.start('w', { n: 1 });
  const waiting = await conductor.when(id, ({ tasks }) => tasks[1]?.outputData.response);
  expect(statuses(waiting)).toEqual(['post FAILED', 'post IN_PROGRESS']);
  expect(stub.calls.map(({ body }) => body)).toEqual([{ n: 1 }, { n: 1 }]);
  await conductor.ok('POST', `/tasks/${id}/post/COMPLETED`, { more: 2 });
  const { tasks } = await conductor.ended(id);
  expect(tasks[1].outputData).toMatchObject({ response: { body: { ok: true } }, more: 2 });
  expect(tasks[2].reasonForIncompletion).toMatch('read timed out');
});

test('branches share variables and outputs, and a failure cancels the others', async () => {
  const conductor = await startConductor();
  const set = (name) => task(name, 'SET_VARIABLE', { last: name, [name]: true });
  await conductor.define(
    'w',
    fork(
      'f',
      [task('a'), set('one')],
      [set('two'), task('b'), task('c', 'SIMPLE', { a: '${a.output.n}', all: '${workflow.variables}' }, noRetry)],
      [task('d')],
    ),
    {
      variables: { first: 0 },
      outputParameters: { status: '${workflow.status}', c: '${c.output.half}' },
    },
  );
  const id = await conductor.start('w');
  await conductor.work('a', { n: 1 });
  await conductor.work('b');
  expect((await conductor.work('c', { half: 2 }, 'FAILED')).inputData).toEqual({
    a: 1,
    all: { first: 0, last: 'one', one: true, two: true },
  });
  const run = await conductor.ended(id);
  expect(run).toMatchObject({ status: 'FAILED', output: { status: 'FAILED', c: 2 }, failedReferenceTaskNames: ['c'] });
  expect(statuses(run)).toEqual(expect.arrayContaining(['d CANCELED', 'f_join CANCELED']));
  await conductor.ok('POST', `/workflow/${id}/retry`);
  expect([(await conductor.work('c')).retryCount, (await conductor.work('d')).retryCount]).toEqual([1, 1]);
  expect((await conductor.ended(id)).status).toBe('COMPLETED');
});

test('a loop goes over a list, and keeps its last iterations', async () => {
  const conductor = await startConductor();
  const body = [inline('twice', '$.item * 2', { item: '${loop.output.loopItem}' })];
  const tasks = [task('loop', 'DO_WHILE', { keepLastN: 2 }, { items: '${workflow.input.list}', loopOver: body })];
  const outputParameters = { loop: '${loop.output}' };
  const run = await conductor.run(tasks, { list: [1, 2, 3] }, { outputParameters });
  expect(run.output.loop).toEqual({
    iteration: 3,
    loopItem: 3,
    loopIndex: 2,
    2: { twice: { result: 4 } },
    3: { twice: { result: 6 } },
  });
  expect(statuses(run)).toEqual(['loop COMPLETED', 'twice__2 COMPLETED', 'twice__3 COMPLETED']);
  expect((await conductor.run(tasks, { list: [] }, { outputParameters })).output.loop).toEqual({ iteration: 0 });
});

test("a dynamic fork's tasks are the run's own, across a crash", async () => {
  const conductor = await startConductor();
  await conductor.taskDefs({ name: 'item', retryCount: 0, inputTemplate: { id: '${CPEWF_TASK_ID}' } });
  const input = { forkTaskName: 'item', forkTaskInputs: '${workflow.input.list}' };
  await conductor.define('w', [task('f', 'FORK_JOIN_DYNAMIC', input), task('join', 'JOIN')]);
  const id = await conductor.start('w', { list: [{ n: 1 }, 'two', { n: 3 }] });
  const first = await conductor.work('item', { done: 1 });
  expect(first).toMatchObject({
    workflowInstanceId: id,
    referenceTaskName: '_item_0',
    inputData: { n: 1, __index: 0, id: first.taskId },
  });
  await conductor.server.kill();
  await conductor.server.start();
  expect((await conductor.work('item', {}, 'FAILED')).inputData.input).toBe('two');
  expect(statuses(await conductor.ended(id))).toEqual([
    'f COMPLETED',
    '_item_0 COMPLETED',
    '_item_1 FAILED',
    '_item_2 CANCELED',
    'join CANCELED',
  ]);
  await conductor.ok('POST', `/workflow/${id}/retry`);
  await conductor.ok('POST', `/tasks/${id}/_item_2/COMPLETED`, { done: 3 });
  await conductor.work('item');
  expect((await conductor.ended(id)).output).toEqual({ _item_0: { done: 1 }, _item_2: { done: 3 } });
});

test('a dynamic fork may set variables, may be empty, and refuses what cannot run', async () => {
  const conductor = await startConductor();
  const keys = { dynamicForkTasksParam: 'tasks', dynamicForkTasksInputParamName: 'inputs' };
  const run = (tasks) =>
    conductor.run(
      [
        task('f', 'FORK_JOIN_DYNAMIC', { tasks: '${workflow.input.tasks}', inputs: { s: { v: 1 } } }, keys),
        task('join', 'JOIN'),
      ],
      { tasks },
    );
  expect(await run([task('s', 'SET_VARIABLE'), inline('i', '1 + 1')])).toMatchObject({
    variables: { v: 1 },
    output: { i: { result: 2 } },
  });
  expect((await run([])).status).toBe('COMPLETED');
  expect((await run([task('f')])).reasonForIncompletion).toMatch('unique');
  expect((await run([task('e', 'EVENT')])).reasonForIncompletion).toMatch('EVENT tasks are not supported');
});

test("within a loop, a forked task's output is read by its bare reference, and its variables last", async () => {
  const conductor = await startConductor();
  const keys = { dynamicForkTasksParam: 'tasks', dynamicForkTasksInputParamName: 'inputs' };
  const input = { tasks: [task('s', 'SET_VARIABLE'), inline('i', '1 + 1')], inputs: { s: '${loop.output.loopItem}' } };
  const loopOver = [task('f', 'FORK_JOIN_DYNAMIC', input, keys), task('join', 'JOIN')];
  const loop = task('loop', 'DO_WHILE', { _items: [{ a: 1 }, { b: 2 }] }, { loopOver });
  const { output, variables } = await conductor.run([loop], {}, { outputParameters: { i: '${i.output.result}' } });
  expect({ output, variables }).toEqual({ output: { i: 2 }, variables: { a: 1, b: 2 } });
});

test('a child is a run of its own, at the version that its parent started with, and ends with its parent', async () => {
  const conductor = await startConductor();
  await conductor.define('kid', [task('old', 'SIMPLE', { n: '${workflow.input.n}' })]);
  await conductor.define('w', [task('first'), child('a', 'kid', { n: 1 }), child('b', 'kid')]);
  const id = await conductor.start('w', {}, { correlationId: 'c', taskToDomain: { old: 'blue' } });
  await conductor.define('kid', [task('new')], { version: 2 });
  await conductor.work('first');
  const old = await conductor.poll('old', '?domain=blue');
  expect(old).toMatchObject({ inputData: { n: 1 }, correlationId: 'c', domain: 'blue', workflowType: 'kid' });
  await conductor.update(old, 'COMPLETED', { x: 1 });
  await conductor.server.kill();
  await conductor.server.start();
  const { tasks } = await conductor.when(id, (run) => run.tasks[2]?.subWorkflowId);
  expect(tasks[1].outputData).toEqual({ x: 1, subWorkflowId: old.workflowInstanceId });
  await conductor.ok('DELETE', `/workflow/${id}?reason=enough`);
  expect(await conductor.ended(tasks[2].subWorkflowId)).toMatchObject({
    status: 'TERMINATED',
    parentWorkflowId: id,
    parentWorkflowTaskId: tasks[2].taskId,
  });
});

test('a retry starts a new child, or goes on within the old one', async () => {
  const conductor = await startConductor();
  await conductor.define('kid', [task('a'), task('b', 'SIMPLE', {}, noRetry)]);
  await conductor.define('w', [child('sub', 'kid')]);
  const id = await conductor.start('w');
  const fail = async () => {
    const { workflowInstanceId } = await conductor.work('b', {}, 'FAILED');
    expect((await conductor.ended(id)).status).toBe('FAILED');
    return workflowInstanceId;
  };
  await conductor.work('a');
  const first = await fail();
  await conductor.ok('POST', `/workflow/${id}/retry`);
  await conductor.work('a');
  const second = await fail();
  expect(second).not.toBe(first);
  await conductor.ok('POST', `/workflow/${id}/retry?resumeSubworkflowTasks=true`);
  expect(await fail()).toBe(second);
  await conductor.ok('POST', `/workflow/${second}/retry`);
  await conductor.work('b');
  expect(statuses(await conductor.ended(id))).toEqual(['sub FAILED', 'sub COMPLETED']);
});

test('a definition reads only the variables that the operator listed', async () => {
  const env = { LISTED: 'yes', SECRET: 'no', CONDUCTOR_ENV_REGION: 'north' };
  const conductor = await startConductor({ env, config: { edges: { conductor: { env: ['LISTED'] } } } });
  const outputParameters = { all: ['${LISTED}', '${SECRET}', '${workflow.env.REGION}', '${workflow.env.SECRET}'] };
  expect((await conductor.run([task('n', 'NOOP')], {}, { outputParameters })).output.all).toEqual([
    'yes',
    null,
    'north',
    null,
  ]);
  await expect(conductor.define('w', [task('t', 'SIMPLE', { a: '${SECRET}' })])).rejects.toThrow('edges.conductor.env');
});

test("only an admin's definitions read the environment, and data never does", async () => {
  const token = 'an-admin-token-of-enough-length';
  const env = { KEY: 'secret', CONDUCTOR_ENV_KEY: 'secret', MILLRACE_ADMIN_TOKEN: token };
  const conductor = await startConductor({ env, token, config: { edges: { conductor: { env: ['KEY'] } } } });
  const reading = { keys: ['${KEY}', '${workflow.env.KEY}'] };
  await conductor.taskDefs({ name: 'item', inputTemplate: { own: '${KEY}' } });
  const items = { forkTaskName: 'item', forkTaskInputs: '${workflow.input.items}' };
  await conductor.define('w', [task('f', 'FORK_JOIN_DYNAMIC', items), task('join', 'JOIN')]);
  await conductor.start('w', { items: [reading] });
  expect((await conductor.poll('item')).inputData).toEqual({ keys: [null, null], own: 'secret', __index: 0 });

  const submitter = await conductor.server.ok('POST', '/v1/tokens', { name: 'submit', role: 'submit' });
  const workflowDef = { name: 'inline', tasks: [task('n', 'NOOP')], outputParameters: reading };
  const keysFor = async (own) => {
    const headers = { 'x-authorization': own, 'content-type': 'application/json' };
    const request = { method: 'POST', headers, body: JSON.stringify({ workflowDef }) };
    const started = await fetch(`${conductor.server.url}/api/workflow`, request);
    return (await conductor.ended(await started.text())).output.keys;
  };
  expect(await keysFor(submitter.token)).toEqual([null, null]);
  expect(await keysFor(token)).toEqual(['secret', 'secret']);
});

describeWith('kafka', 'KAFKA_PUBLISH', (address) => {
  test('publishes JSON, with a key as its serializer has it', async () => {
    const kafka = kafkaAt(address);
    const topic = await kafka.topic();
    const keySerializer = 'org.apache.kafka.common.serialization.IntegerSerializer';
    const kafka_request = {
      bootStrapServers: address,
      topic,
      value: 'text',
      key: '123',
      keySerializer,
      headers: { 'x-a': 'b' },
    };
    const conductor = await startConductor();
    expect((await conductor.run([task('k', 'KAFKA_PUBLISH', { kafka_request })])).status).toBe('COMPLETED');
    const { records } = kafka.read(topic, { from: 'earliest' });
    const { key, value } = await until(() => records[0]);
    expect([key.readInt32BE(), String(value)]).toEqual([123, '"text"']);
    const fromInput = { kafka_request: { ...kafka_request, bootStrapServers: '${workflow.input.address}' } };
    expect((await conductor.run([task('k', 'KAFKA_PUBLISH', fromInput)], { address })).reasonForIncompletion).toMatch(
      'fetch.allow',
    );
  });

  test('takes a broker from data only if the allow list has it as it is written', async () => {
    const kafka_request = {
      bootStrapServers: '${workflow.input.broker}',
      topic: await kafkaAt(address).topic(),
      value: 1,
    };
    const conductor = await startConductor({ config: { fetch: { allow: ['127.0.0.0/8', '::1/128'] } } });
    const publishTo = (host) =>
      conductor.run([task('k', 'KAFKA_PUBLISH', { kafka_request })], { broker: address.replace(/.*:/, `${host}:`) });
    expect((await publishTo('127.0.0.1')).status).toBe('COMPLETED');
    expect((await publishTo('localhost')).reasonForIncompletion).toMatch('fetch.allow');
  });
});
