import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { DefinitionError, definePipeline, loadPipeline, run } from '#dist/index.js';
import { runSteps } from '../steps/support.js';
import { createProject, numbered } from '../support/project.js';
import { startStub } from '../support/stub.js';

test('results come in input order, failures among them', async () => {
  async function* documents() {
    yield* numbered(5);
  }
  async function work({ id }) {
    await sleep(25 - id * 5);
    if (id === 2) throw Object.assign(new Error('no good'), { retry: false });
  }
  const { results, summary, project } = await runSteps([{ id: 'work', function: work }], documents());
  expect(results.map(({ position }) => position)).toEqual([0, 1, 2, 3, 4]);
  expect(results[2]).toMatchObject({ status: 'failed', outputs: [], error: { step: 'work', message: 'no good' } });
  expect(summary).toMatchObject({ completed: 4, failed: 1, causes: [{ step: 'work', count: 1 }] });
  expect(summary.failedFile).toContain(project.folder);
});

test('an aborted run resumes, and reports the earlier results too', async () => {
  const controller = new AbortController();
  const seen = [];
  function work({ id }) {
    if (seen.push(id) === 3) controller.abort();
  }
  const definition = {
    services: { one: { concurrency: 1 } },
    steps: [{ id: 'work', function: { use: work, service: 'one' } }],
  };
  const { summary, project } = await runSteps(definition, numbered(10), { signal: controller.signal });
  expect(summary.interruption).toMatchObject({ kind: 'signal' });
  expect((await runSteps(definition, numbered(10), { project })).outputs).toEqual(numbered(10));
  expect(seen).toHaveLength(10);
});

test('a loaded pipeline takes its own environment, and can run twice', async () => {
  const stub = await startStub(({ body }) => ({ twice: body.id * 2 }));
  const steps = [{ id: 'ask', http: { service: 'api', body: '${doc}' }, into: '.' }];
  const project = createProject({
    'p.yaml': { services: { api: { url: '${env.API}' } }, steps },
    'in.jsonl': numbered(2),
  });
  const pipeline = await loadPipeline(project.path('p.yaml'), { env: { API: stub.url } });
  for (const output of ['first.jsonl', 'second.jsonl']) {
    await run(pipeline, { input: project.path('in.jsonl'), output: project.path(output), data: project.path('data') });
    expect(project.lines(output)).toEqual([
      { id: 0, twice: 0 },
      { id: 1, twice: 2 },
    ]);
  }
  expect(stub.calls).toHaveLength(4);
});

test('an error in onResult rejects the run, which can be resumed', async () => {
  const project = createProject();
  const onResult = () => Promise.reject(new Error('the sink is full'));
  await expect(runSteps([], numbered(2), { project, onResult })).rejects.toThrow('the sink is full');
  expect((await runSteps([], numbered(2), { project })).outputs).toEqual(numbered(2));
});

test('mistakes say where they are', async () => {
  const error = await definePipeline('steps:\n  - id: a\n    sett: 1\n').catch((thrown) => thrown);
  expect(error).toBeInstanceOf(DefinitionError);
  expect(error.mistakes).toMatchObject([{ line: 3, column: 5, message: expect.stringContaining('"sett"') }]);
});

test('an inline function is part of what identifies a batch, in either form', async () => {
  const identity = async (code) => (await definePipeline({ steps: [{ id: 'a', function: code }] })).identity;
  expect(await identity(() => 1)).not.toBe(await identity(() => 2));
  expect(await identity({ use: () => 1 })).not.toBe(await identity({ use: () => 2 }));
  expect(await identity({ use: () => 1 })).toBe(await identity({ use: () => 1 }));
});
