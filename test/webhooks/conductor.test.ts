import { Webhook } from 'standardwebhooks';
import { expect, test } from 'vitest';
import { taskIdOf, taskWithin } from '../../src/edges/conductor/ids.js';
import { parseProperties } from '../../src/edges/conductor/notices/properties.js';
import { readNoticeSettings } from '../../src/edges/conductor/notices/settings.js';
import { createProject } from '../support/project.js';
import { startServer } from '../support/serve.js';
import { startStub } from '../support/stub.js';
import { startReceiver, until } from './support.js';

const prefix = 'conductor.status-notifier.notification.';
const propertiesOf = (values) =>
  Object.entries(values)
    .map(([name, value]) => `${prefix}${name}=${value}\n`)
    .join('');
const uuid = expect.stringMatching(/^[\da-f]{8}-[\da-f]{4}-4[\da-f]{3}-[89ab][\da-f]{3}-[\da-f]{12}$/);
const time = expect.stringMatching(/^2\d{3}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z$/);
const never = '1970-01-01T00:00:00.000Z';
const noStorage = { externalInputPayloadStoragePath: null, externalOutputPayloadStoragePath: null };

async function start(values, wrap = false) {
  const receiver = await startReceiver();
  const server = await startServer({
    'millrace.yaml': { edges: { conductor: { properties: 'application.properties', wrap } } },
    'application.properties': propertiesOf({ url: receiver.url, ...values }),
  });
  return { server, receiver };
}

function read(content, env = {}, warn = (_message) => {}) {
  return readNoticeSettings(createProject({ 'a.properties': content }).path('a.properties'), env, warn);
}

test("the pull request's example: a scheduled HTTP task and a completed workflow, field for field", async () => {
  const service = await startStub(() => ({ nation: 'Österreich 🏔' }));
  const values = { endpointTask: '', endpointWorkflow: '', subscribedTaskStatuses: 'SCHEDULED' };
  const { server, receiver } = await start(values, true);
  const step = { id: 'get_population_data', http: { url: `${service.url}/data` }, into: '.' };
  await server.register('testwf', { steps: [step] });
  const { id } = await server.submit('testwf');
  const [task, workflow] = await receiver.received(2);
  expect(task).toEqual({
    data: {
      ...{ ...noStorage, correlationId: null, domain: null, reasonForIncompletion: null, taskDescription: null },
      ...{ scheduledTime: time, startTime: time, updateTime: never, endTime: never },
      ...{ executionTime: 0, queueWaitTime: 0, retryCount: 0, workflowPriority: 0, status: 'SCHEDULED' },
      ...{ input: expect.stringContaining(`${service.url}/data`), output: '{}' },
      ...{ referenceTaskName: step.id, taskDefName: step.id, taskType: 'HTTP', workflowTaskType: 'HTTP' },
      ...{ taskId: uuid, workflowId: id, workflowType: 'testwf' },
    },
  });
  const output = '{"nation":"Österreich 🏔"}';
  expect(workflow).toEqual({
    data: {
      ...{ ...noStorage, correlationId: null, event: null, reasonForIncompletion: null, statusNotifier: null },
      ...{ startTime: time, updateTime: time, endTime: time },
      executionTime: Date.parse(workflow.data.endTime) - Date.parse(workflow.data.startTime),
      ...{ failedReferenceTaskNames: '', failedTaskNames: [], input: '{}', inputSize: 2 },
      ...{ output, outputSize: output.length, priority: 0, status: 'COMPLETED', version: 1 },
      ...{ workflowId: id, workflowType: 'testwf', createdBy: null, idempotencyKey: null },
      ...{ taskToDomain: {}, parentWorkflowId: '', classifier: 'workflow' },
    },
  });
  const { secret } = await server.ok('GET', '/v1/webhooks/conductor-status-notifier/secret');
  for (const { url, headers, text, body } of receiver.calls) {
    expect([url, headers['content-type'], headers.accept]).toEqual(['/', 'application/json', 'application/json']);
    expect(text).toMatch(/^[ -~]+$/);
    expect(new Webhook(secret).verify(text, headers)).toEqual(body);
  }
});

