import * as z from 'zod';
import { ExactNumber, isObject, type Json, type JsonObject } from '../../../value/json.js';
import { isName } from '../../../value/name.js';

// Conductor's definitions, with its defaults. Fields that have no effect here are kept, to be given back.

/** Java's clients write null for what is not set. */
export function fields<Shape extends z.ZodRawShape>(shape: Shape) {
  const withoutNulls = (value: unknown) =>
    isObject(value) ? Object.fromEntries(Object.entries(value).filter(([, member]) => member !== null)) : value;
  return z.preprocess(withoutNulls, z.looseObject(shape));
}

/** Users' data, which passes as it is. */
export const payload = z.custom<JsonObject>(isObject, 'must be an object');

export function numberOf(value: unknown): number | undefined {
  if (value instanceof ExactNumber) return Number(value.text);
  if (typeof value === 'string') return /^-?\d+(?:\.\d+)?$/.test(value) ? Number(value) : undefined;
  return typeof value === 'number' ? value : undefined;
}

export const whole = (min = 0, max = 2 ** 31 - 1) =>
  z.preprocess((value) => numberOf(value) ?? value, z.int().min(min).max(max));

/** Clients write the largest long for "never". */
export const seconds = z.preprocess((value) => {
  const number = numberOf(value);
  return number === undefined ? value : Math.min(number, 2 ** 31 - 1);
}, whole());

const name = z.string().refine((text) => text.length <= 180 && isName(text), 'must be 1 to 180 printable characters');

export const taskDefSchema = fields({
  name,
  retryCount: whole().default(3),
  retryLogic: z.enum(['FIXED', 'LINEAR_BACKOFF', 'EXPONENTIAL_BACKOFF']).default('FIXED'),
  retryDelaySeconds: seconds.default(60),
  backoffScaleFactor: whole().default(1),
  maxRetryDelaySeconds: seconds.default(0),
  backoffJitterMs: whole().default(0),
  responseTimeoutSeconds: seconds.default(3600),
  timeoutSeconds: seconds.default(0),
  pollTimeoutSeconds: seconds.optional(),
  totalTimeoutSeconds: seconds.default(0),
  timeoutPolicy: z.enum(['RETRY', 'TIME_OUT_WF', 'ALERT_ONLY']).default('TIME_OUT_WF'),
  concurrentExecLimit: whole().optional(),
  rateLimitPerFrequency: whole().default(0),
  rateLimitFrequencyInSeconds: seconds.default(1),
  inputTemplate: payload.default({}),
  inputKeys: z.array(z.string()).default([]),
  outputKeys: z.array(z.string()).default([]),
  taskStatusListenerEnabled: z.boolean().default(true),
});

export type TaskDef = z.output<typeof taskDefSchema>;

/** One task of a workflow. */
export interface Task {
  name: string;
  taskReferenceName: string;
  type: string;
  description?: string | undefined;
  inputParameters: JsonObject;
  optional: boolean;
  permissive: boolean;
  asyncComplete: boolean;
  startDelay: number;
  retryCount?: number | undefined;
  taskDefinition?: TaskDef | undefined;
  dynamicTaskNameParam?: string | undefined;
  evaluatorType?: string | undefined;
  expression?: string | undefined;
  caseValueParam?: string | undefined;
  caseExpression?: string | undefined;
  decisionCases: Record<string, Task[]>;
  defaultCase: Task[];
  forkTasks: Task[][];
  joinOn: string[];
  defaultExclusiveJoinTask: string[];
  dynamicForkTasksParam?: string | undefined;
  dynamicForkTasksInputParamName?: string | undefined;
  dynamicForkJoinTasksParam?: string | undefined;
  loopCondition?: string | undefined;
  loopOver: Task[];
  items?: string | undefined;
  subWorkflowParam?: JsonObject | undefined;
}

const text = z.string().optional();
const tasks: z.ZodType<Task[]> = z.lazy(() => z.array(taskSchema));

export const taskSchema: z.ZodType<Task> = fields({
  name,
  taskReferenceName: z.string().refine(isName, 'must be 1 to 200 printable characters'),
  type: name.default('SIMPLE'),
  description: text,
  inputParameters: payload.default({}),
  optional: z.boolean().default(false),
  permissive: z.boolean().default(false),
  asyncComplete: z.boolean().default(false),
  startDelay: seconds.default(0),
  retryCount: whole().optional(),
  // One that stands in its task needs no name of its own.
  taskDefinition: z
    .preprocess((def) => (isObject(def) && !def.name ? { ...def, name: 'inline' } : def), taskDefSchema)
    .optional(),
  dynamicTaskNameParam: text,
  evaluatorType: text,
  expression: text,
  caseValueParam: text,
  caseExpression: text,
  decisionCases: z.record(z.string(), tasks).default({}),
  defaultCase: tasks.default([]),
  forkTasks: z.array(tasks).default([]),
  joinOn: z.array(z.string()).default([]),
  defaultExclusiveJoinTask: z.array(z.string()).default([]),
  dynamicForkTasksParam: text,
  dynamicForkTasksInputParamName: text,
  dynamicForkJoinTasksParam: text,
  loopCondition: text,
  loopOver: tasks.default([]),
  items: text,
  subWorkflowParam: payload.optional(),
});

export const workflowSchema = fields({
  name,
  version: whole().default(1),
  tasks: tasks.refine((list) => list.length > 0, 'must not be empty'),
  schemaVersion: whole(2, 2).default(2),
  inputParameters: z.array(z.string()).default([]),
  inputTemplate: payload.default({}),
  outputParameters: payload.default({}),
  variables: payload.default({}),
  timeoutSeconds: seconds.default(0),
  timeoutPolicy: z.enum(['TIME_OUT_WF', 'ALERT_ONLY']).default('ALERT_ONLY'),
  failureWorkflow: text,
  failureWorkflowVersion: whole().optional(),
  restartable: z.boolean().default(true),
  workflowStatusListenerEnabled: z.boolean().default(false),
  metadata: payload.optional(),
});

export type Workflow = z.output<typeof workflowSchema>;

/** The lists of tasks that a task holds, each with its path. Exports carry every field, so only the type counts. */
export function listsOf(task: Task): [path: string, tasks: Task[]][] {
  if (task.type === 'DO_WHILE') return [['loopOver', task.loopOver]];
  if (task.type === 'FORK_JOIN') return task.forkTasks.map((list, index) => [`forkTasks[${index}]`, list]);
  if (task.type !== 'SWITCH' && task.type !== 'DECISION') return [];
  const cases = Object.entries(task.decisionCases);
  return [
    ...cases.map(([key, list]): [string, Task[]] => [`decisionCases.${key}`, list]),
    ['defaultCase', task.defaultCase],
  ];
}

export function allTasks(list: Task[]): Task[] {
  return list.flatMap((task) => [task, ...listsOf(task).flatMap(([, inner]) => allTasks(inner))]);
}

/** The task definitions that some tasks refer to, and the versions of their children that name none. */
export type Referred = { taskDefs: Record<string, TaskDef>; children: Record<string, number> };

export function unversionedChildOf({ type, subWorkflowParam }: Task): string | undefined {
  const { name, version = null, workflowDefinition } = objectOf(subWorkflowParam);
  return type === 'SUB_WORKFLOW' && typeof name === 'string' && version === null && !workflowDefinition
    ? name
    : undefined;
}

/** All of these were read from JSON. */
export function asJson(definition: object): JsonObject {
  return definition as JsonObject;
}

export function objectOf(value: Json | undefined): JsonObject {
  return isObject(value) ? value : {};
}
