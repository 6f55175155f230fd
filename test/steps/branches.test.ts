import { describe, expect, test, vi } from 'vitest';
import { createProject } from '../support/project.js';
import { reply, startStub } from '../support/stub.js';
import { patiently, post, runSteps } from './support.js';

describe('switch', () => {
  test('runs the first branch that matches, and is skipped if none does', async () => {
    const branches = [
      { when: '${doc.n > 10}', steps: [{ id: 'label', set: 'large' }] },
      { when: '${doc.n > 1}', steps: [{ id: 'label', set: 'small' }] },
    ];
    const steps = [
      { id: 'size', switch: branches, into: 'size' },
      { id: 'seen', set: '${steps.label ?? null}', into: 'seen' },
    ];
    expect((await runSteps(steps, [{ n: 20 }, { n: 5 }, { n: 0 }])).outputs).toEqual([
      { n: 20, size: 'large', seen: 'large' },
      { n: 5, size: 'small', seen: 'small' },
      { n: 0, seen: null },
    ]);
  });

  test('a default branch must come last', async () => {
    await expect(runSteps([{ id: 'a', switch: [{ steps: [] }, { when: true, steps: [] }] }])).rejects.toThrow(
      /must come last/,
    );
  });
});

describe('parallel', () => {
  test('branches run at once on a snapshot, and their writes are merged', async () => {
    const stub = await startStub(async ({ path }) => {
      await vi.waitUntil(() => stub.calls.length === 2, patiently);
      return path;
    });
    const parallel = {
      left: [post('a', stub, {}, { into: 'meta.a' })],
      right: [post('b', stub, {}, { into: 'meta.b' }), { id: 'sees', set: '${Object.keys(doc.meta)}' }],
    };
    const { outputs } = await runSteps([{ id: 'both', parallel, into: 'both' }]);
    expect(outputs).toEqual([{ meta: { a: '/a', b: '/b' }, both: { left: '/a', right: ['b'] } }]);
  });

  test('overlapping writes fail at the join', async () => {
    const parallel = { left: [{ id: 'a', set: {}, into: 'meta' }], right: [{ id: 'b', set: 1, into: 'meta.b' }] };
    expect((await runSteps([{ id: 'both', parallel }])).errors).toMatchObject([{ step: 'both', code: 'conflict' }]);
  });

  test('a retry repeats only the branch that failed', async () => {
    let broken = true;
    const stub = await startStub(({ path }) => (broken && path === '/b' ? reply(422) : path));
    const steps = [{ id: 'both', parallel: { a: [post('a', stub, {})], b: [post('b', stub, {})] }, into: '.' }];
    const { project, errors } = await runSteps(steps);
    expect(errors).toMatchObject([{ step: 'b', code: 'http.422' }]);
    broken = false;
    expect((await runSteps(steps, [{}], { project })).outputs).toEqual([{ a: '/a', b: '/b' }]);
    expect(stub.calls.map(({ path }) => path).sort()).toEqual(['/a', '/b', '/b']);
  });
});

describe('loop', () => {
  test('a turn reads the one before, until the condition holds', async () => {
    const stub = await startStub(({ body }) => ({ next: body.cursor < 20 ? body.cursor + 10 : null }));
    const steps = [post('page', stub, { cursor: '${steps.page?.next ?? 0}', turn: '${index}' })];
    const { outputs } = await runSteps([
      { id: 'pages', loop: { steps, until: '${output.next === null}' }, into: 'last' },
    ]);
    expect(outputs).toEqual([{ last: { next: null } }]);
    expect(stub.calls.map(({ body }) => [body.turn, body.cursor].join())).toEqual(['0,0', '1,10', '2,20']);
    expect(new Set(stub.calls.map(({ headers }) => headers['idempotency-key'])).size).toBe(3);
  });

  test('max alone is a count, and with until a limit that can be raised', async () => {
    const steps = [{ id: 'add', set: '${doc.n + 1}', into: 'n' }];
    expect((await runSteps([{ id: 'turns', loop: { steps, max: 2000 } }], [{ n: 0 }])).outputs).toEqual([{ n: 2000 }]);
    const limited = (max) => [{ id: 'turns', loop: { steps, max, until: '${doc.n === 5}' } }];
    const { errors, project } = await runSteps(limited(3), [{ n: 0 }]);
    expect(errors).toMatchObject([{ step: 'turns', code: 'limit.turns' }]);
    expect((await runSteps(limited(9), [{ n: 0 }], { project })).outputs).toEqual([{ n: 5 }]);
  });
});

