import * as z from 'zod';
import { parseScript, TemplateError } from '../../../expression/syntax.js';
import { Problem } from '../../../hub/problem.js';
import { isObject, type Json } from '../../../value/json.js';
import { measure } from '../../../value/measure.js';
import { expressionsIn } from '../expression/template.js';
import {
  allTasks,
  listsOf,
  objectOf,
  type Task,
  type TaskDef,
  taskDefSchema,
  type Workflow,
  workflowSchema,
} from './model.js';

export interface Violation {
  path: string;
  message: string;
}

/** A request or definition that is refused, with every reason. */
export class Invalid extends Problem {
  constructor(readonly violations: Violation[]) {
    super(400, 'invalid', violations.map(({ path, message }) => (path ? `${path}: ${message}` : message)).join('; '));
  }
}

const unserved =
  /^(?:EVENT|AGENT|(?:LLM|MCP|A2A)_\w+|\w+_MCP_TOOLS?|GENERATE_(?:IMAGE|AUDIO|VIDEO|PDF)|PULL_WORKFLOW_MESSAGES)$/;
export const scriptEvaluators = ['javascript', 'graaljs'];
/** The names of the steps that are no tasks. */
const reserved = /^\*$|:(?:cases|turn|items|definitions|variables|delay|end|failure)$/;

export function read<Value>(schema: z.ZodType<Value>, value: unknown): Value {
  const outcome = schema.safeParse(value);
  if (outcome.success) return outcome.data;
  throw new Invalid(outcome.error.issues.map(({ path, message }) => ({ path: z.core.toDotPath(path), message })));
}

export function readTaskDef(value: Json | undefined): TaskDef {
  const def = read(taskDefSchema, value);
  const { responseTimeoutSeconds: response, timeoutSeconds } = def;
  if (response >= 1 && (timeoutSeconds === 0 || response <= timeoutSeconds)) return def;
  const message = `of task definition ${def.name} must be at least 1, and at most a timeoutSeconds that is set`;
  throw new Invalid([{ path: 'responseTimeoutSeconds', message }]);
}

/**
 * A definition with its defaults. Throws Invalid for its mistakes, and for all that cannot run here.
 * @param known The bare names that an expression may read. Without them, what expressions read is not checked.
 */
