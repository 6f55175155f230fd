import type { Pipeline } from '../../../pipeline/load.js';
import { pipelineOf } from '../../../pipeline/written.js';
import type { Written } from '../../../store/definitions.js';
import { parse } from '../../../value/parse.js';
import { allTasks, type Task } from '../definition/model.js';
import { readWorkflow } from '../definition/validate.js';
import { runOutputOf } from '../output.js';
import { failureSteps, startWorkflowSteps, subWorkflowSteps } from './children.js';
import { codeSteps } from './code.js';
import { exclusiveJoinSteps, noopSteps, switchSteps, terminateSteps, variableSteps } from './control.js';
import { dynamicForkSteps } from './dynamic-fork.js';
import { forkSteps } from './fork.js';
import { loopSteps } from './loop.js';
import { outwardSteps } from './outward.js';
import { type Bound, type CompileList, type Host, idOf, type Steps, type Unit, units } from './unit.js';
import { waitSteps } from './wait.js';
import { workerSteps } from './worker.js';

const compilers = new Map<string, (unit: Unit, task: Task, compile: CompileList) => Steps>([
  ['HTTP', outwardSteps],
  ['KAFKA_PUBLISH', outwardSteps],
  ['SWITCH', switchSteps],
  ['DECISION', switchSteps],
  ['EXCLUSIVE_JOIN', exclusiveJoinSteps],
  ['DO_WHILE', loopSteps],
  ['SUB_WORKFLOW', subWorkflowSteps],
  ['START_WORKFLOW', startWorkflowSteps],
  ['WAIT', waitSteps],
  ['HUMAN', waitSteps],
  ['INLINE', codeSteps],
  ['LAMBDA', codeSteps],
  ['JSON_JQ_TRANSFORM', codeSteps],
  ['SET_VARIABLE', variableSteps],
  ['TERMINATE', terminateSteps],
  ['NOOP', noopSteps],
]);

/** The system tasks that Conductor queues, and so can hold back. */
const delayable = ['HTTP', 'KAFKA_PUBLISH', 'START_WORKFLOW'];

const compileList: CompileList = (unit, tasks) =>
  tasks.flatMap((task, index): Steps => {
    const join = tasks[index + 1] as Task;
    if (task.type === 'JOIN') return [];
    if (task.type === 'FORK_JOIN') return forkSteps(unit, task, join, compileList);
    if (task.type === 'FORK_JOIN_DYNAMIC') return dynamicForkSteps(unit, task, join, compileList);
    const steps = (compilers.get(task.type) ?? workerSteps)(unit, task, compileList);
    if (task.startDelay === 0 || !delayable.includes(task.type)) return steps;
    return [
      { kind: 'wait', id: `${idOf(unit, task)}:delay`, until: ({ clock }) => clock + task.startDelay * 1000 },
      ...steps,
    ];
  });

export function compileWorkflow(written: Written, host: Host): Pipeline {
  const { source, context } = written;
  const workflow = readWorkflow(parse(source));
  const tasks = new Map(allTasks(workflow.tasks).map((task) => [task.taskReferenceName, task]));
  const unit: Unit = { host, workflow, bound: context as unknown as Bound, tasks, joins: [] };
  const { timeoutPolicy, timeoutSeconds } = workflow;
  const pipeline = pipelineOf(written, {
    steps: compileList(unit, workflow.tasks),
    yields: (scope) => runOutputOf(unit, scope, 'COMPLETED'),
    onFailure: failureSteps(unit),
    timeoutMs: timeoutPolicy === 'TIME_OUT_WF' && timeoutSeconds > 0 ? timeoutSeconds * 1000 : undefined,
  });
  units.set(pipeline, unit);
  return pipeline;
}
