import type { ParallelNode } from '../../../core/plan.js';
import type { Work } from '../../../engine/action.js';
import { type Json, type JsonObject, putMember } from '../../../value/json.js';
import type { Scope } from '../../../value/scope.js';
import type { Task } from '../definition/model.js';
import { iterationOf, outputOf } from '../expression/context.js';
import { referenceIn } from '../ids.js';
import { instantOf } from './control.js';
import { inputOf } from './input.js';
import { type CompileList, type Given, idOf, type Steps, shown, type Unit } from './unit.js';

// A fork is a task that ends at once. Its JOIN is the `parallel` step, open for as long as the branches are.

type Parts = Pick<ParallelNode<Work>, 'branches' | 'pick'> & { joinOn(scope: Scope): Json };

export function joinOf(unit: Unit, join: Task, { branches, pick, joinOn }: Parts): ParallelNode<Work> {
  const input = inputOf(unit, join);
  const given: Given = (scope, task) => ({ ...input(scope, task), joinOn: joinOn(scope) });
  return shown(unit, join, { kind: 'parallel', id: idOf(unit, join), given, branches, pick, failsFast: true });
}

/** Empty outputs are left out. */
export function joined(unit: Unit, scope: Scope, outputs: [reference: string, output: JsonObject][]): JsonObject {
  const iteration = iterationOf(unit, scope.index, scope.item);
  const all: JsonObject = {};
  for (const [reference, output] of outputs) {
    if (Object.keys(output).length > 0) putMember(all, referenceIn(reference, iteration), output);
  }
  return all;
}

export function forkSteps(unit: Unit, fork: Task, join: Task, compile: CompileList): Steps {
  const inner = { ...unit, joins: [...unit.joins, join] };
  const branches = fork.forkTasks.map((list, index) => ({ name: `${index}`, steps: compile(inner, list) }));
  const pick = (scope: Scope) =>
    joined(
      unit,
      scope,
      join.joinOn.map((id) => [id, outputOf(unit.tasks.get(id), scope.traces?.get(id))]),
    );
  return [instantOf(unit, fork), joinOf(unit, join, { branches, pick, joinOn: () => join.joinOn })];
}
