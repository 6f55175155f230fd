import type { JsonObject } from '../../value/json.js';
import type { Scope } from '../../value/scope.js';
import { outputOf, rootOf, terminationOf } from './expression/context.js';
import { resolve } from './expression/template.js';
import type { Unit } from './plan/unit.js';

/** A run's output, however it ended: a TERMINATE task's, or `outputParameters`, or that of the task scheduled last. */
export function runOutputOf(unit: Unit, scope: Scope, status: string): JsonObject {
  const { tasks, workflow } = unit;
  const forked = terminationOf(scope);
  if (forked) return forked.output;
  const traces = [...(scope.traces ?? [])].flatMap(([id, trace]) =>
    tasks.has(id) ? { task: tasks.get(id), trace } : [],
  );
  const terminate = traces.findLast(({ task }) => task?.type === 'TERMINATE');
  if (!terminate && Object.keys(workflow.outputParameters).length > 0)
    return resolve(workflow.outputParameters, rootOf(unit, scope, undefined, status));
  // A JOIN counts as scheduled after the first task of each branch, and its trace follows its fork's.
  const last = traces.at(-1);
  const fork = traces.findIndex(
    ({ task }) => task?.type === 'FORK_JOIN' && task.forkTasks.some(([first]) => first === last?.task),
  );
  const { task, trace } = terminate ?? (fork === -1 ? last : traces[fork + 1]) ?? {};
  return outputOf(task, trace);
}
