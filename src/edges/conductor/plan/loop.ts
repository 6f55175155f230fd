import { Fault } from '../../../value/fault.js';
import { ExactNumber, getMember, type Json, type JsonObject, putMember } from '../../../value/json.js';
import type { Scope, Trace } from '../../../value/scope.js';
import { allTasks, numberOf, objectOf, type Task } from '../definition/model.js';
import { loopOutputOf, outputOf, rootOf } from '../expression/context.js';
import { evaluateScript } from '../expression/script.js';
import { resolve } from '../expression/template.js';
import { codes } from '../run.js';
import { inputOf } from './input.js';
import { type CompileList, type Given, idOf, type Steps, shown, type Unit } from './unit.js';

/** DO_WHILE. Each turn ends with a step that gathers its outputs, and the loop's trace keeps those. */
export function loopSteps(unit: Unit, task: Task, compile: CompileList): Steps {
  const id = idOf(unit, task);
  const traceOf = (scope: Scope) => scope.traces?.get(id) as Trace;
  const itemsOf = (scope: Scope) => objectOf(traceOf(scope).input)._items;
  const input = inputOf(unit, task);
  const listed = Boolean(task.items?.trim()) || task.inputParameters._items !== undefined;
  const given: Given = (scope, taskId) => {
    const own = input(scope, taskId);
    if (!listed) return own;
    const { items = own._items } = task.items?.trim() ? resolve({ items: task.items }, rootOf(unit, scope)) : {};
    return { ...own, _items: Array.isArray(items) ? items : items === null || items === undefined ? [] : [items] };
  };

  const members = allTasks(task.loopOver);
  const gather = (scope: Scope) => {
    const outputs: JsonObject = {};
    for (const member of members) {
      const trace = scope.traces?.get(member.taskReferenceName);
      if (trace && trace.index === scope.index && trace.ordinal > traceOf(scope).ordinal)
        putMember(outputs, member.taskReferenceName, outputOf(member, trace));
    }
    return outputs;
  };

  const condition = task.loopCondition?.trim();
  // All earlier iterations go to the sandbox only if the condition may look at them.
  const mentions = (condition ?? '').split(task.taskReferenceName).slice(1);
  const brief = mentions.every((rest) => /^(?:\w|(?:['"]\])?(?:\.|\[['"]|\.get\(['"])(?:iteration|loopI))/.test(rest));
  const goesOn = (scope: Scope) => {
    const items = itemsOf(scope);
    if (Array.isArray(items) && Number(scope.index) + 1 >= items.length) return false;
    if (!condition) return listed;
    const own = loopOutputOf(traceOf(scope), scope.output, brief);
    const { loopItem, loopIndex } = own;
    const variables = { ...input(scope, traceOf(scope).task), ...(listed && { loopItem, loopIndex }) } as JsonObject;
    for (const { taskReferenceName: name } of members) {
      const output = getMember(objectOf(scope.output), name);
      if (output !== undefined) putMember(variables, name, output);
    }
    putMember(variables, task.taskReferenceName, own);
    return holds(condition, variables, scope);
  };

  const body = compile({ ...unit, loop: task }, task.loopOver);
  const any = (scope: Scope) => (itemsOf(scope) as Json[]).length > 0;
  const steps: Steps = [
    ...(listed
      ? [{ kind: 'switch' as const, id: `${id}:items`, branches: [{ when: any, steps: body }], pick: () => null }]
      : body),
    { kind: 'set', id: `${id}:turn`, value: gather },
  ];
  return [
    shown(unit, task, {
      ...{ kind: 'loop' as const, id, given, steps, max: Number.POSITIVE_INFINITY },
      until: (scope) => !goesOn(scope),
      pick: (scope) => loopOutputOf(traceOf(scope), scope.result),
      onError: (error) => task.optional && error.code === codes.terminal && 'step' in error && error.step === id,
    }),
  ];
}

function holds(condition: string, variables: JsonObject, scope: Scope): boolean {
  try {
    const value = evaluateScript(condition, variables, scope);
    const numeric = typeof value === 'number' || value instanceof ExactNumber;
    return value === true || (numeric && Number(numberOf(value)) > 0);
  } catch (error) {
    throw error instanceof Fault ? new Fault(codes.terminal, `the loopCondition failed: ${error.message}`) : error;
  }
}
