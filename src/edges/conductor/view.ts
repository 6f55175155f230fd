import type { PastTask } from '../../core/history.js';
import type { TaskRecord } from '../../core/transition.js';
import type { Work } from '../../engine/action.js';
import type { JobRecord } from '../../hub/reader.js';
import type { JsonObject } from '../../value/json.js';
import { type About, aboutTask } from './about.js';
import { numberOf, objectOf, type TaskDef } from './definition/model.js';
import { taskIdOf } from './ids.js';
import { domainOf, lookup } from './lookup.js';
import type { TaskFacts } from './notices/lookup.js';
import { taskStatusOf } from './notices/summaries.js';
import { delaySecondsOf } from './plan/action.js';
import { shownSteps } from './plan/unit.js';
import { endOfWait } from './plan/wait.js';

export type TaskView = ReturnType<typeof taskView> & {
  seq?: number;
  retried?: boolean;
  retriedTaskId?: string | undefined;
};

/** One attempt, and the job that it belongs to: the run's own, or that of a dynamic fork's task. */
export interface Listed {
  record: JobRecord;
  past: PastTask<Work>;
  facts: TaskFacts;
  view: TaskView;
}

export const openStatuses = ['SCHEDULED', 'IN_PROGRESS'];
export const unsuccessfulStatuses = ['FAILED', 'FAILED_WITH_TERMINAL_ERROR', 'TIMED_OUT', 'CANCELED'];

export function taskView(
  job: string,
  task: TaskRecord,
  about: About,
  status: string,
  input: JsonObject,
  output: JsonObject,
) {
  const { away, scheduledAt, endedAt, given, attempt } = task;
  const startedAt = task.startedAt ?? (away?.queue === undefined ? scheduledAt : undefined);
  const def = about.workflowTask.taskDefinition as TaskDef | undefined;
  const retryCount = given?.retries ?? attempt - 1;
  const retryDelay = def && attempt > 1 && retryCount > 0 ? delaySecondsOf(def, retryCount - 1) : undefined;
  const waitEnd = about.taskType === 'WAIT' && endedAt === undefined ? endOfWait(input, scheduledAt) : undefined;
  const queuedMs = away && !away.taken ? Math.max(0, away.dueAt - away.heardAt) : 0;
  const callbackAfterMs = typeof waitEnd === 'number' ? Math.max(0, waitEnd - scheduledAt) : queuedMs;
  const subWorkflowId =
    about.taskType === 'SUB_WORKFLOW' ? (output.subWorkflowId ?? objectOf(away?.progress).subWorkflowId) : undefined;
  const own = {
    taskId: taskIdOf(job, task.id),
    status,
    inputData: input,
    outputData: output,
    retryCount,
    domain: domainOf(away?.queue, about.taskType),
    workerId: away?.worker,
    pollCount: away?.claims ?? 0,
    loopOverTask: about.iteration > 0,
    executed: endedAt !== undefined,
    scheduledTime: scheduledAt,
    startTime: startedAt ?? 0,
    updateTime: endedAt ?? away?.heardAt ?? scheduledAt,
    endTime: endedAt ?? 0,
    queueWaitTime: startedAt === undefined ? 0 : startedAt - scheduledAt,
    startDelayInSeconds: retryDelay ?? numberOf(about.workflowTask.startDelay) ?? 0,
    callbackAfterSeconds: (away?.claims === 0 && !away.taken && retryDelay) || Math.floor(callbackAfterMs / 1000),
    callbackAfterMs,
    callbackFromWorker: true,
    rateLimitPerFrequency: def?.rateLimitPerFrequency ?? 0,
    rateLimitFrequencyInSeconds: def?.rateLimitFrequencyInSeconds ?? 0,
    reasonForIncompletion: task.error?.message.slice(0, 500),
    subWorkflowId: typeof subWorkflowId === 'string' ? subWorkflowId : undefined,
    subworkflowChanged: false,
  };
  return Object.assign(own, about);
}

/** For a step of a native pipeline. */
export function aboutStep(
  run: Pick<About, 'workflowInstanceId' | 'workflowType' | 'correlationId'>,
  task: TaskRecord,
  type = 'SIMPLE',
): About {
  const name = task.away?.queue ?? task.step;
  return {
    ...{ ...run, workflowPriority: 0, iteration: 0, responseTimeoutSeconds: 0 },
    ...{ referenceTaskName: task.step, taskType: type === 'SIMPLE' ? name : type, taskDefName: name },
    workflowTask: { name, taskReferenceName: task.step, type },
  };
}

export function listedOf(record: JobRecord, past: PastTask<Work>): Listed | undefined {
  const facts = lookup.task(record, past);
  if (!facts) return undefined;
  const { task, node, scope } = past;
  const shown = node && shownSteps.get(node);
  const { id, name, correlationId } = lookup.workflow(record);
  const about = shown
    ? aboutTask(shown.unit, shown.task, scope, task.given?.input)
    : aboutStep({ workflowInstanceId: id, workflowType: name, correlationId }, task, facts.writtenType);
  const output = objectOf(facts.output());
  if (facts.writtenType === 'DO_WHILE') about.iteration = numberOf(output.iteration) ?? 0;
  const view = taskView(
    record.job.key,
    task,
    about,
    facts.status ?? taskStatusOf(task),
    objectOf(facts.input()),
    output,
  );
  return { record, past, facts, view };
}