describe('stop', () => {
  test('ends a job as completed, dropped or failed, from any depth', async () => {
    const stops = ['completed', 'dropped', 'failed'].map((status) => ({
      id: status,
      when: `\${doc.end === '${status}'}`,
      stop: { status, reason: 'asked for ${doc.end}' },
    }));
    const steps = [
      { id: 'nested', loop: { max: 1, steps: stops } },
      { id: 'late', set: true, into: 'late' },
    ];
    const { results } = await runSteps(
      steps,
      ['completed', 'dropped', 'failed', 'no'].map((end) => ({ end })),
    );
    expect(results).toEqual([
      { position: 0, status: 'completed', outputs: [{ end: 'completed' }], reason: 'asked for completed' },
      { position: 1, status: 'dropped', outputs: [], reason: 'asked for dropped' },
      {
        position: 2,
        status: 'failed',
        outputs: [],
        error: { step: 'failed', code: 'stop', message: 'asked for failed' },
      },
      { position: 3, status: 'completed', outputs: [{ end: 'no', late: true }] },
    ]);
  });
});

describe('call', () => {
  const double = { steps: [{ id: 'twice', set: '${doc.n * 2}' }], output: '${steps.twice}' };

  test('runs another file on its own input, also twice', async () => {
    const project = createProject({ 'lib/double.yaml': double });
    const steps = [
      { id: 'first', call: { pipeline: 'lib/double' } },
      { id: 'second', call: { pipeline: './lib/double.yaml', input: { n: '${steps.first}' } }, into: 'n' },
    ];
    const { outputs, summary } = await runSteps(steps, [{ n: 3 }], { project });
    expect(outputs).toEqual([{ n: 12 }]);
    expect(summary.steps).toContainEqual(expect.objectContaining({ step: 'double.twice', completed: 2 }));
  });

  test("its failure or drop is the caller's", async () => {
    const steps = [
      { id: 'bad', when: '${doc.bad}', stop: 'failed' },
      { id: 'drop', stop: 'dropped' },
    ];
    const project = createProject({ 'inner.yaml': { steps } });
    const { results } = await runSteps([{ id: 'a', call: { pipeline: 'inner' } }], [{ bad: true }, {}], { project });
    expect(results.map(({ status }) => status)).toEqual(['failed', 'dropped']);
  });

  test('a cycle or a missing file is a mistake', async () => {
    const calling = (pipeline) => ({ steps: [{ id: 'a', call: { pipeline } }] });
    const project = createProject({ 'one.yaml': calling('two'), 'two.yaml': calling('one') });
    await expect(runSteps(calling('one'), [], { project })).rejects.toThrow(/two\.yaml:\d+:\d+.*cannot call itself/);
    await expect(runSteps(calling('three'), [], { project })).rejects.toThrow(/no pipeline file/);
  });

  test('editing the called file starts a new batch, which reuses identical calls', async () => {
    const stub = await startStub(() => ({}));
    const inner = (version) => ({ steps: [post('ask', stub, { n: '${doc.n}' })], output: { version } });
    const project = createProject({ 'inner.yaml': inner(1) });
    const steps = [{ id: 'a', call: { pipeline: 'inner' }, into: '.' }];
    await runSteps(steps, [{ n: 1 }, { n: 2 }], { project, limit: 1 });
    project.write('inner.yaml', inner(2));
    const { outputs, notices } = await runSteps(steps, [{ n: 1 }, { n: 2 }], { project });
    expect(notices[0]).toMatch(/steps changed/);
    expect(outputs.map(({ version }) => version)).toEqual([2, 2]);
    expect(stub.calls).toHaveLength(2);
  });
});
