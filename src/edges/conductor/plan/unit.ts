import type { Evaluate, Node } from '../../../core/plan.js';
import type { Work } from '../../../engine/action.js';
import type { Version } from '../../../hub/pipelines.js';
import type { Pipeline } from '../../../pipeline/load.js';
import type { Environment } from '../../../pipeline/services.js';
import type { Outcome, Service } from '../../../services/service.js';
import type { JsonObject } from '../../../value/json.js';
import type { Referred, Task, TaskDef, Workflow } from '../definition/model.js';
import type { Start } from '../run.js';
import type { Destinations } from './destinations.js';

/** A run's private copy of all that its definition refers to. It is stored as its pipeline version's context. */
export type Bound = Referred & {
  /** It came from someone who may register definitions, so the addresses written in it need no guard. */
  trusted: boolean;
};

export interface StartRequest extends Start {
  name?: string | undefined;
  /** None, or 0, for the highest. */
  version?: number | undefined;
  workflowDef?: JsonObject | undefined;
  /** Of a `workflowDef`. */
  trusted?: boolean | undefined;
  /** A second request with this key starts nothing. */
  onceAs?: string | undefined;
}

/** A task of a job, by the job's key and its own number. */
export type Address = { job: string; task: number };

/** What a plan's actions need of the server, for one tenant. Promises reject with a Problem. */
export interface Host {
  readonly env: Environment;
  readonly destinations: Destinations;
  /** Steps that give the same name and limits share them. */
  service(name: string, def: TaskDef | undefined): Service;
  queueOf(taskName: string, taskToDomain: Start['taskToDomain']): string;
  referredBy(tasks: Task[]): Promise<Referred>;
  start(request: StartRequest): Promise<string>;
  /** Starts a child whose end will be the task's result. */
  startChild(task: Address, request: StartRequest, retries: number): Promise<void>;
  startAfterFailure(job: string, request: Omit<StartRequest, 'input'>): Promise<string>;
  /** Gives an open task its output so far. */
  showProgress(task: Address, output: JsonObject): Promise<unknown>;
}

/** What is being compiled: a workflow, or one task of a dynamic fork within it. */
export interface Unit {
  host: Host;
  workflow: Workflow;
  bound: Bound;
  /** By step id, those of the units around it included. */
  tasks: Map<string, Task>;
  /** The task of a dynamic fork. */
  forked?: Task | undefined;
  /** The innermost loop around the place, and all the joins that wait for it. */
  loop?: Task | undefined;
  joins: Task[];
}

export type Steps = Node<Work>[];
export type CompileList = (unit: Unit, tasks: Task[]) => Steps;
export type Perform = (input: JsonObject, call: Parameters<Work['action']['send']>[1]) => Promise<Outcome>;
export type Given = (scope: Parameters<Evaluate<unknown>>[0], task: string) => JsonObject;

/** The steps that are shown as tasks, and where each stands. */
export const shownSteps = new WeakMap<Node<Work>, { unit: Unit; task: Task }>();

export function shown<Step extends Node<Work>>(unit: Unit, task: Task, step: Step): Step {
  shownSteps.set(step, { unit, task });
  return step;
}

/** Reports are kept by step, so the endless references of forked tasks share one id. */
export const forkedId = '*';

export const failureId = 'workflow:failure';

export function idOf(unit: Unit, task: Task): string {
  return task === unit.forked ? forkedId : task.taskReferenceName;
}

const systemTypes = new Set(
  `HTTP SWITCH DECISION FORK_JOIN FORK_JOIN_DYNAMIC JOIN EXCLUSIVE_JOIN DO_WHILE SUB_WORKFLOW START_WORKFLOW WAIT HUMAN
   INLINE LAMBDA JSON_JQ_TRANSFORM SET_VARIABLE TERMINATE NOOP KAFKA_PUBLISH`.split(/\s+/),
);

/** Such a task is known by its name, and any other by its type. */
export function goesByName(type: string): boolean {
  return ['SIMPLE', 'DYNAMIC', 'USER_DEFINED'].includes(type);
}

export function isSystemType(type: string): boolean {
  return systemTypes.has(type);
}

export const units = new WeakMap<Pipeline, Unit>();

/** Nothing for a native pipeline. */
export function unitOf({ pipeline }: Version): Unit | undefined {
  return pipeline && units.get(pipeline);
}
