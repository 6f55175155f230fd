import { isObject, type Json, type JsonObject } from '../../value/json.js';
import { getPath } from '../../value/path.js';

/** A worker's message, by what it is. A job's notes and its steps' results have this form. */
export type Heard = {
  reply?: JsonObject;
  update?: JsonObject;
  error?: JsonObject;
  /** The output topic that it came on, if it did. */
  topic?: string;
};

export const messageIn = ({ reply, update, error }: Heard) => (reply ?? update ?? error) as JsonObject;

export const isFailure = ({ status, error }: JsonObject) =>
  status === 'FAILED' || status === 'FAIL' || (status === undefined && isObject(error));

/** Whether it completes the job, whatever steps are left. */
export function isFinal({ reply, update }: Heard): boolean {
  const { status, state } = reply ?? update ?? {};
  return state === 'PROCESSED' && (status === 'COMPLETE' || (status === 'SUCCESS' && update !== undefined));
}

/** The error object that a message is, or holds. */
export function errorIn(heard: Heard): JsonObject | undefined {
  const { error } = messageIn(heard);
  return heard.error ?? (isObject(error) && Object.keys(error).length > 0 ? error : undefined);
}

export function taskOf(heard: Heard): string | undefined {
  const { taskID } = messageIn(heard);
  return typeof taskID === 'string' && taskID !== '' ? taskID : undefined;
}

/** Only a request from the early contract's topic has no organisation. */
export const isEarly = (request: JsonObject) => getPath(request, ['metadata', 'orgID']) === '';

/** The early contract's `{source, target}`, as the files that shipped tools take. */
export function filesOfPair(pair: Json | undefined): JsonObject[] {
  return [getPath(pair, ['source']), getPath(pair, ['target'])].filter(isObject).map(({ name, type, ...rest }) => ({
    ...rest,
    ...(name !== undefined && { path: name }),
    ...(typeof type === 'string' && { type: type === 'TEXT' ? 'txt' : type.toLowerCase() }),
  }));
}
