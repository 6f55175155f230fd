import { randomUUID } from 'node:crypto';
import { connect } from 'amqplib';
import { serveQueue, TransientError } from 'millrace/document-worker';
import { expect, onTestFinished, test, vi } from 'vitest';
import { readEnvelope, readReply, requestEnvelope } from '../../src/edges/document-worker/envelope.js';
import { patiently } from '../steps/support.js';
import { createProject } from '../support/project.js';
import { startServer } from '../support/serve.js';
import { describeWith } from '../support/servers.js';
import { example, inline, values } from './support.js';

const base64 = (text) => Buffer.from(text).toString('base64');

test('a request goes in an envelope of the lowest version that fits', () => {
  const address = { form: 'composite', taskId: 't', to: 'w-in' };
  expect(requestEnvelope({ document: {} }, address)).toEqual({
    ...{ version: 3, taskId: 't', taskClassifier: 'DocumentWorkerTask', taskApiVersion: 1 },
    ...{ taskData: base64('{"document":{}}'), taskStatus: 'NEW_TASK', context: {}, to: 'w-in' },
  });
  expect(requestEnvelope({ scripts: [inline('')] }, address).taskApiVersion).toBe(3);
  expect(requestEnvelope({ fields: {} }, { ...address, form: 'enrichment' }).taskClassifier).toBe('DocumentWorker');
});

test('only a success holds JSON', () => {
  expect(readReply({ taskStatus: 'RESULT_FAILURE', taskData: base64('{no') })).toEqual({
    status: 'RESULT_EXCEPTION',
    text: '{no',
  });
  expect(() => readReply({ taskStatus: 'RESULT_SUCCESS', taskData: base64('{no') })).toThrow('not JSON');
});

