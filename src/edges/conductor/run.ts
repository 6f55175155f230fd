import type { Verdict } from '../../core/commands/settle.js';
import type { Cause } from '../../core/events.js';
import { isTimeout } from '../../core/fold-attempt.js';
import { isObject, type Json, type JsonObject } from '../../value/json.js';
import { objectOf, type Referred, type Task } from './definition/model.js';

export const dialect = 'conductor';

/** Keeps workflows apart from native pipelines of the same name. */
export const pipelineNameOf = (workflow: string) => `${dialect}:${workflow}`;

/** The labels by which a run is found, and a child finds the task that awaits it. */
export const labels = {
  correlationId: 'conductor.correlationId',
  parent: 'conductor.parent',
  parentTask: 'conductor.parentTask',
  /** A run that had failed was then terminated: its generation, and the reason. */
  terminated: 'conductor.terminated',
  /** It was removed, and only a search finds it. */
  archived: 'conductor.archived',
};

/** The codes of failures that have a status of their own. Any `timeout` code is TIMED_OUT. */
export const codes = {
  failed: 'task',
  terminal: 'task.terminal',
  cancelled: 'task.cancelled',
  /** Of a TERMINATE task. */
  stopped: 'stop',
  terminated: 'stop.terminated',
  childTimedOut: 'timeout.child',
};

/** A run's job has this as its input. */
export type Start = {
  input: JsonObject;
  correlationId?: string | undefined;
  taskToDomain?: Record<string, string> | undefined;
  priority?: number | undefined;
  /** In place of the definition's, after a restart. */
  variables?: JsonObject | undefined;
  parent?: { workflowId: string; taskId: string } | undefined;
  /** How many runs lie above it, as parents or as runs that failed. */
  depth?: number | undefined;
  /** A rerun's input for one task. */
  override?: { step: string; index?: number | undefined; input: JsonObject } | undefined;
};

/** The item of a child job that runs one task of a dynamic fork. */
export type Forked = Referred & { task: Task; workflowId: string; iteration: number };

/** A job may also have been submitted through the native API, with any document. */
export function startOf(input: Json | undefined): Start {
  const start = objectOf(input);
  const { override, variables } = start;
  const sound = { input: objectOf(start.input), variables: variables ? objectOf(variables) : undefined };
  return {
    ...start,
    ...sound,
    override: isObject(override) && isObject(override.input) ? (override as Start['override']) : undefined,
  };
}

export function forkedOf(item: Json | undefined): Forked | undefined {
  return item as unknown as Forked | undefined;
}

export function failedVerdict(code: string, message: string, result?: JsonObject): Verdict {
  const final = code === codes.terminal || code === codes.cancelled;
  return { type: final ? 'fail' : 'retry', error: { code, message }, result };
}

export function failedTaskStatusOf({ code }: Cause): string {
  if (isTimeout(code)) return 'TIMED_OUT';
  if (code === codes.cancelled) return 'CANCELED';
  return code === codes.terminal || code.startsWith('limit.') ? 'FAILED_WITH_TERMINAL_ERROR' : 'FAILED';
}

export function failedRunStatusOf({ code }: Cause): string {
  if (isTimeout(code) || code === 'deadline') return 'TIMED_OUT';
  return code === codes.cancelled || code === codes.terminated ? 'TERMINATED' : 'FAILED';
}

export function inputOfStart(start: Start): JsonObject {
  return Object.fromEntries(Object.entries(start).filter(([, value]) => value !== undefined)) as JsonObject;
}
