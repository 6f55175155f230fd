import { expect, test } from 'vitest';
import { runIn } from '../run/helpers.js';
import { skippableClock } from '../support/clock.js';
import { createProject, numbered } from '../support/project.js';
import { startStub } from '../support/stub.js';
import { post, runSteps } from './support.js';

test('warnings are counted by their text, and the documents go on', async () => {
  const steps = [{ id: 'half', set: '${doc.id / 2}', warn: "${output % 1 > 0 && 'an odd id'}", into: 'half' }];
  const project = createProject({ 'pipeline.yaml': { steps }, 'docs.jsonl': numbered(5) });
  const { code, stderr } = await project.run();
  expect([code, project.lines('out.jsonl').length]).toEqual([0, 5]);
  expect(stderr).toContain('Warnings:\n  2 at half: an odd id\n');
});

test('a stop that fires is counted', async () => {
  const { summary } = await runSteps([{ id: 'odd', when: '${doc.id % 2}', stop: 'dropped' }], numbered(5));
  expect(summary.steps).toMatchObject([{ step: 'odd', completed: 2, skipped: 3 }]);
});

test('job.errors forgets a step that has since succeeded', async () => {
  const step = { id: 'try', set: '${index}', expect: '${output >= 2}', onError: 'continue' };
  const { outputs } = await runSteps([
    { id: 'again', loop: { steps: [step], until: '${!job.errors.try}' }, into: 'turn' },
  ]);
  expect(outputs).toEqual([{ turn: 2 }]);
});

test('a job that onFailure drops gives no copies', async () => {
  const steps = [
    { id: 'copies', split: { in: [1, 2], as: 'part' } },
    { id: 'first', set: '${item}', expect: '${output === 1}' },
  ];
  const { results } = await runSteps({ steps, onFailure: [{ id: 'drop', stop: 'dropped' }] });
  expect(results).toMatchObject([{ status: 'dropped', outputs: [] }]);
});

test("at the run's deadline the finished documents are written, and a resume does the rest", async () => {
  let healed = false;
  const stub = await startStub(({ body }) => (healed || body.id < 2 ? body : undefined));
  const definition = { runTimeout: '1h', steps: [post('ask', stub, { id: '${doc.id}' }, { timeout: '1d' })] };
  const project = createProject({ 'docs.jsonl': numbered(600) });
  const skip = skippableClock();
  const onProgress = ({ completed, failed }) => completed === 2 && failed === 0 && skip(3_600_000);
  expect(await runIn(project, definition, { onProgress })).toMatchObject({
    completed: 2,
    failed: 598,
    causes: [{ step: 'ask', code: 'deadline', count: 598 }],
  });
  expect(project.lines('out.jsonl')).toEqual(numbered(2));
  healed = true;
  expect(await runIn(project, definition)).toMatchObject({ completed: 600, earlier: 2 });
});

test('an input that was emptied by accident keeps the results for the next run', async () => {
  const stub = await startStub(({ body }) => body);
  const steps = [post('ask', stub, { id: '${doc.id}' })];
  const { project } = await runSteps(steps, numbered(5), { limit: 3 });
  await runSteps(steps, [], { project });
  expect((await runSteps(steps, numbered(5), { project })).summary.completed).toBe(5);
  expect(stub.calls).toHaveLength(5);
});

test('retry on a step that holds others is the default for those', async () => {
  const stub = await startStub(() => ({}));
  const ask = (id, more) => post(id, stub, {}, { expect: '${false}', onError: 'continue', ...more });
  const steps = [ask('inherits'), ask('own', { retry: { attempts: 1 } })];
  await runSteps([{ id: 'each', forEach: { in: [1], steps }, retry: { attempts: 2, delay: '1ms' } }]);
  expect(stub.calls.map(({ path }) => path)).toEqual(['/inherits', '/inherits', '/own']);
});
