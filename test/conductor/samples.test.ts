import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { createProject } from '../support/project.js';
import { reply, startStub } from '../support/stub.js';
import { startConductor, statuses, task } from './support.js';

const folder = join(import.meta.dirname, '../../../shared/samples/conductor');
const refused = {
  'kitchensink.json': 'EVENT',
  'fork_join_permissive_integration_test.json': 'permissive',
  'nested_fork_join_integration_test.json': 'joinOn',
};

test('check tells which definitions in a folder will run', async () => {
  const good = JSON.stringify({ name: 'good', tasks: [task('t')] }, null, 2);
  const project = createProject({
    'defs/good.json': `\uFEFF${good.replaceAll('\n', '\r\n')}`,
    'defs/more/list.json': JSON.stringify([
      { name: 'bad', tasks: [task('e', 'EVENT')] },
      { name: 't', retryCount: 1 },
    ]),
    'comma.json': good.replace(/\}$/, ',}'),
    'defs/package.json': '{"name": "other"}',
  });
  const checking = project.start(['check', 'defs', 'comma.json']);
  await checking.ended;
  expect(checking.child.exitCode).toBe(2);
  expect(checking.stderr).toContain('comma.json: cannot be read as JSON');
  expect(checking.stdout).toMatch(/workflow good: ok, 1 task\n.*task definition t: ok\n2 of 3 definitions will run/);
  expect(checking.stderr).toMatch(
    /list.json: workflow bad: will not run\n- tasks\[0\]: e: EVENT tasks are not supported/,
  );
});

