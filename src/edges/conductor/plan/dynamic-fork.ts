import type { RunnablePlan } from '../../../engine/action.js';
import { getMember, type Json, type JsonObject } from '../../../value/json.js';
import { defaultLimits } from '../../../value/limits.js';
import type { Scope } from '../../../value/scope.js';
import { stringify } from '../../../value/stringify.js';
import {
  allTasks,
  asJson,
  objectOf,
  type Referred,
  type Task,
  taskSchema,
  unversionedChildOf,
} from '../definition/model.js';
import {
  forkedSuffix,
  iterationOf,
  outputOf,
  statusOf,
  type Termination,
  terminationOf,
  variablesOf,
  variablesSuffix,
  workflowIdOf,
} from '../expression/context.js';
import { type Forked, forkedOf, pipelineNameOf } from '../run.js';
import { ownActionOf } from './action.js';
import { instantOf, terminationSteps } from './control.js';
import { joined, joinOf } from './fork.js';
import { forkedTasksOf } from './forked-tasks.js';
import { inputOf } from './input.js';
import { type CompileList, forkedId, type Given, idOf, type Perform, type Steps, type Unit } from './unit.js';

type Yielded = {
  reference: string;
  output: JsonObject;
  variables: JsonObject;
  particulars?: JsonObject;
  termination?: Termination;
};

const typical = taskSchema.parse({ name: 'forked', taskReferenceName: 'forked' });

/** Each generated task runs as a child job, so a result costs the same however wide the fork is. */
export function dynamicForkSteps(unit: Unit, fork: Task, join: Task, compile: CompileList): Steps {
  const id = idOf(unit, fork);
  const [lookUp, fan] = [`${id}:definitions`, `${id}:items`];
  const input = inputOf(unit, fork);
  const detailed = readsForkedTasks(unit);
  const given: Given = (scope, task) => {
    const own = input(scope, task);
    const tasks = forkedTasksOf(unit, fork, own, scope);
    return { ...own, forkedTasks: tasks.map((each) => each.taskReferenceName), forkedTaskDefs: tasks.map(asJson) };
  };
  const recorded = ({ traces }: Scope) => objectOf(traces?.get(id)?.input);
  const tasksOf = (scope: Scope) => (recorded(scope).forkedTaskDefs ?? []) as unknown as Task[];
  const resultOf = ({ steps }: Scope, step: string) => getMember(objectOf(steps), step);
  const yieldsOf = (scope: Scope) => (resultOf(scope, fan) ?? []) as Yielded[];

  const findDefinitions: Perform = async (_input, { scope }) => ({
    type: 'output',
    result: asJson(await unit.host.referredBy(tasksOf(scope))),
  });
  const items = (scope: Scope) => {
    const found = objectOf(resultOf(scope, lookUp)) as unknown as Referred;
    const place = { workflowId: workflowIdOf(scope), iteration: iterationOf(unit, scope.index, scope.item) };
    return tasksOf(scope).map((task) => {
      const own = allTasks([task]);
      const taskDefs = only(
        found.taskDefs,
        own.map(({ name }) => name),
      );
      const children = only(
        found.children,
        own.flatMap((each) => unversionedChildOf(each) ?? []),
      );
      return asJson({ task, ...place, taskDefs, children } satisfies Forked);
    });
  };
  const bodyOf = (item: Json) => forkedPlan(unit, forkedOf(item) as Forked, compile, detailed);
  const steps: Steps = [
    ownActionOf(lookUp, findDefinitions),
    {
      ...{ kind: 'fan' as const, id: fan, mode: { type: 'forEach' as const }, items, bodyOf },
      body: forkedPlan(unit, { task: typical, taskDefs: {}, children: {} }, compile, detailed),
      ...{ concurrency: Number.POSITIVE_INFINITY, onItemError: 'fail' as const, failsFast: true, endsAtStop: true },
    },
    {
      kind: 'set',
      id: id + forkedSuffix,
      when: () => detailed,
      given: (scope) => Object.fromEntries(yieldsOf(scope).map(({ reference }, place) => [reference, place])),
      value: (scope) => resultOf(scope, fan) ?? [],
    },
    {
      kind: 'set',
      id: id + variablesSuffix,
      when: (scope) => yieldsOf(scope).some(({ variables }) => Object.keys(variables).length > 0),
      // With those that were set before, as its trace replaces that of an earlier iteration.
      given: (scope) =>
        Object.fromEntries(
          [variablesOf(unit, scope), ...yieldsOf(scope).map(({ variables }) => variables)].flatMap(Object.entries),
        ),
      value: (scope) => resultOf(scope, fan) ?? [],
    },
    ...terminationSteps(unit, id, (scope) => yieldsOf(scope).find((each) => each.termination)?.termination),
  ];
  const pick = (scope: Scope) =>
    joined(
      unit,
      scope,
      (objectOf(scope.result).tasks as Yielded[]).map(({ reference, output }) => [reference, output]),
    );
  const joinOn = (scope: Scope) => recorded(scope).forkedTasks ?? [];
  return [
    instantOf(unit, fork, undefined, given),
    joinOf(unit, join, { branches: [{ name: 'tasks', steps }], pick, joinOn }),
  ];
}

/** All the inputs of a wide fork may be large, so they come back to the run only if its definition asks for one. */
function readsForkedTasks({ workflow, tasks }: Unit): boolean {
  const paths = stringify(workflow).matchAll(/\$\{\s*([^\s.[{}]+)(?:\.|\[['"\\]+)(?:input|status)\b/g);
  return [...paths].some(([, name = '']) => name !== 'workflow' && !tasks.has(name));
}

function only<Value>(all: Record<string, Value>, names: string[]): Record<string, Value> {
  return Object.fromEntries(names.flatMap((name) => (Object.hasOwn(all, name) ? [[name, all[name] as Value]] : [])));
}

function forkedPlan(
  outer: Unit,
  { task, taskDefs, children }: Referred & { task: Task },
  compile: CompileList,
  detailed: boolean,
): RunnablePlan {
  const own = new Map(allTasks([task]).map((each) => [each === task ? forkedId : each.taskReferenceName, each]));
  const unit: Unit = {
    ...{ host: outer.host, workflow: outer.workflow, forked: task, joins: [] },
    // Its definition arrived as data.
    bound: { taskDefs, children, trusted: false },
    tasks: new Map([...outer.tasks, ...own]),
  };
  const yields = (scope: Scope): Yielded => {
    const { traces } = scope;
    const termination = terminationOf(scope);
    const sets = [...(traces ?? [])].filter(
      ([id, { state }]) => own.get(id)?.type === 'SET_VARIABLE' && state === 'completed',
    );
    const variables = Object.fromEntries(sets.flatMap(([, { input }]) => Object.entries(objectOf(input))));
    const trace = traces?.get(forkedId);
    const more = detailed && trace && { particulars: { status: statusOf(trace), input: trace.input } };
    return {
      reference: task.taskReferenceName,
      output: outputOf(task, trace),
      variables,
      ...more,
      ...(termination && { termination }),
    };
  };
  return {
    name: pipelineNameOf(outer.workflow.name),
    steps: compile(unit, [task]),
    yields,
    documentBytesMax: defaultLimits.documentBytes,
  };
}
