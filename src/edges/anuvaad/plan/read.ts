import type { Reading } from '../../../core/plan.js';
import { excerpt } from '../../../value/excerpt.js';
import { isObject, type JsonObject } from '../../../value/json.js';
import type { Scope } from '../../../value/scope.js';
import { toText } from '../../../value/stringify.js';
import type { TopicStep } from '../config/workflows.js';
import { errorIn, type Heard, isFailure, messageIn, taskOf } from '../messages.js';

/** What a worker's message means to the job's open step. Nothing that it echoes is trusted but its `stepOrder`. */
export function readHeard({ tool, output: ownTopic }: TopicStep, order: number, scope: Scope): Reading {
  const heard = scope.result as Heard;
  const message = messageIn(heard);
  const { stepOrder = null, status, output } = message;
  const ignore = (reason: string): Reading => ({ type: 'ignore', reason });
  const fail = (why: string): Reading => ({
    type: 'retry',
    fresh: true,
    error: { code: 'ERROR_FROM_TOOL', message: `${tool} ${why}` },
    result: heard,
  });

  if (stepOrder !== null && toText(stepOrder) !== `${order}` && !heard.update)
    return ignore(`it is for step ${excerpt(toText(stepOrder))}, and step ${order} is open: a duplicate, or late`);
  if (heard.topic !== undefined && heard.topic !== ownTopic)
    return ignore(`the open step is answered on ${ownTopic}: a duplicate, late or misdirected`);
  const failed = heard.error !== undefined || isFailure(message);
  const task = taskOf(heard);
  if (task !== undefined && (heard.reply ? stepOrder === null : failed)) {
    // Tools may mint the same id, so a reply repeats only one that came the same way.
    const repeats = (earlier: Heard) => taskOf(earlier) === task && (!heard.reply || earlier.topic === heard.topic);
    if ((Object.values(scope.steps as JsonObject) as Heard[]).some(repeats))
      return ignore('its task belongs to a step that has finished');
  }
  if (failed) {
    const error = errorIn(heard);
    const said = error?.message ?? error?.errorMsg ?? error?.cause ?? message.error ?? 'it gives no reason';
    return fail(`failed: ${excerpt(toText(said))}`);
  }
  if (heard.reply && (output === undefined || output === null))
    return status === undefined ? ignore('it has neither a status nor an output') : fail('replied with no output');
  const bad = Array.isArray(output)
    ? output.findIndex((entry) => isObject(entry) && entry.outputFile === 'FAILED')
    : -1;
  if (bad < 0) return { type: 'output', result: heard };
  const { inputFile = `file ${bad + 1}` } = (output as JsonObject[])[bad] as JsonObject;
  return fail(`could not process ${excerpt(toText(inputFile))}`);
}