describeWith('rabbitmq', 'a worker on a queue', (url) => {
  async function setUp() {
    const base = randomUUID();
    const connection = await connect(url);
    const channel = await connection.createConfirmChannel();
    const used = new Set(['in', 'out', 'failed'].map((suffix) => `${base}-${suffix}`));
    onTestFinished(async () => {
      for (const queue of used) if (queue.startsWith(base)) await channel.deleteQueue(queue);
      await connection.close();
    });
    const publish = (body, headers = {}) => channel.sendToQueue(`${base}-in`, Buffer.from(body), { headers });
    return {
      base,
      publish,
      send(taskId, request, { headers = {}, ...more } = {}) {
        const form = request.fields ? 'enrichment' : 'composite';
        publish(JSON.stringify({ ...requestEnvelope(request, { form, taskId, to: `${base}-in` }), ...more }), headers);
      },
      async serve(worker, options = {}) {
        const server = await serveQueue(worker, { url, queue: `${base}-in`, ...options });
        onTestFinished(server.close);
      },
      async take(queue) {
        used.add(queue);
        await channel.assertQueue(queue, { arguments: { 'x-queue-type': 'quorum' } });
        return vi.waitUntil(() => channel.get(queue, { noAck: true }), patiently);
      },
      async reply(suffix) {
        const envelope = readEnvelope((await this.take(`${base}-${suffix}`)).content);
        return { ...envelope, ...readReply(envelope) };
      },
    };
  }

  async function serverFor({ base }, settings = {}, more = {}) {
    const server = await startServer({ 'millrace.yaml': { amqp: { url } } });
    await server.register('p', {
      steps: [{ id: 'hop', documentWorker: { queue: `${base}-in`, ...settings }, ...more }],
    });
    return server;
  }

  test("a step's reply that comes while the server is down is applied once, and reads back as a log", async () => {
    const broker = await setUp();
    const server = await serverFor(broker);
    const { id } = await server.submit('p', { fields: { A: values('1') } });
    const request = JSON.parse((await broker.take(`${broker.base}-in`)).content);
    await vi.waitUntil(async () => (await server.job(id)).tasks[0].startedAt, patiently);
    await server.kill();
    // The worker gets its task twice, and the second as from one that numbers its replies.
    for (const suffix of ['', '.2*']) broker.publish(JSON.stringify({ ...request, taskId: request.taskId + suffix }));
    await broker.serve({ name: 'adder', processDocument: (document) => document.getField('A').add('2') });
    await server.start();
    expect((await server.ended(id)).document.fields).toEqual({ A: values('1', '2') });
    await vi.waitUntil(
      async () => (await server.ok('GET', '/v1/strays')).strays.some(({ job }) => job === id),
      patiently,
    );
    expect(await server.ok('GET', `/v1/jobs/${id}/change-log`)).toMatchObject({
      document: { fields: { A: values('1') } },
      changeLog: [{ name: expect.stringContaining('adder'), changes: [{ addFields: { A: values('2') } }] }],
    });
  });

  test('an invalid task on the failure queue fails its job at once, and a silent worker at the deadline', async () => {
    const broker = await setUp();
    const failureQueue = `${broker.base}-failed`;
    const server = await serverFor(broker, { failureQueue }, { timeout: '1s', retry: { attempts: 1 } });
    expect((await server.submit('p', {}, '?wait=60s')).error.code).toBe('timeout');
    await broker.take(`${broker.base}-in`);
    await server.register('p', {
      steps: [{ id: 'hop', documentWorker: { queue: `${broker.base}-in`, failureQueue } }],
    });
    const { id } = await server.submit('p');
    const request = JSON.parse((await broker.take(`${broker.base}-in`)).content);
    broker.publish(JSON.stringify({ ...request, taskClassifier: 'Other' }));
    await broker.serve({}, { failureQueue });
    const { error, tasks } = await server.ended(id);
    expect([error.code, tasks.length]).toEqual([expect.stringMatching(/invalid/i), 1]);
  });

  test('the command answers on the output queue', async () => {
    const broker = await setUp();
    const running = createProject().start(['document-worker', example('word-count.js'), '--amqp', url], {
      env: { CAF_WORKER_INPUT_QUEUE: `${broker.base}-in` },
    });
    await vi.waitUntil(() => running.stderr.includes('taking tasks'), patiently);
    broker.send(
      't1',
      { fields: { CONTENT: values('a b c') } },
      { correlationId: 'c', context: { k: 'dg==' }, priority: 3 },
    );
    const { content, properties } = await broker.take(`${broker.base}-out`);
    const envelope = JSON.parse(content);
    expect(properties).toMatchObject({ contentType: 'text/plain', deliveryMode: 2 });
    expect(envelope).toEqual({
      ...{
        version: 3,
        taskId: 't1',
        taskClassifier: 'DocumentWorker',
        taskApiVersion: 1,
        taskData: expect.any(String),
      },
      ...{ taskStatus: 'RESULT_SUCCESS', context: { k: 'dg==' }, to: `${broker.base}-out`, correlationId: 'c' },
      sourceInfo: { name: 'worker-wordcount', version: '1.0.0' },
    });
    expect(readReply(envelope).response.fieldChanges.WORD_COUNT.values).toEqual(values('3'));
    running.child.kill('SIGTERM');
    expect(await running.ended).toMatchObject({ code: 0 });
  });

  test('failures, invalid tasks, chosen queues and strays each go their way', async () => {
    const broker = await setUp();
    const { base } = broker;
    await broker.serve((document) => document.getReference() && document.addFailure('F', 'm'), {
      failureQueue: `${base}-failed`,
      concurrency: 1,
    });
    const routing = (call) => ({ scripts: [inline(`thisScript.getTask().getResponse().getSuccessQueue().${call}`)] });
    broker.send('no address', {}, { to: undefined });
    broker.send('silent', routing('disable()'));
    broker.send('failed', { document: { reference: 'bad' } });
    broker.send('too new', {}, { taskApiVersion: 4 });
    broker.send('routed', routing(`set('${base}-next')`));
    broker.send('stray', {}, { to: `${base}-next` });
    broker.send('plain', {}, { to: `${base}-IN` });
    expect(await broker.reply('out')).toMatchObject({ taskId: 'plain' });
    expect(await broker.reply('failed')).toMatchObject({ taskId: 'failed', status: 'RESULT_SUCCESS' });
    expect(await broker.reply('failed')).toMatchObject({ taskId: 'too new', status: 'INVALID_TASK' });
    expect(await broker.reply('next')).toMatchObject({ taskId: 'routed', to: `${base}-next` });
    expect(await broker.reply('next')).toMatchObject({ taskId: 'stray', taskStatus: 'NEW_TASK' });
  });

  test('a transient error is tried again until the deliveries run out, and nothing loops', async () => {
    const broker = await setUp();
    let calls = 0;
    const worker = (document) => {
      if (++calls === 1 || document.getReference()) throw new TransientError('later');
    };
    await broker.serve(worker, { concurrency: 1 });
    broker.send('once', {});
    broker.send('always', { document: { reference: 'bad' } }, { headers: { 'x-caf-worker-retry': 9 } });
    broker.publish('not an envelope');
    expect((await broker.reply('out')).response.changeLog).toEqual([{ name: 'millrace-worker:1.0.0' }]);
    expect((await broker.reply('out')).response.changeLog[0].changes).toMatchObject([
      { addFailure: { failureId: 'DW-PROCESSING_FAILED' } },
    ]);
    expect(calls).toBe(4);
    expect(JSON.parse((await broker.take('worker-rejected')).content).taskId).toBe('always');
    expect(String((await broker.take('worker-rejected')).content)).toBe('not an envelope');
  });
});
