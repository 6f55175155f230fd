import { plainService } from '../../../services/service.js';
import { Fault } from '../../../value/fault.js';
import { getMember, type JsonObject } from '../../../value/json.js';
import type { Task } from '../definition/model.js';
import { scriptEvaluators } from '../definition/validate.js';
import { runJq } from '../expression/jq.js';
import { runScript } from '../expression/script.js';
import { codes } from '../run.js';
import { actionOf, failure } from './action.js';
import type { Perform, Steps, Unit } from './unit.js';

const jq = plainService('jq', 2);

const inline: Perform = async (input, { scope, signal }) => {
  const { evaluatorType = 'javascript' } = input;
  const expression = programOf(input, 'expression');
  if (evaluatorType === 'value-param')
    return { type: 'output', result: { result: getMember(input, expression) ?? null } };
  if (!scriptEvaluators.includes((evaluatorType ?? 'javascript') as string))
    throw new Fault('script', 'evaluatorType must be javascript, graaljs or value-param');
  return { type: 'output', result: { result: await runScript(expression, input, scope, signal) } };
};

const lambda: Perform = async (input, { scope, signal }) => {
  const source = `(function () {${programOf(input, 'scriptExpression')}\n})()`;
  return { type: 'output', result: { result: await runScript(source, input, scope, signal) } };
};

const transform: Perform = async (input) => {
  const resultList = await runJq(programOf(input, 'queryExpression'), input);
  return { type: 'output', result: { result: resultList[0] ?? null, resultList } };
};

/** INLINE, LAMBDA and JSON_JQ_TRANSFORM. */
export function codeSteps(unit: Unit, task: Task): Steps {
  const run = { INLINE: inline, LAMBDA: lambda }[task.type] ?? transform;
  const perform: Perform = (input, call) =>
    run(input, call).catch((error) => {
      if (!(error instanceof Fault)) throw error;
      const late = error.code === 'limit.scriptTime';
      const message = late ? 'the script took longer than 4 seconds' : error.message;
      return failure(message, { error: message }, run === inline && !late ? codes.terminal : codes.failed);
    });
  return [actionOf(unit, task, run === transform ? { perform, service: jq } : { perform })];
}

function programOf(input: JsonObject, key: string): string {
  const program = input[key];
  if (typeof program === 'string' && program.trim() !== '') return program;
  throw new Fault('script', `the task's input has no ${key}`);
}
