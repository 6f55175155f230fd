import { isTimeout, stumblesOf } from '../../../core/fold-attempt.js';
import type { Job } from '../../../core/job.js';
import type { TaskRecord } from '../../../core/transition.js';
import { timeOf } from '../../../hub/views.js';
import { stringify } from '../../../value/stringify.js';
import { taskIdOf } from '../ids.js';
import type { Run, ShownTask, TaskFacts, WorkflowFacts } from './lookup.js';

const reasonLengthMax = 500;
const noExternalStorage = { externalInputPayloadStoragePath: null, externalOutputPayloadStoragePath: null };

const taskStatuses = {
  queued: 'SCHEDULED',
  running: 'IN_PROGRESS',
  completed: 'COMPLETED',
  failed: 'FAILED',
  timedOut: 'TIMED_OUT',
  cancelled: 'CANCELED',
  skipped: 'SKIPPED',
};

export function taskStatusOf(task: TaskRecord): string {
  return taskStatuses[task.status];
}

export function workflowStatusOf({ end, paused }: Job): string {
  if (!end) return paused ? 'PAUSED' : 'RUNNING';
  if (end.status === 'failed') return isTimeout(end.error?.code ?? '') ? 'TIMED_OUT' : 'FAILED';
  return end.status === 'cancelled' ? 'TERMINATED' : 'COMPLETED';
}

/** Conductor's TaskSummary. */
export function taskSummary({ job }: Run, { task }: ShownTask, workflow: WorkflowFacts, facts: TaskFacts) {
  const { scheduledAt, endedAt, away } = task;
  // Only a worker's task waits to be started.
  const startedAt = task.startedAt ?? (facts.writtenType === 'SIMPLE' || away?.queue ? undefined : scheduledAt);
  return {
    taskId: taskIdOf(job.key, task.id),
    workflowId: workflow.id,
    workflowType: workflow.name,
    workflowPriority: priorityOf(job),
    retryCount: facts.retryCount ?? task.attempt - 1,
    status: facts.status ?? taskStatusOf(task),
    taskType: facts.type,
    workflowTaskType: facts.writtenType,
    taskDefName: facts.name,
    referenceTaskName: facts.reference,
    taskDescription: facts.description ?? null,
    correlationId: workflow.correlationId ?? null,
    domain: facts.domain ?? null,
    reasonForIncompletion: task.error?.message.slice(0, reasonLengthMax) ?? null,
    scheduledTime: timeOf(scheduledAt),
    startTime: timeOf(startedAt ?? 0),
    updateTime: timeOf(endedAt ?? (away?.startedAt === undefined ? task.startedAt : away.heardAt) ?? 0),
    endTime: timeOf(endedAt ?? 0),
    executionTime: endedAt === undefined || startedAt === undefined ? 0 : Math.round(endedAt - startedAt),
    queueWaitTime: startedAt === undefined ? 0 : Math.round(startedAt - scheduledAt),
    input: stringify(facts.input()),
    output: stringify(facts.output()),
    ...noExternalStorage,
  };
}

/** Conductor's WorkflowSummary. @param updatedAt The time of the job's last event. */
export function workflowSummary({ job, parent }: Run, facts: WorkflowFacts, updatedAt: number) {
  const { created, end } = job;
  const input = stringify(facts.input());
  const output = stringify(facts.output());
  const stumbles = facts.status === 'TIMED_OUT' ? job.stumbles : stumblesOf(job);
  const failed = stumbles.flatMap((stumble) => facts.namesOf(stumble) ?? []);
  return {
    workflowId: facts.id,
    workflowType: facts.name,
    status: facts.status ?? workflowStatusOf(job),
    version: facts.version,
    priority: priorityOf(job),
    correlationId: facts.correlationId ?? null,
    reasonForIncompletion: facts.reason ?? end?.error?.message ?? end?.reason ?? null,
    event: null,
    startTime: timeOf(created.at),
    updateTime: timeOf(updatedAt),
    endTime: timeOf(end?.at) ?? null,
    executionTime: end ? Math.round(end.at - created.at) : 0,
    input,
    output,
    inputSize: input.length,
    outputSize: output.length,
    failedReferenceTaskNames: [...new Set(failed.map(({ reference }) => reference))].join(),
    failedTaskNames: [...new Set(failed.map(({ name }) => name))],
    ...noExternalStorage,
    createdBy: null,
    idempotencyKey: null,
    taskToDomain: facts.taskToDomain ?? {},
    parentWorkflowId: facts.parent ?? parent ?? '',
    classifier: facts.classifier ?? 'workflow',
  };
}

function priorityOf({ created }: Job): number {
  return Math.max(0, Math.min(99, created.priority ?? 0));
}
