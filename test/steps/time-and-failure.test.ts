import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test, vi } from 'vitest';
import { createProject } from '../support/project.js';
import { reply, startStub } from '../support/stub.js';
import { patiently, post, runSteps } from './support.js';

const now = (id) => ({ id, set: '${Date.now()}', into: id });

describe('wait', () => {
  test('waits for a time, or until a moment', async () => {
    const steps = [
      now('start'),
      { id: 'pause', wait: { for: '${doc.ms}ms' } },
      now('middle'),
      { id: 'past', wait: { until: '2001-01-01T00:00:00Z' } },
      { id: 'soon', wait: { until: '${doc.middle + 100}' } },
      now('end'),
    ];
    const { outputs, errors } = await runSteps(steps, [{ ms: 150 }, { ms: 'many' }]);
    expect(outputs[0].middle - outputs[0].start).toBeGreaterThanOrEqual(150);
    expect(outputs[0].end - outputs[0].middle).toBeGreaterThanOrEqual(100);
    expect(errors).toMatchObject([{ step: 'pause', code: 'expression' }]);
  });

  test.each([{ for: 30 }, { until: '2030-01-01 09:00' }, {}])('%j is a mistake', async (wait) => {
    await expect(runSteps([{ id: 'pause', wait }])).rejects.toThrow(/"for"|"until"/);
  });

  test('keeps its end across a crash', async () => {
    let holding = true;
    const stub = await startStub(() => (holding ? undefined : {}));
    // Begun again, it would last a day.
    const span = "${Date.now() - doc.start < 1 ? '1500ms' : '1d'}";
    const parallel = { sleeper: [{ id: 'pause', wait: { for: span } }], witness: [post('started', stub, {})] };
    const project = createProject({
      'pipeline.yaml': { steps: [now('start'), { id: 'both', parallel }, now('end')] },
      'docs.jsonl': [{}],
    });
    const first = project.startRun();
    await vi.waitUntil(() => stub.calls.length > 0, patiently);
    first.child.kill('SIGKILL');
    await first.ended;
    const killedAt = Date.now();
    holding = false;
    expect((await project.run()).code).toBe(0);
    const [{ start, end }] = project.lines('out.jsonl');
    expect(start).toBeLessThan(killedAt);
    expect(end - start).toBeGreaterThanOrEqual(1500);
  });
});

describe('deadlines', () => {
  const forever = { id: 'pause', wait: { for: '1d' } };

  test("a job's deadline ends a wait, and the items of a fan-out", async () => {
    const steps = [
      { id: 'each', when: '${doc.items}', forEach: { in: '${doc.items}', steps: [{ ...forever, id: 'inner' }] } },
      forever,
    ];
    const { errors } = await runSteps({ timeout: '200ms', steps }, [{}, { items: [1, 2] }]);
    expect(errors).toMatchObject([
      { step: 'pause', code: 'deadline' },
      { step: 'each', code: 'deadline' },
    ]);
  });

  test('a retry with a later deadline goes on from the call that was given up', async () => {
    let stuck = true;
    const steps = [
      {
        id: 'each',
        forEach: {
          in: [1, 2],
          steps: [{ id: 'work', function: (n, { signal }) => (stuck ? sleep(1e7, n, { signal }) : n) }],
        },
        into: 'ns',
      },
    ];
    const { errors, project } = await runSteps({ timeout: '200ms', steps });
    expect(errors).toMatchObject([{ code: 'deadline' }]);
    stuck = false;
    const { outputs, notices } = await runSteps({ timeout: '1h', steps }, [{}], { project });
    expect(notices[0]).toMatch(/Resuming/);
    expect(outputs).toEqual([{ ns: [1, 2] }]);
  });

  test('a timeout on a step that holds others can be survived', async () => {
    const steps = [
      { id: 'slow', loop: { max: 1, steps: [forever] }, timeout: '50ms', onError: 'continue' },
      { id: 'why', set: '${job.errors.slow.code}', into: 'why' },
    ];
    expect((await runSteps(steps)).outputs).toEqual([{ why: 'timeout' }]);
  });
});

describe('onFailure', () => {
  test('sees the error and earlier outputs; the job still fails, and can be retried', async () => {
    let broken = true;
    const stub = await startStub(({ path }) => (broken && path === '/ask' ? reply(422) : {}));
    const definition = {
      steps: [{ id: 'first', set: 'kept' }, post('ask', stub, {})],
      onFailure: [
        post(
          'alert',
          stub,
          { step: '${error.step}', code: '${error.code}', first: '${steps.first}' },
          { into: 'alert' },
        ),
      ],
    };
    const { errors, project } = await runSteps(definition);
    expect(errors).toMatchObject([{ step: 'ask', code: 'http.422' }]);
    expect(stub.calls[1].body).toEqual({ step: 'ask', code: 'http.422', first: 'kept' });
    broken = false;
    expect((await runSteps(definition, [{}], { project })).outputs).toEqual([{}]);
    expect(stub.calls.map(({ path }) => path)).toEqual(['/ask', '/alert', '/ask']);
  });

  test('runs after a deadline, and can complete the job', async () => {
    const onFailure = [
      { id: 'note', set: '${error.code}', into: 'note' },
      { id: 'rescue', stop: 'completed' },
    ];
    const { outputs } = await runSteps({ timeout: '50ms', steps: [{ id: 'pause', wait: { for: '1d' } }], onFailure });
    expect(outputs).toEqual([{ note: 'deadline' }]);
  });

  test('its own failure is added to the first', async () => {
    const { errors } = await runSteps({
      steps: [{ id: 'a', stop: 'failed' }],
      onFailure: [{ id: 'b', set: '${doc.no.such}' }],
    });
    expect(errors).toMatchObject([{ step: 'a', message: expect.stringContaining('then onFailure failed at b') }]);
  });
});