test.skipIf(!existsSync(folder))(
  "Conductor's own definitions run, or are refused by name",
  { timeout: 240_000 },
  async () => {
    const stub = await startStub(({ query }) =>
      query.status === 'down' ? reply(500) : { reservationId: 'r', chargeId: 'c' },
    );
    const conductor = await startConductor();
    const { start, work, ended } = conductor;
    const names = {};
    for (const file of readdirSync(folder).filter((name) => name.endsWith('.json'))) {
      const text = readFileSync(join(folder, file), 'utf8').replaceAll('http://localhost:8088', stub.url);
      const answer = await conductor.call('POST', '/metadata/workflow?overwrite=true', text);
      expect([file, answer.status, answer.text]).toEqual([
        file,
        refused[file] ? 400 : 200,
        expect.stringContaining(refused[file] ?? ''),
      ]);
      names[file.replace(/(_integration_test)?\.json$/, '')] = JSON.parse(text).name;
    }
    /** Ends each worker task that the run has, with the output given for its reference. */
    async function run(sample, input = {}, outputs = {}) {
      const id = await start(names[sample], input);
      const open = ({ status, taskType }) =>
        status === 'SCHEDULED' ? taskType !== 'SUB_WORKFLOW' : status === 'IN_PROGRESS' && taskType in outputs;
      const openIn = async (key) => {
        const { tasks } = await conductor.get(key);
        const children = tasks.filter((each) => each.subWorkflowId && each.status === 'IN_PROGRESS');
        return [
          ...tasks.filter(open),
          ...(await Promise.all(children.map((each) => openIn(each.subWorkflowId)))).flat(),
        ];
      };
      while ((await conductor.get(id)).endTime === 0) {
        for (const each of await openIn(id))
          await conductor.update(each, 'COMPLETED', outputs[each.referenceTaskName] ?? outputs[each.taskType]);
      }
      return conductor.get(id);
    }
    const references = (ran) => ran.tasks.map((each) => each.referenceTaskName).join(' ');
    const completed = (more = {}) => ({ status: 'COMPLETED', ...more });

    expect(await run('25-a2a-server-multi-turn', {}, { HUMAN: { _a2a_text: 'noon' } })).toMatchObject(
      completed({ output: { result: { status: 'confirmed', when: 'noon' } } }),
    );
    expect((await run('36a-ai-route-support-ticket', { request: 'r' })).output).toEqual({
      route: 'support',
      request: 'r',
      routingReason: null,
    });
    const looped = await run('do_while', { loop: 2 });
    expect(references(looped)).toBe(
      `loopTask ${[1, 2].map((n) => ['integration_task_0', 'fork', 'integration_task_1', 'integration_task_2', 'join'].map((name) => `${name}__${n}`).join(' ')).join(' ')}`,
    );
    const kept = await run('do_while_keep_last_n_switch_test');
    expect([kept.variables.status, Object.keys(kept.tasks[0].outputData)]).toEqual([
      'Completed',
      ['24', '25', '26', 'iteration'],
    ]);
    // Its script reads a task that is not among its inputs.
    expect(statuses(await run('do_while_timeline_ui_demo')).at(-1)).toBe(
      'default_case_ref__1 FAILED_WITH_TERMINAL_ERROR',
    );
    const dt1 = { dynamicTasks: [task('x'), task('y')], dynamicTasksInput: { x: { k: 1 } } };
    expect(references(await run('dynamic_fork_join', {}, { dt1 }))).toBe(
      'dt1 dynamicfanouttask x y dynamicfanouttask_join task4',
    );
    expect(
      (await run('exclusive_join', { decision_1: 'true', decision_2: 'false' }, { task2: { from: 2 } })).output,
    ).toEqual({ from: 2 });
    const jq = await run('sequential_json_jq_transform', { body: { a: 1 }, requestTransform: '.body.a' });
    expect(jq.output).toEqual({ result: 1, resultList: [1] });
    expect((await run('set_variable_workflow', { var: 'v' }, { WAIT: {} })).output).toEqual({
      variables: { var: 'v' },
    });
    expect((await run('simple_workflow_1', { param1: 1 }, { t1: { op: 3 }, t2: { uuid: 2 } })).output).toEqual({
      o1: 1,
      o2: 2,
      o3: 3,
    });
    expect(
      (await run('simple_workflow_with_sub_workflow_inline_def', {}, { t3: { op: 'inner' } })).tasks[1].outputData.op,
    ).toBe('inner');
    expect(references(await run('switch_and_fork_join', { case: 'c' }))).toBe(
      'forkTask switchTask t1 t10 joinTask t2 t20',
    );
    expect(await run('switch_and_terminate', { case: 'two' }, { t1: { op: 'x' } })).toMatchObject({
      status: 'FAILED',
      output: { output: 'x' },
    });
    expect(await run('sub_flow_1')).toMatchObject(completed({ tasks: { length: 2 } }));
    const startWorkflow = { name: names['36a-ai-route-support-ticket'], input: { request: 'later' } };
    expect(
      (await ended((await run('workflow_that_starts_another_workflow', { startWorkflow })).output.workflowId)).output
        .request,
    ).toBe('later');

    const parent = await start(names.terminate_task_parent_workflow, { lambdaValue: 1 });
    await conductor.when(
      parent,
      ({ tasks }) => tasks.some((each) => each.subWorkflowId) && tasks.some((each) => each.taskType === 'WAIT'),
    );
    const terminated = await conductor.ok('POST', `/tasks/${parent}/basicJavaA/COMPLETED/sync`, {});
    expect(terminated).toMatchObject(completed({ output: { output: 'some output' } }));
    expect((await ended(terminated.tasks.find((each) => each.subWorkflowId).subWorkflowId)).status).toBe('TERMINATED');

    const optional = await start(names.fork_join_with_optional_sub_workflow_forks);
    for (const status of ['COMPLETED', 'FAILED_WITH_TERMINAL_ERROR']) await work('simple_task_in_sub_wf', {}, status);
    expect(statuses(await ended(optional)).at(-1)).toBe('fanouttask_join COMPLETED_WITH_ERRORS');

    expect((await run('saga-order-fulfillment', { orderId: 'o', shipmentStatus: 'up' })).output).toEqual({
      orderId: 'o',
      reservationId: 'r',
      chargeId: 'c',
    });
    const failed = await run('saga-order-fulfillment', { orderId: 'o', shipmentStatus: 'down' });
    expect((await ended(failed.output['conductor.failure_workflow'])).output).toMatchObject({
      ...{ compensatedOrder: 'o', stepsCompleted: ['reserve_inventory', 'charge_payment'] },
      ...{ paymentRefunded: true, inventoryReleased: true, originalFailure: failed.reasonForIncompletion },
    });
  },
);
