import { getMember, type JsonObject } from '../../value/json.js';
import type { Scope } from '../../value/scope.js';
import { asJson, objectOf, type Task, taskDefSchema, unversionedChildOf } from './definition/model.js';
import { iterationOf, workflowIdOf } from './expression/context.js';
import { referenceIn } from './ids.js';
import { policyOf } from './plan/action.js';
import { goesByName, isSystemType, type Unit } from './plan/unit.js';
import { startOf } from './run.js';

/** What a task takes from its definition and its run. It goes with a claim, so a poll reads nothing more. */
export interface About {
  workflowInstanceId: string;
  workflowType: string;
  correlationId?: string | undefined;
  workflowPriority: number;
  /** With its `__<iteration>` inside a loop. */
  referenceTaskName: string;
  taskType: string;
  taskDefName: string;
  iteration: number;
  responseTimeoutSeconds: number;
  workflowTask: JsonObject;
}

const noPolicy = taskDefSchema.parse({ name: 'none', retryCount: 0, retryDelaySeconds: 0, responseTimeoutSeconds: 0 });
const namedByType = ['FORK', 'JOIN', 'SWITCH', 'DECISION', 'EXCLUSIVE_JOIN'];

export function aboutTask(unit: Unit, task: Task, scope: Scope, input = scope.given): About {
  const { correlationId, priority = 0 } = startOf(scope.input);
  const { type, taskReferenceName: reference } = task;
  const iteration = iterationOf(unit, scope.index, scope.item);
  const chosen = type === 'DYNAMIC' ? getMember(objectOf(input), task.dynamicTaskNameParam ?? '') : undefined;
  const name = typeof chosen === 'string' ? chosen : task.name;
  const ownName = goesByName(type);
  const taskType = ownName ? name : isSystemType(type) ? type.replace(/^FORK_.*/, 'FORK') : type;
  const taskDefinition = policyOf(unit, task);
  const version = getMember(unit.bound.children, unversionedChildOf(task) ?? '');
  const subWorkflowParam = version === undefined ? task.subWorkflowParam : { ...task.subWorkflowParam, version };
  return {
    ...{ workflowInstanceId: workflowIdOf(scope), workflowType: unit.workflow.name },
    ...{ correlationId, workflowPriority: priority, taskType, iteration },
    referenceTaskName: referenceIn(reference, iteration),
    taskDefName: !ownName && namedByType.includes(taskType) ? taskType : name,
    responseTimeoutSeconds: taskDefinition?.responseTimeoutSeconds ?? 0,
    workflowTask: asJson({ ...task, taskDefinition: taskDefinition ?? { ...noPolicy, name }, subWorkflowParam }),
  };
}
