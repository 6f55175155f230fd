import { getMember, type JsonObject, putMember } from '../../../value/json.js';
import type { Task, TaskDef } from '../definition/model.js';
import { codeWriter, type Language } from '../expression/code.js';
import { rootOf } from '../expression/context.js';
import { piecesOf, resolve } from '../expression/template.js';
import { startOf } from '../run.js';
import { type Given, idOf, type Unit } from './unit.js';

const programs = new Map<string, [key: string, language: Language]>([
  ['INLINE', ['expression', 'javascript']],
  ['LAMBDA', ['scriptExpression', 'javascript']],
  ['JSON_JQ_TRANSFORM', ['queryExpression', 'jq']],
]);

export function taskDefOf({ bound }: Unit, { name, taskDefinition }: Task): TaskDef | undefined {
  return taskDefinition ?? (Object.hasOwn(bound.taskDefs, name) ? bound.taskDefs[name] : undefined);
}

/** A task's input: its parameters over its definition's template, with their expressions resolved. */
export function inputOf(unit: Unit, task: Task): Given {
  const id = idOf(unit, task);
  const defaults = taskDefOf(unit, task)?.inputTemplate ?? {};
  const template = { ...defaults, ...task.inputParameters };
  const [key = '', language] = programs.get(task.type) ?? [];
  const program = getMember(template, key);
  const pieces = language && typeof program === 'string' ? piecesOf(program) : [];
  // A program that is one expression is meant to come from data.
  const writeProgram = language && pieces.length > 1 ? codeWriter(pieces, language) : undefined;
  if (writeProgram) template[key] = '';
  // A registered task definition is an admin's, whoever wrote the task.
  const inherited = unit.bound.trusted || task.taskDefinition ? [] : Object.keys(defaults);
  const registered: JsonObject = {};
  for (const name of inherited.filter((each) => !Object.hasOwn(task.inputParameters, each))) {
    putMember(registered, name, getMember(template, name) ?? null);
    putMember(template, name, null);
  }
  return (scope, taskId) => {
    const { override } = startOf(scope.input);
    if (override?.step === id && override.index === scope.index && scope.item === undefined) return override.input;
    const root = rootOf(unit, scope, taskId);
    let input: JsonObject = resolve(template, root);
    if (inherited.length > 0) {
      const admin = { ...unit, bound: { ...unit.bound, trusted: true } };
      input = { ...input, ...resolve(registered, rootOf(admin, scope, taskId)) };
    }
    for (const [name, value] of Object.entries(defaults)) if (input[name] === null) putMember(input, name, value);
    if (writeProgram) input[key] = writeProgram(root);
    return input;
  };
}
