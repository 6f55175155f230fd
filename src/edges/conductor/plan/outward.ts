import { Fault } from '../../../value/fault.js';
import { getMember, isObject, type JsonObject } from '../../../value/json.js';
import { objectOf, type Task } from '../definition/model.js';
import { Invalid } from '../definition/validate.js';
import { actionOf, addressOf, failure, patient } from './action.js';
import { sendHttp } from './http.js';
import { inputOf, taskDefOf } from './input.js';
import { publish } from './kafka.js';
import { type Given, idOf, type Perform, type Steps, type Unit } from './unit.js';

/** HTTP and KAFKA_PUBLISH. With `asyncComplete` the task stays open after its call, until an update ends it. */
export function outwardSteps(unit: Unit, task: Task): Steps {
  const { host, workflow, bound } = unit;
  const { type, asyncComplete } = task;
  const def = taskDefOf(unit, task);
  const requestIn = (input: JsonObject) => {
    const inner = getMember(input, type === 'HTTP' ? 'http_request' : 'kafka_request');
    return isObject(inner) ? inner : input;
  };
  const written = bound.trusted ? requestIn({ ...def?.inputTemplate, ...task.inputParameters }) : {};
  const input = inputOf(unit, task);
  const given: Given = type === 'HTTP' ? (scope, id) => ({ ...input(scope, id), asyncComplete }) : input;
  const showProgress = patient(async (output, call) => {
    await host.showProgress(addressOf(call, idOf(unit, task)), output);
    return { type: 'output', result: undefined };
  });
  const perform: Perform = async (own, call) => {
    try {
      const outcome = await (type === 'HTTP' ? sendHttp : publish)(host.destinations, requestIn(own), written, call);
      return asyncComplete && outcome.type === 'output' ? await showProgress(objectOf(outcome.result), call) : outcome;
    } catch (error) {
      if (!(error instanceof Fault || error instanceof Invalid)) throw error;
      return failure(error.message, type === 'HTTP' ? { response: error.message } : undefined);
    }
  };
  const service = host.service(def && !task.taskDefinition ? def.name : `${workflow.name}.${idOf(unit, task)}`, def);
  return [actionOf(unit, task, { given, perform, service, awaits: asyncComplete ? {} : undefined })];
}
