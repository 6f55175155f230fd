import type { Evaluate, SetNode } from '../../../core/plan.js';
import { Fault } from '../../../value/fault.js';
import { getMember, isObject, type Json, type JsonObject } from '../../../value/json.js';
import { measure } from '../../../value/measure.js';
import type { Scope } from '../../../value/scope.js';
import { toText } from '../../../value/stringify.js';
import { objectOf, type Task } from '../definition/model.js';
import { jobOf, outputOf, type Termination, terminationSuffix, variablesOf } from '../expression/context.js';
import { evaluateScript } from '../expression/script.js';
import { taskIdOf } from '../ids.js';
import { codes } from '../run.js';
import { inputOf } from './input.js';
import { type CompileList, idOf, type Steps, shown, type Unit } from './unit.js';

const variablesBytesMax = 256 * 1024;

/** A task that ends as it is scheduled. */
export function instantOf(
  unit: Unit,
  task: Task,
  value: Evaluate<Json> = () => ({}),
  given = inputOf(unit, task),
): SetNode {
  const onError = task.optional ? 'continue' : 'fail';
  return shown(unit, task, { kind: 'set', id: idOf(unit, task), given, value, onError });
}

export function noopSteps(unit: Unit, task: Task): Steps {
  return [instantOf(unit, task, undefined, () => ({}))];
}

/** Its recorded input is what it sets. */
export function variableSteps(unit: Unit, task: Task): Steps {
  const value = (scope: Scope) => {
    if (measure({ ...variablesOf(unit, scope), ...objectOf(scope.given) }) <= variablesBytesMax) return {};
    throw new Fault(codes.terminal, 'the variables would be past their limit of 256 KB');
  };
  return [instantOf(unit, task, value)];
}

/** SWITCH and DECISION: a task that chooses, and then its case. */
export function switchSteps(unit: Unit, task: Task, compile: CompileList): Steps {
  const id = idOf(unit, task);
  const older = task.type === 'DECISION';
  const script = older ? task.caseExpression : task.evaluatorType === 'value-param' ? undefined : task.expression;
  const key = (older ? task.caseValueParam : task.expression) ?? '';
  const choose = (scope: Scope): JsonObject => {
    const input = objectOf(scope.given);
    const chosen = toText(script ? evaluateScript(script, input, scope) : (getMember(input, key) ?? null));
    return older ? { caseOutput: [chosen] } : { evaluationResult: [chosen], selectedCase: chosen };
  };
  const chosenIn = ({ steps }: Scope) => {
    const { caseOutput, selectedCase } = objectOf(getMember(objectOf(steps), id));
    return Array.isArray(caseOutput) ? caseOutput[0] : selectedCase;
  };
  const cases = Object.entries(task.decisionCases).filter(([, list]) => !older || list.length > 0);
  const branches = [
    ...cases.map(([name, list]) => ({ when: (scope: Scope) => chosenIn(scope) === name, steps: compile(unit, list) })),
    { when: (scope: Scope) => chosenIn(scope) !== undefined, steps: compile(unit, task.defaultCase) },
  ];
  return [instantOf(unit, task, choose), { kind: 'switch', id: `${id}:cases`, branches, pick: () => null }];
}

export function exclusiveJoinSteps(unit: Unit, task: Task): Steps {
  const { joinOn, defaultExclusiveJoinTask } = task;
  const adopt = ({ traces, index }: Scope) => {
    const ran = (id: string) => traces?.has(id) && (!unit.loop || traces.get(id)?.index === index);
    const first = [...joinOn, ...defaultExclusiveJoinTask].find(ran) ?? '';
    return outputOf(unit.tasks.get(first), traces?.get(first));
  };
  return [instantOf(unit, task, adopt, () => ({ joinOn, defaultExclusiveJoinTask }))];
}

/** The task completes, and then the run ends. */
export function terminateSteps(unit: Unit, task: Task): Steps {
  const id = idOf(unit, task);
  const status = task.inputParameters.terminationStatus ?? null;
  const output = ({ given }: Scope) => {
    const { workflowOutput = null } = objectOf(given);
    return isObject(workflowOutput) ? workflowOutput : workflowOutput === null ? {} : { output: workflowOutput };
  };
  const reason = (scope: Scope) => {
    const trace = scope.traces?.get(id);
    const stated = toText(objectOf(trace?.input).terminationReason ?? '');
    return stated || `Workflow is ${status} by TERMINATE task: ${taskIdOf(jobOf(scope), trace?.task ?? 0)}`;
  };
  const own = instantOf(unit, task, output);
  if (!unit.forked) return [own, endOf(id, status === 'COMPLETED', reason, () => status)];
  const asked = (scope: Scope) => ({ status, reason: reason(scope), output: outputOf(task, scope.traces?.get(id)) });
  return [own, ...terminationSteps(unit, id, asked)];
}

/** Records a forked TERMINATE, if there is one. A forked task's job then stops to pass it on, and the run's own ends. */
export function terminationSteps(unit: Unit, id: string, find: (scope: Scope) => Termination | undefined): Steps {
  const step = id + terminationSuffix;
  const asked = ({ traces }: Scope) => traces?.get(step)?.input as Termination | undefined;
  const reason = (scope: Scope) => asked(scope)?.reason ?? '';
  const status = (scope: Scope) => asked(scope)?.status;
  const completes = (scope: Scope) => Boolean(unit.forked) || status(scope) === 'COMPLETED';
  return [
    {
      kind: 'set',
      id: step,
      when: (scope) => Boolean(find(scope)),
      given: (scope) => find(scope) ?? {},
      value: () => null,
    },
    { ...endOf(`${step}:well`, true, reason, status), when: (scope) => Boolean(asked(scope)) && completes(scope) },
    { ...endOf(`${step}:badly`, false, reason, status), when: (scope) => Boolean(asked(scope)) },
  ];
}

function endOf(of: string, well: boolean, reason: Evaluate<string>, status: Evaluate<Json | undefined>): Steps[number] {
  const id = `${of}:end`;
  const fail = (scope: Scope) => {
    throw new Fault(status(scope) === 'FAILED' ? codes.stopped : codes.terminated, reason(scope));
  };
  return well ? { kind: 'stop', id, status: 'completed', reason } : { kind: 'set', id, value: fail };
}
