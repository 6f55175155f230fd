import type { Environment } from '../../../pipeline/services.js';
import { getMember, isObject, type Json, type JsonObject, putMember } from '../../../value/json.js';
import type { Scope, Trace } from '../../../value/scope.js';
import { numberOf, objectOf, type Task } from '../definition/model.js';
import { referenceIn, taskIdOf } from '../ids.js';
import { forkedId, isSystemType, type Unit } from '../plan/unit.js';
import { failedTaskStatusOf, forkedOf, startOf } from '../run.js';
import type { Root } from './path.js';
import type { Segment } from './path-syntax.js';

// What `${...}` reads: the workflow, the latest attempt of each task, and the variables that the operator listed.

export const variablesSuffix = ':variables';
export const forkedSuffix = ':forked';
export const terminationSuffix = ':termination';

/** What a TERMINATE task within a dynamic fork asks of the run. */
export type Termination = { status: Json; reason: string; output: JsonObject };

export function terminationOf({ traces }: Scope): Termination | undefined {
  for (const [id, { input }] of traces ?? []) if (id.endsWith(terminationSuffix)) return input as Termination;
  return undefined;
}

/** @param task The id within its job of the task whose input is being made. */
export function rootOf(unit: Unit, scope: Scope, task?: string, status = 'RUNNING'): Root {
  const member = (name: string, rest: Segment[] = []): Json | undefined => {
    if (name === 'workflow') return workflowOf(unit, scope, status);
    if (name === 'CPEWF_TASK_ID') return task && taskIdOf(jobOf(scope), task);
    const trace = scope.traces?.get(name);
    const written = unit.tasks.get(name);
    if (trace && written) return taskOf(unit, scope, written, trace, skipsIterations(rest));
    const env = envOf(unit);
    return Object.hasOwn(env, name) ? env[name] : forkedTaskOf(unit, scope, name);
  };
  const names = () => ['workflow', ...[...unit.tasks.keys()].filter((name) => scope.traces?.has(name))];
  return { member, whole: () => Object.fromEntries(names().map((name) => [name, { ...objectOf(member(name)) }])) };
}

/** Not for a definition that any caller may write, nor for a dynamic fork's inputs, which are data read again. */
function envOf({ bound, host }: Unit): Environment {
  return bound.trusted ? host.env : {};
}

/** A loop's output grows with every iteration, and most paths want only `iteration` or `loopItem` of it. */
function skipsIterations([output, key]: Segment[]): boolean {
  const isWord = (segment: Segment | undefined) =>
    segment?.type === 'names' && !segment.deep && segment.names.every((name) => !/^\d/.test(name));
  return isWord(output) && isWord(key);
}

export function jobOf(scope: Scope): string {
  return objectOf(scope.job).id as string;
}

export function workflowIdOf(scope: Scope): string {
  return forkedOf(scope.item)?.workflowId ?? jobOf(scope);
}

/** From 1 within a loop, else 0. */
export function iterationOf(unit: Unit, index: Json | undefined, item: Json | undefined): number {
  return unit.loop ? Number(index) + 1 : (forkedOf(item)?.iteration ?? 0);
}

function workflowOf(unit: Unit, scope: Scope, status: string): JsonObject {
  const { input, correlationId = null, parent } = startOf(scope.input);
  const { name, version, schemaVersion } = unit.workflow;
  return {
    input,
    output: {},
    get variables() {
      return variablesOf(unit, scope);
    },
    get env() {
      const own = Object.entries(envOf(unit)).filter(([key]) => key.startsWith('CONDUCTOR_ENV_'));
      return Object.fromEntries(own.map(([key, value = null]) => [key.slice('CONDUCTOR_ENV_'.length), value]));
    },
    ...{ status, workflowId: workflowIdOf(scope), workflowType: name, version, schemaVersion, correlationId },
    parentWorkflowId: parent?.workflowId ?? null,
    parentWorkflowTaskId: parent?.taskId ?? null,
    reasonForIncompletion: objectOf(scope.error).message ?? null,
  };
}

