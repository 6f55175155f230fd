import { expect, test } from 'vitest';
import { runIn, takeCalls, until } from '../run/helpers.js';
import { createProject, numbered } from '../support/project.js';
import { reply, startStub } from '../support/stub.js';
import { callWith, failedWith, keysOf } from './helpers.js';

const convert = (poll = {}) => ({
  path: '/submit',
  body: { id: '${doc.id}' },
  poll: {
    path: '/status',
    query: { task: '${handle.task}' },
    every: '5ms',
    until: "${result.state === 'done'}",
    failWhen: "${result.state === 'failed'}",
    // biome-ignore lint/suspicious/noThenProperty: a key of the pipeline file
    then: { path: '/result', query: { task: '${handle.task}' } },
    ...poll,
  },
});

/** Accepts work, and answers its nth poll with `status(n)`. Knows no task but its own. */
async function startConverter(status = (polls) => ({ state: polls < 3 ? 'busy' : 'done' })) {
  const open = new Map();
  let openMax = 0;
  const stub = await startStub(({ path, body, query }, { port, calls }) => {
    if (path === '/submit') {
      const task = `${port}/${calls.length}`;
      openMax = Math.max(openMax, open.set(task, { id: body.id, polls: 0 }).size);
      return reply(202, { task });
    }
    const work = open.get(query.task);
    if (!work) return reply(404);
    if (path === '/status') return status(++work.polls);
    open.delete(query.task);
    return { converted: work.id };
  });
  return { stub, openMax: () => openMax };
}

const one = { documents: [{ id: 0 }] };
const converted = (count) => numbered(count).map(({ id }) => ({ converted: id }));

test('submits, polls and fetches, holding its slot throughout', async () => {
  const { stub, openMax } = await startConverter();
  const { results } = await callWith(
    stub,
    { http: convert() },
    { documents: numbered(8), service: { concurrency: 2 } },
  );
  expect(results).toEqual(converted(8));
  expect([takeCalls(stub), openMax()]).toEqual([{ '/submit': 8, '/status': 24, '/result': 8 }, 2]);
});

test('without "then", the last poll is the result', async () => {
  const { stub } = await startConverter();
  const { then: _then, ...poll } = convert().poll;
  expect((await callWith(stub, { http: { ...convert(), poll } }, one)).results).toEqual([{ state: 'done' }]);
});

test('after kill -9 it polls the same address again, and submits nothing', async () => {
  let state = 'busy';
  const stubs = [(await startConverter(() => ({ state }))).stub, (await startConverter(() => ({ state }))).stub];
  const calls = (path) => stubs.flatMap((stub) => stub.calls).filter((call) => call.path === path);
  const pipeline = {
    name: 'test',
    services: { nlp: { url: stubs.map(({ url }) => url) } },
    steps: [{ id: 'a', http: { service: 'nlp', ...convert() } }],
    output: '${steps.a}',
  };
  const project = createProject({ 'pipeline.yaml': pipeline, 'docs.jsonl': numbered(4) });
  const running = project.startRun();
  await until(() => new Set(calls('/status').map(({ query }) => query.task)).size === 4);
  running.child.kill('SIGKILL');
  await running.ended;
  state = 'done';
  pipeline.services.nlp.url.reverse();
  await runIn(project, pipeline);
  expect(project.lines('out.jsonl')).toEqual(converted(4));
  expect(calls('/submit')).toHaveLength(4);
  expect(stubs.map((stub) => stub.calls.length > 0)).toEqual([true, true]);
});

test('after kill -9 open handles keep their slots from earlier documents', async () => {
  let state = 'busy';
  const { stub, openMax } = await startConverter(() => ({ state }));
  const pipeline = {
    name: 'test',
    services: { nlp: { url: stub.url, concurrency: 2 } },
    steps: [
      { id: 'late', when: '${doc.id < 2}', wait: { for: '1ms' } },
      { id: 'a', http: { service: 'nlp', ...convert() } },
    ],
    output: '${steps.a}',
  };
  const project = createProject({ 'pipeline.yaml': pipeline, 'docs.jsonl': numbered(4) });
  const running = project.startRun();
  await until(() => stub.calls.filter(({ path }) => path === '/status').length > 20);
  running.child.kill('SIGKILL');
  await running.ended;
  state = 'done';
  await runIn(project, pipeline);
  expect([project.lines('out.jsonl'), openMax()]).toEqual([converted(4), 2]);
});

