import type { Stumble } from '../../../core/events.js';
import { documentOf, type Job, splitOf } from '../../../core/job.js';
import type { TaskTransition } from '../../../core/transition.js';
import type { Work } from '../../../engine/action.js';
import type { Version } from '../../../hub/pipelines.js';
import { copiesOf, requestOf } from '../../../hub/views.js';
import { isObject, type Json, type JsonObject } from '../../../value/json.js';
import { referenceIn } from '../ids.js';

/** A job as a summary needs it. A `JobRecord` is one. */
export interface Run {
  job: Job;
  /** Of the job that was submitted, also for a child. */
  version: Version;
  /** Its parent's key. */
  parent: string | undefined;
}

export type ShownTask = Pick<TaskTransition<Work>, 'task' | 'node' | 'scope'>;

/** What a summary takes from the workflow's definition and its start. */
export interface WorkflowFacts {
  /** The job's key, unless the job is only a part of another's workflow, as an item of a dynamic fork is. */
  id: string;
  name: string;
  version: number;
  /** `workflowStatusListenerEnabled`. */
  listens: boolean;
  /** In place of the status that the job's own suggests. */
  status?: string | undefined;
  /** In place of the job's own parent, and its own reason for ending. */
  parent?: string | undefined;
  reason?: string | undefined;
  correlationId?: string | undefined;
  taskToDomain?: JsonObject | undefined;
  classifier?: string | undefined;
  input(): Json;
  output(): Json;
  /** The names of a step that has had a failed attempt, if it is shown as a task. */
  namesOf(stumble: Stumble): { reference: string; name: string } | undefined;
}

export interface TaskFacts {
  /** With its `__<iteration>` inside a loop. */
  reference: string;
  /** `taskDefName`, `taskType` and `workflowTaskType`. */
  name: string;
  type: string;
  writtenType: string;
  /** `taskStatusListenerEnabled`. */
  listens: boolean;
  /** In place of the status and count that the task's own suggest. */
  status?: string | undefined;
  retryCount?: number | undefined;
  description?: string | undefined;
  domain?: string | undefined;
  input(): Json;
  output(): Json;
}

/** All in a summary that depends on a definition. It is asked while a job is being decided, so it cannot wait. */
export interface Lookup {
  workflow(run: Run): WorkflowFacts;
  /** Gives nothing for a step that is not shown as a task. */
  task(run: Run, shown: ShownTask): TaskFacts | undefined;
}

const controlTypes = {
  set: 'INLINE',
  wait: 'WAIT',
  stop: 'TERMINATE',
  switch: 'SWITCH',
  parallel: 'FORK_JOIN',
  loop: 'DO_WHILE',
  fan: 'FORK_JOIN_DYNAMIC',
};

/** For pipelines that were not written for Conductor. */
export const nativeLookup: Lookup = {
  workflow: ({ job, version, parent }) => ({
    id: isItem(job) ? (parent as string) : job.key,
    name: job.created.pipeline,
    version: version.definition.version ?? 1,
    listens: true,
    correlationId: job.created.externalId,
    input: () => job.input,
    output() {
      if (!job.end) return {};
      return splitOf(job) ? { documents: copiesOf(job) } : asMap(job.end.output ?? documentOf(job));
    },
    namesOf: ({ step }) => ({ reference: step, name: step }),
  }),

  task({ job }, shown) {
    const { task, node } = shown;
    if (!node || isItem(job)) return undefined;
    const { step, index } = task;
    const writtenType = typeOf(node);
    const type = writtenType === 'SIMPLE' ? step : writtenType.replace(/^FORK_.*/, 'FORK');
    return {
      reference: referenceIn(step, (index ?? -1) + 1),
      name: type === 'FORK' || type === 'SWITCH' ? type : step,
      type,
      writtenType,
      listens: true,
      input: () => asMap(requestOf(shown)),
      output: () => asMap(task.output),
    };
  },
};

function isItem(job: Job): boolean {
  return job.item !== undefined;
}

function typeOf(node: NonNullable<ShownTask['node']>): string {
  if (node.kind === 'action') return node.awaits?.queue ? 'SIMPLE' : 'HTTP';
  return node.kind === 'fan' && node.mode.type === 'call' ? 'SUB_WORKFLOW' : controlTypes[node.kind];
}

/** Receivers read input and output as maps. */
function asMap(value: Json | undefined): JsonObject {
  if (value === undefined) return {};
  return isObject(value) ? value : { result: value };
}
