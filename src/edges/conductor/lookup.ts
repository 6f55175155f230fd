import type { Stumble } from '../../core/events.js';
import type { Job } from '../../core/job.js';
import { scopeAt } from '../../core/scope.js';
import { Fault } from '../../value/fault.js';
import type { JsonObject } from '../../value/json.js';
import { aboutTask } from './about.js';
import { allTasks, objectOf, type Task } from './definition/model.js';
import { outputOf } from './expression/context.js';
import { referenceIn, taskIdOf } from './ids.js';
import { type Lookup, nativeLookup, type ShownTask } from './notices/lookup.js';
import { taskStatusOf, workflowStatusOf } from './notices/summaries.js';
import { runOutputOf } from './output.js';
import { taskDefOf } from './plan/input.js';
import { failureId, forkedId, shownSteps, type Unit, unitOf } from './plan/unit.js';
import { failedRunStatusOf, failedTaskStatusOf, forkedOf, labels, startOf } from './run.js';

/** What summaries and views say of a run or a task, whichever dialect it was written in. */
export const lookup: Lookup = {
  workflow(run) {
    const unit = unitOf(run.version);
    if (!unit) return nativeLookup.workflow(run);
    const { job } = run;
    const { name, version, metadata, workflowStatusListenerEnabled: listens } = unit.workflow;
    const { input, correlationId, taskToDomain, parent } = startOf(job.input);
    return {
      ...{ name, version, listens, correlationId, taskToDomain },
      id: forkedOf(job.item)?.workflowId ?? job.key,
      parent: parent?.workflowId,
      status: runStatusOf(job),
      reason: reasonOf(job),
      classifier: typeof metadata?.classifier === 'string' ? metadata.classifier : undefined,
      input: () => input,
      output: () => outputOfRun(unit, job),
      namesOf: (stumble) => namesOf(unit, stumble),
    };
  },

  task(run, shown) {
    if (!unitOf(run.version)) return nativeLookup.task(run, shown);
    const { unit, task: written } = (shown.node && shownSteps.get(shown.node)) ?? {};
    if (!unit || !written) return undefined;
    const { given, away } = shown.task;
    // A fork that could not be made fails its run, and was never a task.
    if (!given && written.type === 'FORK_JOIN_DYNAMIC') return undefined;
    const about = aboutTask(unit, written, shown.scope, given?.input);
    return {
      ...{ reference: about.referenceTaskName, name: about.taskDefName, type: about.taskType },
      ...{ writtenType: written.type, description: written.description, retryCount: given?.retries },
      listens: taskDefOf(unit, written)?.taskStatusListenerEnabled ?? true,
      status: statusOfTask(written, shown),
      domain: domainOf(away?.queue, about.taskType),
      input: () => objectOf(given?.input),
      output: () => outputOfTask(run.job, written, shown),
    };
  },
};

function namesOf(unit: Unit, { step, index, item }: Stumble) {
  const forked = forkedOf(item);
  const within = forked ? allTasks([forked.task]) : [];
  const task = !forked
    ? unit.tasks.get(step)
    : step === forkedId
      ? forked.task
      : within.find((each) => each.taskReferenceName === step);
  if (!task) return undefined;
  // Outside a loop of its own, a forked task's index is its place in the fork.
  const looped = !forked || within.some(({ loopOver }) => allTasks(loopOver).includes(task));
  const iteration = looped ? (index ?? -1) + 1 : forked.iteration;
  return { reference: referenceIn(task.taskReferenceName, iteration), name: task.name };
}

export function domainOf(queue: string | undefined, taskType: string): string | undefined {
  return queue?.endsWith(`:${taskType}`) ? queue.slice(0, -taskType.length - 1) : undefined;
}

function runStatusOf(job: Job): string {
  if (job.end?.status !== 'failed' || !job.end.error) return workflowStatusOf(job);
  return isTerminatedLater(job) ? 'TERMINATED' : failedRunStatusOf(job.end.error);
}

function isTerminatedLater({ labels: own, generation }: Job): boolean {
  return own?.[labels.terminated]?.startsWith(`${generation} `) ?? false;
}

export function reasonOf(job: Job, error = job.end?.error): string | undefined {
  if (job.end?.status === 'failed' && isTerminatedLater(job))
    return job.labels?.[labels.terminated]?.replace(/^\d+ /, '');
  if (!error) return job.end?.reason;
  if (error.code === 'deadline') return `Workflow timed out: ${error.message}`;
  const trace = error.attempts === undefined || error.item ? undefined : job.traces?.get(error.step ?? '');
  if (!trace) return error.message;
  return `Task ${taskIdOf(job.key, trace.task)} failed with status: ${failedRunStatusOf(error)} and reason: '${error.message}'`;
}

export function outputOfRun(unit: Unit, job: Job, error = job.end?.error): JsonObject {
  if (job.end?.status === 'completed') return objectOf(job.end.output);
  if (!job.end && !error) return {};
  const scope = { ...scopeAt(job, job.root, job.startedAt), error: { message: reasonOf(job, error) ?? null } };
  try {
    const failure = job.recovery ? objectOf(job.traces?.get(failureId)?.output) : {};
    return { ...runOutputOf(unit, scope, error ? failedRunStatusOf(error) : 'TERMINATED'), ...failure };
  } catch (thrown) {
    if (thrown instanceof Fault) return {};
    throw thrown;
  }
}

function statusOfTask({ type }: Task, { task, node }: ShownTask): string {
  const { status, error, until, away, output } = task;
  const holdsOthers = type === 'JOIN' || type === 'DO_WHILE';
  // The run was ended around it.
  if (holdsOthers && status === 'completed' && output === undefined) return 'CANCELED';
  if (type === 'SUB_WORKFLOW' && status === 'running' && !away) return 'SCHEDULED';
  if (!error) return taskStatusOf(task);
  if (holdsOthers && 'step' in error && error.step !== task.step) return 'CANCELED';
  const { onError } = node ?? {};
  const tolerated = until === undefined && (typeof onError === 'function' ? onError(error) : onError === 'continue');
  return tolerated ? 'COMPLETED_WITH_ERRORS' : failedTaskStatusOf(error);
}

function outputOfTask(job: Job, written: Task, { task }: ShownTask): JsonObject {
  const trace = job.traces?.get(task.step);
  if (written.type === 'DO_WHILE' && trace?.task === task.id) return outputOf(written, trace);
  return objectOf(task.output ?? task.result ?? task.away?.progress);
}