/** Traces are in the order begun, so the last write wins whichever branch made it. */
export function variablesOf({ workflow, tasks }: Unit, scope: Pick<Scope, 'input' | 'traces'>): JsonObject {
  let variables = startOf(scope.input).variables ?? workflow.variables;
  for (const [id, { state, input }] of scope.traces ?? []) {
    const sets = tasks.get(id)?.type === 'SET_VARIABLE' || id.endsWith(variablesSuffix);
    if (sets && state === 'completed') variables = { ...variables, ...objectOf(input) };
  }
  return variables;
}

function taskOf(unit: Unit, scope: Scope, task: Task, trace: Readonly<Trace>, brief: boolean): JsonObject {
  const { name, type, taskReferenceName } = task;
  const iteration = trace.turns ? trace.turns.length + 1 : (trace.index ?? -1) + 1;
  return {
    input: trace.input,
    get output() {
      return outputOf(task, trace, brief);
    },
    status: statusOf(trace),
    taskId: taskIdOf(jobOf(scope), trace.task),
    taskType: isSystemType(type) ? type : name,
    taskDefName: name,
    referenceTaskName: referenceIn(taskReferenceName, (trace.index ?? -1) + 1),
    ...{ retryCount: trace.retries, pollCount: trace.claims, iteration, callbackAfterSeconds: 0 },
    scheduledTime: trace.scheduledAt,
    startTime: trace.startedAt ?? (isSystemType(type) ? trace.scheduledAt : 0),
    endTime: trace.endedAt ?? 0,
    workerId: trace.worker ?? null,
    correlationId: startOf(scope.input).correlationId ?? null,
    workflowInstanceId: workflowIdOf(scope),
    reasonForIncompletion: trace.error?.message ?? null,
    workflowType: unit.workflow.name,
  };
}

/** A forked task ran in a job of its own, and its join has its output. Its fork keeps the rest, if that is read. */
function forkedTaskOf({ tasks }: Unit, { traces }: Scope, name: string): Json | undefined {
  for (const [id, { input, output, index }] of [...(traces ?? [])].reverse()) {
    const place = id.endsWith(forkedSuffix) ? getMember(objectOf(input), name) : undefined;
    if (typeof place === 'number' && Array.isArray(output)) {
      const kept = objectOf(output[place]);
      return { ...objectOf(kept.particulars), output: objectOf(kept.output), referenceTaskName: name };
    }
    if (tasks.get(id)?.type !== 'JOIN' || id === forkedId) continue;
    const own = getMember(objectOf(output), name) ?? getMember(objectOf(output), `${name}__${(index ?? 0) + 1}`);
    if (own !== undefined) return { output: own, referenceTaskName: name };
  }
  return undefined;
}

export function statusOf({ state, error, dueAt }: Readonly<Trace>): string {
  if (state === 'failed' && error) return failedTaskStatusOf(error);
  if (state === 'open') return dueAt === undefined ? 'IN_PROGRESS' : 'SCHEDULED';
  if (state === 'abandoned') return 'CANCELED';
  return state === 'tolerated' ? 'COMPLETED_WITH_ERRORS' : 'COMPLETED';
}

export function outputOf(task: Task | undefined, trace: Readonly<Trace> | undefined, brief = false): JsonObject {
  if (trace?.turns && task && trace.state !== 'completed') return loopOutputOf(trace, undefined, brief);
  return objectOf(trace?.output);
}

/** @param last The outputs of the present iteration, once it has ended. */
export function loopOutputOf({ input, turns = [] }: Readonly<Trace>, last?: Json, brief = false): JsonObject {
  const { _items: items, keepLastN } = objectOf(input);
  if (Array.isArray(items) && items.length === 0) return { iteration: 0 };
  const output: JsonObject = { iteration: turns.length + 1 };
  if (Array.isArray(items)) Object.assign(output, { loopItem: items[turns.length] ?? null, loopIndex: turns.length });
  const ended = turns.length + (isObject(last) ? 1 : 0);
  const first = brief ? ended : Math.max(0, ended - (numberOf(keepLastN) ?? ended));
  for (let turn = Math.ceil(first); turn < ended; turn++) putMember(output, `${turn + 1}`, turns[turn] ?? last ?? null);
  return output;
}