test('forgotten work is submitted again under a new key, a bounded number of times', async () => {
  const { stub } = await startConverter(() => reply(404));
  expect((await callWith(stub, { http: convert() }, one)).results).toMatchObject([failedWith('poll.lost')]);
  const keys = keysOf(stub.calls.filter(({ path }) => path === '/submit'));
  expect([keys.length, new Set(keys).size]).toEqual([4, 4]);
});

test('a failed or garbled poll does not cost the work', async () => {
  const garbled = reply(200, '{', { 'content-type': 'application/json' });
  const { stub } = await startConverter((polls) => [reply(500), garbled][polls - 1] ?? { state: 'done' });
  expect((await callWith(stub, { http: convert() }, one)).results).toEqual(converted(1));
  expect(takeCalls(stub)['/submit']).toBe(1);
});

test('failWhen fails the document with the reply', async () => {
  const { stub } = await startConverter(() => ({ state: 'failed', why: 'encrypted' }));
  const { results } = await callWith(stub, { http: convert() }, one);
  expect(results).toMatchObject([failedWith('poll.failed', { reply: expect.stringContaining('encrypted') })]);
  expect(takeCalls(stub)).toEqual({ '/submit': 1, '/status': 1 });
});

test('a first reply with no handle in it is a bad reply', async () => {
  const stub = await startStub(() => ({ message: 'queue full' }));
  const { results } = await callWith(stub, { http: convert() }, one);
  expect(results).toMatchObject([failedWith('poll', { message: expect.stringContaining('handle.task') })]);
  expect(takeCalls(stub)).toEqual({ '/submit': 3 });
});

test("the step's timeout is for the whole", async () => {
  const { stub } = await startConverter(() => ({ state: 'busy' }));
  const step = { http: convert(), timeout: '200ms', retry: { attempts: 1 } };
  const { results, ms } = await callWith(stub, step, { ...one, service: { timeout: '1m' } });
  expect(results).toMatchObject([failedWith('timeout', { message: expect.stringContaining('not done within') })]);
  expect(ms).toBeGreaterThan(190);
});

test("a link in a reply gets the service's credentials only at its own origin", async () => {
  const storage = await startStub(() => 'text');
  const stub = await startStub(({ path }) => ({
    link: path === '/v1/submit' ? 'tasks/1' : `${storage.url}/f?sig=a%2Fb`,
  }));
  // biome-ignore lint/suspicious/noThenProperty: a key of the pipeline file
  const poll = { url: '${handle.link}', every: '1ms', until: true, then: { url: '${result.link}' } };
  const service = { url: `${stub.url}/v1`, headers: { authorization: 'Bearer abcdefgh' } };
  expect((await callWith(stub, { http: { path: '/submit', poll } }, { service })).results).toEqual(['text']);
  expect(stub.calls[1]).toMatchObject({ path: '/v1/tasks/1', headers: service.headers });
  expect([storage.calls[0].url, storage.calls[0].headers.authorization]).toEqual(['/f?sig=a%2Fb', undefined]);
});

test('a stated ceiling is reached before the first work is done', async () => {
  let submitted = 0;
  const stub = await startStub(({ path }) => (path === '/submit' ? { id: ++submitted } : { done: submitted >= 20 }));
  const http = {
    path: '/submit',
    body: {},
    poll: { path: '/status/${handle.id}', every: '20ms', until: '${result.done}' },
  };
  const documents = Array.from({ length: 20 }, () => ({}));
  expect((await callWith(stub, { http }, { documents, service: { concurrency: 20 } })).completed).toBe(20);
});