export function readWorkflow(value: Json | undefined, known?: (name: string) => boolean): Workflow {
  measure(value ?? null);
  const workflow = read(workflowSchema, value);
  const violations = violationsOf(workflow.tasks, 'tasks');
  const references = new Set(['workflow', ...allTasks(workflow.tasks).map((task) => task.taskReferenceName)]);
  // A dynamic fork's references are not known yet.
  const open = allTasks(workflow.tasks).some(({ type }) => type === 'FORK_JOIN_DYNAMIC');
  for (const [index, task] of known && !open ? workflow.tasks.entries() : []) {
    for (const text of Object.values(task.inputParameters).filter((each) => typeof each === 'string')) {
      for (const expression of expressionsIn(text)) {
        const [head = ''] = /^[^.[]*/.exec(expression) ?? [];
        if (head === '' || head === 'CPEWF_TASK_ID' || references.has(head) || known?.(head)) continue;
        const message = `\${${expression}} names no task of this workflow, and no variable in edges.conductor.env`;
        violations.push({ path: `tasks[${index}].inputParameters`, message });
      }
    }
  }
  if (violations.length > 0) throw new Invalid(violations);
  return workflow;
}

export function violationsOf(tasks: Task[], at: string, seen = new Set<string>()): Violation[] {
  return tasks.flatMap((task, index) => {
    const path = `${at}[${index}]`;
    const { taskReferenceName: reference } = task;
    const messages = [...mistakesOf(task, tasks[index - 1], tasks[index + 1])];
    if (seen.has(reference)) messages.push('taskReferenceName should be unique across the tasks of a workflow');
    if (reserved.test(reference)) messages.push('that taskReferenceName is reserved');
    seen.add(reference);
    return [
      ...messages.map((message) => ({ path, message: `${reference}: ${message}` })),
      ...listsOf(task).flatMap(([key, list]) => violationsOf(list, `${path}.${key}`, seen)),
    ];
  });
}

function* mistakesOf(task: Task, before: Task | undefined, after: Task | undefined): Generator<string> {
  const { type, inputParameters: input } = task;
  const needs = (field: string) => `a ${type} task needs ${field}`;
  if (unserved.test(type)) yield `${type} tasks are not supported`;
  if (task.permissive && !task.optional) yield 'permissive is not supported; make the task optional, or let it fail';
  if (isFork(task) && after?.type !== 'JOIN') yield needs('a JOIN right after it');
  switch (type) {
    case 'DYNAMIC':
      if (!task.dynamicTaskNameParam) yield needs('dynamicTaskNameParam');
      break;
    case 'SWITCH':
      if (!task.evaluatorType || !task.expression) yield needs('evaluatorType and expression');
      else if (task.evaluatorType !== 'value-param') yield* scriptMistakes(task.evaluatorType, task.expression);
      break;
    case 'DECISION':
      if (task.caseExpression) yield* scriptMistakes('javascript', task.caseExpression);
      else if (!task.caseValueParam) yield needs('caseValueParam or caseExpression');
      break;
    case 'INLINE':
      if (input.evaluatorType === 'python') yield* scriptMistakes('python', '');
      break;
    case 'FORK_JOIN':
      if (task.forkTasks.length === 0) yield needs('forkTasks');
      break;
    case 'JOIN':
      yield* joinMistakes(task, before);
      break;
    case 'DO_WHILE':
      if (task.loopOver.length === 0) yield needs('loopOver');
      if (task.loopCondition?.trim())
        yield* scriptMistakes(task.evaluatorType === 'python' ? 'python' : 'javascript', '');
      else if (task.loopCondition === undefined && !task.items && input._items === undefined)
        yield needs('loopCondition');
      break;
    case 'SUB_WORKFLOW':
      yield* childMistakes(task);
      break;
    case 'TERMINATE':
      if (
        !/^(?:COMPLETED|FAILED|TERMINATED)$/.test(
          typeof input.terminationStatus === 'string' ? input.terminationStatus : '',
        )
      )
        yield needs('a terminationStatus of COMPLETED, FAILED or TERMINATED');
      if (task.optional) yield 'a TERMINATE task cannot be optional';
      break;
    case 'WAIT':
      if (input.duration && input.until) yield 'a WAIT task takes duration or until, not both';
  }
}

function isFork(task: Task | undefined): boolean {
  return task?.type === 'FORK_JOIN' || task?.type === 'FORK_JOIN_DYNAMIC';
}

function* joinMistakes({ joinOn }: Task, fork: Task | undefined): Generator<string> {
  if (!isFork(fork)) yield 'a JOIN is supported only right after its fork';
  if (fork?.type !== 'FORK_JOIN') return;
  const listed = new Set(joinOn);
  const left = fork.forkTasks
    .flatMap((list) => list.at(-1)?.taskReferenceName ?? [])
    .filter((last) => !listed.has(last));
  if (left.length > 0)
    yield `a JOIN is supported only if joinOn lists the last task of each branch; add ${left.join(', ')}`;
}

function* scriptMistakes(evaluator: string, script: string): Generator<string> {
  if (!scriptEvaluators.includes(evaluator)) {
    yield `the ${evaluator} evaluator is not supported; use javascript`;
    return;
  }
  try {
    parseScript(script);
  } catch (error) {
    if (!(error instanceof TemplateError)) throw error;
    yield error.message;
  }
}

function* childMistakes({ subWorkflowParam }: Task): Generator<string> {
  const { name, workflowDefinition } = objectOf(subWorkflowParam);
  if (!name && !workflowDefinition)
    yield 'a SUB_WORKFLOW task needs subWorkflowParam, with a name or a workflowDefinition';
  try {
    if (isObject(workflowDefinition)) readWorkflow(workflowDefinition);
  } catch (error) {
    if (!(error instanceof Invalid)) throw error;
    yield `in its workflowDefinition, ${error.message}`;
  }
}
