import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod';
import { Problem } from '../../../hub/problem.js';
import type { JobRecord } from '../../../hub/reader.js';
import { hangUpOf } from '../../../server/route.js';
import { objectOf, payload } from '../definition/model.js';
import { read } from '../definition/validate.js';
import type { Conductor } from '../host.js';
import { referenceIn } from '../ids.js';
import { endOfWait } from '../plan/wait.js';
import { type Listed, openStatuses } from '../view.js';
import type { Add, Call } from './app.js';
import { report, reportOf, resultStatus } from './workers.js';

// Updates by reference, signals, and the replies that wait for a run to end or block.

const strategies = z
  .enum(['TARGET_WORKFLOW', 'BLOCKING_WORKFLOW', 'BLOCKING_TASK', 'BLOCKING_TASK_INPUT'])
  .default('TARGET_WORKFLOW');
const pauseMsMax = 250;
const restPerLook = 4;

type Found = { run: JobRecord; listed: Listed };

const isOpen = ({ view }: Listed) => openStatuses.includes(view.status);
const isOpenWait = (listed: Listed) => listed.view.taskType === 'WAIT' && isOpen(listed);
const isCalled = ({ view }: Listed, reference: string) =>
  view.referenceTaskName === reference || view.referenceTaskName === referenceIn(reference, view.iteration);

/** The first such task of a run or, failing that, of its live children. */
async function find(
  conductor: Conductor,
  run: JobRecord,
  wanted: (listed: Listed) => boolean,
): Promise<Found | undefined> {
  const tasks = await conductor.runs.tasks(run);
  const listed = tasks.find(wanted);
  if (listed) return { run, listed };
  for (const { view } of tasks.filter(isOpen)) {
    const child =
      view.subWorkflowId === undefined
        ? undefined
        : await conductor.hub.reader.read(view.subWorkflowId, [run.version.tenant]);
    const found = child && (await find(conductor, child, wanted));
    if (found) return found;
  }
  return undefined;
}

export function strategyOf({ text }: Call) {
  return read(strategies, text('returnStrategy'));
}

/** Waits until the run ends, a WAIT with no time is open, or a named task has ended. */
export async function blockedReply(conductor: Conductor, call: Call, id: string, waitMs: number) {
  const { runs, hub } = conductor;
  const references = call.list('waitUntilTaskRef');
  const blocks = (listed: Listed) =>
    (isOpenWait(listed) && endOfWait(listed.view.inputData, 0) === undefined) ||
    (!isOpen(listed) && references.some((reference) => isCalled(listed, reference)));
  const [deadline, hangUp] = [Date.now() + waitMs, hangUpOf(call.reply)];
  let run: JobRecord;
  let found: Found | undefined;
  for (let pauseMs = 5; ; pauseMs = Math.min(pauseMsMax, pauseMs * 2)) {
    const began = Date.now();
    run = await runs.read(id);
    found = run.job.end ? undefined : await find(conductor, run, blocks);
    if (run.job.end || found || Date.now() >= deadline || hangUp.aborted || !hub.engine?.running) break;
    // Each look replays the run, so a large one is looked at less often.
    await sleep(Math.min(Math.max(pauseMs, (Date.now() - began) * restPerLook), deadline - Date.now()));
  }
  const target = await runs.view(run);
  const responseType = strategyOf(call);
  const { workflowId, correlationId, status, input, output, variables, tasks, priority, createTime, updateTime } =
    found && responseType !== 'TARGET_WORKFLOW' ? await runs.view(found.run) : target;
  const common = {
    ...{ responseType, workflowId, correlationId, requestId: call.text('requestId') },
    ...{ targetWorkflowId: id, targetWorkflowStatus: target.status, signalTimeout: !run.job.end && !found },
  };
  if (!found || !responseType.startsWith('BLOCKING_TASK')) {
    const { reasonForIncompletion } = target;
    return {
      ...common,
      status,
      input,
      output,
      variables,
      tasks,
      priority,
      createTime,
      updateTime,
      reasonForIncompletion,
    };
  }
  const { taskId, taskType, taskDefName, referenceTaskName, retryCount, workflowType, ...task } = found.listed.view;
  const own = { taskId, taskType, taskDefName, referenceTaskName, retryCount, workflowType };
  return { ...common, ...own, status: task.status, input: task.inputData, output: task.outputData };
}

export function blockingRoutes(add: Add, conductor: Conductor): void {
  const { runs } = conductor;

  /** The body is merged into the task's output. Gives the task's id. */
  async function update({ params, body, caller }: Call, listed: Listed | undefined, what: string): Promise<string> {
    const status = read(resultStatus, params.status);
    const said = reportOf(status, { ...listed?.view.outputData, ...objectOf(read(payload.nullish(), body)) });
    const answer =
      listed && (await report(conductor, listed.record.job.key, listed.past.task.id, said, caller.tenants));
    if (listed && !answer?.refusal) return listed.view.taskId;
    throw new Problem(404, 'unknown', `workflow ${params.id} has no open ${what}`);
  }

  async function byReference(call: Call): Promise<string> {
    const { id = '', reference = '' } = call.params;
    const tasks = await runs.tasks(await runs.settled(id, call.caller.tenants));
    return update(
      call,
      tasks.find((listed) => isOpen(listed) && isCalled(listed, reference)),
      `task ${reference}`,
    );
  }

  async function signal(call: Call): Promise<void> {
    const run = await runs.settled(call.params.id ?? '', call.caller.tenants);
    await update(call, (await find(conductor, run, isOpenWait))?.listed, 'WAIT task');
  }

  add('POST /tasks/:id/:reference/:status', ['work', 'submit'], byReference);
  add('POST /tasks/:id/:reference/:status/sync', 'submit', async (call) => {
    await byReference(call);
    return runs.view(await runs.settled(call.params.id ?? ''));
  });
  add('POST /tasks/:id/:status/signal', ['work', 'submit'], signal);
  add('POST /tasks/:id/:status/signal/sync', 'submit', async (call) => {
    const waitMs = call.number('timeoutMillis') ?? 5000;
    strategyOf(call);
    await signal(call);
    return blockedReply(conductor, call, call.params.id ?? '', waitMs);
  });
}
