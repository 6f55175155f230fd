import * as z from 'zod';
import { Fault } from '../../../value/fault.js';
import { getMember, isObject, type Json, type JsonObject } from '../../../value/json.js';
import type { Scope } from '../../../value/scope.js';
import { numberOf, objectOf, type Task, taskSchema } from '../definition/model.js';
import { Invalid, read, violationsOf } from '../definition/validate.js';
import { isSystemType, type Unit } from './unit.js';

const forkedMax = 20_000;

/** The tasks that a dynamic fork's input asks for, in any of its three forms. Throws a Fault. */
export function forkedTasksOf(unit: Unit, fork: Task, input: JsonObject, scope: Scope): Task[] {
  try {
    const written = shortForm(unit, fork, input, scope) ?? fullForm(fork, input) ?? oldestForm(fork, input);
    if (written.length > forkedMax) throw refusal(`it has more than ${forkedMax} tasks`);
    const tasks = read(z.array(taskSchema), written);
    const seen = new Set(unit.tasks.keys());
    const violations = tasks.flatMap((task) => violationsOf([task], 'forkedTasks', seen));
    if (violations.length > 0) throw new Invalid(violations.slice(0, 3));
    return tasks;
  } catch (error) {
    throw error instanceof Invalid ? refusal(error.message.slice(0, 1000)) : error;
  }
}

function refusal(reason: string): Fault {
  return new Fault('fork', `the dynamic fork cannot run: ${reason}`);
}

function shortForm({ tasks }: Unit, fork: Task, input: JsonObject, { traces }: Scope): Json[] | undefined {
  const { forkTaskInputs, forkTaskWorkflow: child, forkTaskName, forkTaskWorkflowVersion } = input;
  if (!Array.isArray(forkTaskInputs)) return undefined;
  const type = typeof input.forkTaskType === 'string' ? input.forkTaskType : 'SIMPLE';
  const name = typeof forkTaskName === 'string' ? forkTaskName : isSystemType(type) ? type : fork.taskReferenceName;
  const later = [...(traces?.keys() ?? [])].some((id) => tasks.get(id)?.type === 'FORK_JOIN_DYNAMIC');
  const version = numberOf(forkTaskWorkflowVersion) ?? null;
  return forkTaskInputs.map((each, index) => {
    const own = isObject(each) ? each : { input: each };
    const subWorkflowParam = { name: child ?? null, version, taskToDomain: own.taskToDomain ?? null };
    return {
      ...(child ? { name: child, type: 'SUB_WORKFLOW', subWorkflowParam } : { name, type }),
      taskReferenceName: `${later ? `_${fork.taskReferenceName}` : ''}_${name}_${index}`,
      inputParameters: { ...own, __index: index },
      optional: fork.optional || own.optional === true,
    };
  });
}

function fullForm(
  { dynamicForkTasksParam: key, dynamicForkTasksInputParamName }: Task,
  input: JsonObject,
): Json[] | undefined {
  if (!key) return undefined;
  const tasks = getMember(input, key);
  const inputs = getMember(input, dynamicForkTasksInputParamName ?? '');
  if (!Array.isArray(tasks)) throw refusal(`its input "${key}" is not a list of tasks`);
  if (!isObject(inputs)) throw refusal(`its input "${dynamicForkTasksInputParamName}" is not a map of inputs`);
  return tasks.map(objectOf).map((task) => {
    const own = typeof task.taskReferenceName === 'string' ? getMember(inputs, task.taskReferenceName) : undefined;
    if (!task.taskReferenceName) throw refusal(`Input '${key}' is invalid: a task has no taskReferenceName`);
    return {
      ...task,
      name: task.name || task.taskReferenceName,
      inputParameters: { ...objectOf(task.inputParameters), ...objectOf(own) },
    };
  });
}

function oldestForm({ dynamicForkJoinTasksParam: key = 'forkTaskInputs' }: Task, input: JsonObject): Json[] {
  const { dynamicTasks } = objectOf(getMember(input, key));
  if (!Array.isArray(dynamicTasks)) throw refusal(`its input "${key}" lists no tasks`);
  return dynamicTasks
    .map(objectOf)
    .map(({ taskName = null, referenceName = null, type = null, input: own = null }) => ({
      ...{ name: taskName, taskReferenceName: referenceName, type, inputParameters: own },
    }));
}
