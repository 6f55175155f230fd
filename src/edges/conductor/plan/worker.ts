import type { QueuedRequest } from '../../../engine/action.js';
import { getMember } from '../../../value/json.js';
import { asName } from '../../../value/name.js';
import type { Scope } from '../../../value/scope.js';
import { aboutTask } from '../about.js';
import { asJson, objectOf, type Task } from '../definition/model.js';
import { payloadBytesMax } from '../expression/template.js';
import { startOf } from '../run.js';
import { actionOf } from './action.js';
import { goesByName, type Steps, type Unit } from './unit.js';

/** SIMPLE, DYNAMIC, and any type that is not known, which is a queue's name. */
export function workerSteps(unit: Unit, task: Task): Steps {
  const queue = ({ given, input }: Scope) => {
    const { type, name, dynamicTaskNameParam: key = '' } = task;
    const taskName = type === 'DYNAMIC' ? asName(getMember(objectOf(given), key), key) : name;

    return asName(unit.host.queueOf(goesByName(type) ? taskName : type, startOf(input).taskToDomain), 'domain');
  };
  const awaits = { queue, direct: true, delayMs: task.startDelay * 1000, resultBytesMax: payloadBytesMax };
  const node = actionOf(unit, task, { awaits, leased: !task.asyncComplete });
  node.work.action.prepare = (scope): QueuedRequest => ({
    input: objectOf(scope.given),
    about: asJson(aboutTask(unit, task, scope)),
  });
  return [node];
}
