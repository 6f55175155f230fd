import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod';
import { getMember, isObject, type Json } from '../../../value/json.js';
import type { Scope } from '../../../value/scope.js';
import { fields, numberOf, objectOf, payload, type Task, whole } from '../definition/model.js';
import { read } from '../definition/validate.js';
import { jobOf, rootOf, workflowIdOf } from '../expression/context.js';
import { resolve } from '../expression/template.js';
import { taskIdOf } from '../ids.js';
import { startOf } from '../run.js';
import { actionOf, addressOf, ownActionOf, patient } from './action.js';
import { inputOf } from './input.js';
import { failureId, type Given, idOf, type Perform, type StartRequest, type Steps, type Unit } from './unit.js';

// The tasks that start other runs. Each of those is a job of its own, to be found, paused and retried like any other.

const startSchema = fields({
  name: z.string().optional(),
  version: whole().optional(),
  input: payload.default({}),
  correlationId: z.string().optional(),
  taskToDomain: z.record(z.string(), z.string()).optional(),
  priority: whole(0, 99).optional(),
  workflowDef: payload.optional(),
});

/** Only what a caller may say. Throws Invalid. */
export function readStart(value: unknown): StartRequest {
  const { name, version, input, correlationId, taskToDomain, priority, workflowDef } = read(startSchema, value);
  return { name, version, input, correlationId, taskToDomain, priority, workflowDef };
}

function inheriting(request: StartRequest, scope: Scope): StartRequest {
  const { correlationId, taskToDomain } = startOf(scope.input);
  const own = Object.keys(request.taskToDomain ?? {}).length > 0 ? request.taskToDomain : taskToDomain;
  return { ...request, correlationId: request.correlationId ?? correlationId, taskToDomain: own };
}

function depthBelow(scope: Scope): number {
  return (startOf(scope.input).depth ?? 0) + 1;
}

export function subWorkflowSteps(unit: Unit, task: Task): Steps {
  const id = idOf(unit, task);
  const input = inputOf(unit, task);
  const { workflowDefinition: written = null, ...named } = objectOf(task.subWorkflowParam);
  const given: Given = (scope, taskId) => {
    const root = rootOf(unit, scope, taskId);
    const {
      name = null,
      version,
      taskToDomain = null,
      priority = null,
      idempotencyKey = null,
      idempotencyStrategy = null,
    } = resolve(named, root);
    const definition = isObject(written) ? written : (resolve({ written }, root).written ?? null);
    const pinned = typeof name === 'string' ? getMember(unit.bound.children, name) : undefined;
    const own = input(scope, taskId);
    // A rerun gives the whole of it.
    if (own === startOf(scope.input).override?.input && 'workflowInput' in own) return own;
    return {
      subWorkflowName: objectOf(definition).name ?? name,
      subWorkflowVersion: isObject(definition) ? (definition.version ?? 1) : (numberOf(version) ?? pinned ?? null),
      subWorkflowTaskToDomain: taskToDomain,
      subWorkflowDefinition: definition,
      ...{ priority, idempotencyKey, idempotencyStrategy },
      workflowInput: own,
    };
  };
  const perform = patient(async (own, call) => {
    const { scope } = call;
    const address = addressOf(call, id);
    const workflowDef = own.subWorkflowDefinition ?? null;
    const childInput = objectOf(own.workflowInput);
    const _systemMetadata = { ...objectOf(childInput._systemMetadata), dynamic: true };
    const request = readStart({
      ...{ name: own.subWorkflowName, version: own.subWorkflowVersion, workflowDef, priority: own.priority },
      input: workflowDef ? { ...childInput, _systemMetadata } : childInput,
      taskToDomain: own.subWorkflowTaskToDomain,
    });
    const parent = { workflowId: workflowIdOf(scope), taskId: taskIdOf(address.job, address.task) };
    const trusted = unit.bound.trusted && isDeepStrictEqual(workflowDef, written);
    const child = { ...inheriting(request, scope), parent, trusted, depth: depthBelow(scope), onceAs: parent.taskId };
    await unit.host.startChild(address, child, scope.traces?.get(id)?.retries ?? 0);
    return { type: 'output', result: undefined };
  });
  return [actionOf(unit, task, { given, perform, awaits: {} })];
}

export function startWorkflowSteps(unit: Unit, task: Task): Steps {
  const perform = patient(async ({ startWorkflow }, { scope, key }) => {
    const workflowId = await unit.host.start({ ...inheriting(readStart(objectOf(startWorkflow)), scope), onceAs: key });
    return { type: 'output', result: { workflowId } };
  });
  return [actionOf(unit, task, { perform })];
}

export function failureSteps({ workflow, host }: Unit): Steps | undefined {
  const { failureWorkflow: written, failureWorkflowVersion: version } = workflow;
  if (!written?.trim()) return undefined;
  const [, key] = /^\$workflow\.input\.(.+)/.exec(written) ?? [];
  const nameOf = ({ input }: Scope): Json => (key ? (getMember(startOf(input).input, key) ?? null) : written);
  const perform: Perform = async ({ name }, { scope, key: onceAs }) => {
    const request = { ...inheriting(readStart({ name, version }), scope), onceAs, depth: depthBelow(scope) };
    return {
      type: 'output',
      result: { 'conductor.failure_workflow': await host.startAfterFailure(jobOf(scope), request) },
    };
  };
  return [
    {
      ...ownActionOf(failureId, perform),
      when: (scope) => Boolean(nameOf(scope)),
      given: (scope) => ({ name: nameOf(scope) }),
    },
  ];
}