test('every subscribed status fires, flat and in order, at the URLs that Conductor would use', async () => {
  const { server, receiver } = await start({
    endpointTask: '/task',
    'subscribed-task-statuses': 'SCHEDULED, IN_PROGRESS,FAILED,CANCELED',
    subscribedWorkflowStatuses: 'RUNNING,PAUSED,RESUMED,RETRIED,TERMINATED,FAILED,FINALIZED',
    headerPrefer: 'X-Key',
    headerPreferValue: 'sesame',
  });
  await server.register('p', { steps: [{ id: 'w', worker: { queue: 'q' }, retry: { attempts: 2, delay: '1ms' } }] });
  const { id } = await server.submit('p');
  for (const _attempt of [1, 2]) {
    const { tasks } = await server.ok('POST', '/v1/queues/q/claim', { wait: '30s' });
    await server.ok('POST', `/v1/tasks/${tasks[0].id}/fail`, { message: 'x'.repeat(600), retry: true });
  }
  await server.ended(id);
  for (const verb of ['retry', 'pause', 'resume', 'cancel']) await server.ok('POST', `/v1/jobs/${id}/${verb}`);
  await until(async () => (await server.ok('GET', '/v1/webhooks/conductor-status-notifier')).pending === 0);
  const attempt = ['//task SCHEDULED', '//task IN_PROGRESS', '//task FAILED'];
  expect(receiver.calls.map(({ url, body }) => `${url} ${body.status}`)).toEqual([
    ...['/null RUNNING', ...attempt, ...attempt, '/null FAILED', '/null FAILED', '/null RUNNING', '//task SCHEDULED'],
    ...['/null PAUSED', '/null RUNNING', '//task CANCELED', '/null TERMINATED', '/null TERMINATED'],
  ]);
  const bodies = receiver.calls.map(({ body }) => body);
  expect(bodies[0].endTime).toBeNull();
  expect(bodies[1]).toMatchObject({ taskType: 'w', workflowTaskType: 'SIMPLE', startTime: never, retryCount: 0 });
  expect(bodies[6]).toMatchObject({ startTime: time, endTime: time, retryCount: 1 });
  expect(bodies[6].reasonForIncompletion).toHaveLength(500);
  expect(new Set(bodies.flatMap(({ taskId }) => taskId ?? [])).size).toBe(3);
  expect(bodies[8]).toMatchObject({ failedReferenceTaskNames: 'w', failedTaskNames: ['w'] });
  expect(receiver.calls[0].headers['x-key']).toBe('sesame');
});

test("a task's id is a UUID from which its job gives the task back", () => {
  const job = 'f3e5c928-3d26-4f79-bf00-000000000039';
  const tasks = ['1', '2', 's1', 's2', '2000000000'];
  const ids = tasks.map((task) => taskIdOf(job, task));
  expect(ids).toEqual(tasks.map(() => uuid));
  expect(ids.map((id) => taskWithin(job, id))).toEqual(tasks);
  for (const other of [job, 'nonsense', taskIdOf(job.replace(/9$/, '8'), 1)]) {
    expect(taskWithin(job, other)).toBeUndefined();
  }
});

test('properties are read as Java reads them', () => {
  const text =
    '# a \\\n ! b\n\n  one = 1\rtwo:2 \r\nthree 3\\\n   4\nfo\\ ur\\==\\u00e9\\t\\\\\nfive\nurl=http\\://a/#b\\';
  expect(parseProperties(text).map(({ key, value, line }) => [key, value, line])).toEqual([
    ['one', '1', 4],
    ['two', '2 ', 5],
    ['three', '34', 6],
    ['fo ur=', 'é\t\\', 8],
    ['five', '', 9],
    ['url', 'http://a/#b', 10],
  ]);
});

test("a split's copies are left out of a notice past 32 MB", async () => {
  const { server, receiver } = await start({});
  await server.register('wide', { steps: [{ id: 'pages', split: { in: '${doc.pages}', as: 'page' } }] });
  await server.submit('wide', { text: 'x'.repeat(2 ** 20), pages: Array(40).fill(1) });
  const [{ output }] = await receiver.received(1);
  const omitted = JSON.parse(output).documents.map((each) => each.$omitted ?? false);
  expect(omitted).toEqual([...Array(31).fill(false), ...Array(9).fill(true)]);
});

test('a file gives the same settings however it was saved', async () => {
  const text = `${propertiesOf({ url: 'http://127.0.0.1:1', endpointTask: 't ' })}# Müller\n`;
  const expected = {
    urls: { task: 'http://127.0.0.1:1/t', workflow: 'http://127.0.0.1:1/null' },
    statuses: { task: [], workflow: ['COMPLETED', 'TERMINATED'] },
    headers: { accept: 'application/json' },
  };
  const saved = [text, `\ufeff${text}`, text.replaceAll('\n', '\r\n'), Buffer.from(text, 'latin1')];
  for (const content of saved) expect(await read(content)).toEqual(expected);
  await expect(read(Buffer.from(`\ufeff${text}`, 'utf16le'))).rejects.toThrow('save the file as UTF-8');
});

test('placeholders are filled in, and mistakes name their line', async () => {
  const text = `base=/x\n${propertiesOf({ url: 'http://${HOST}:${PORT:81}${base}', requestRetryIntervalMs: 5, ulr: '' })}`;
  const warnings = [];
  const settings = await read(text, { HOST: 'localhost' }, (message) => warnings.push(message));
  expect(settings.urls.task).toBe('http://localhost:81/x/null');
  expect(warnings).toEqual([expect.stringMatching(/:4: .*ulr/)]);
  await expect(read(text)).rejects.toThrow(/a\.properties:2.*\$\{HOST\}/);
  await expect(read(propertiesOf({ subscribedTaskStatuses: 'scheduled' }))).rejects.toThrow('no status "scheduled"');
  expect(await read('conductor.db.type=redis')).toBeUndefined();
});
