import type { Verdict } from '../../core/commands/settle.js';
import { excerpt } from '../../value/excerpt.js';
import { Fault } from '../../value/fault.js';
import type { Json, JsonObject } from '../../value/json.js';
import { addedFailures, compileChangeLog, fieldChanges, logEntry } from './change-log.js';
import type {
  ChangeLogEntry,
  CompositeMessage,
  CustomData,
  DocumentData,
  EnrichmentRequest,
  FailureData,
  Form,
  QueueChoice,
  ScriptData,
} from './format.js';
import { readComposite, readEnrichmentResponse } from './read.js';
import type { Answer } from './response.js';

// A step's side of one hop, whatever carries it.

/** What a `documentWorker` step gives. */
export type StepOutput = {
  /** The entries that the worker added. */
  changeLog: ChangeLogEntry[];
  /** Those that it added, at any depth. */
  failures: FailureData[];
  customData: CustomData;
  scripts: ScriptData[];
  /** Only where one was chosen. Null: the reply was to go nowhere. */
  queue?: string | null;
};

/** The effective document with no log: the job keeps the history. */
export function toRequest(
  form: Form,
  document: DocumentData,
  customData: CustomData,
  scripts: ScriptData[],
): CompositeMessage | EnrichmentRequest {
  const request: CompositeMessage & EnrichmentRequest =
    form === 'composite' ? { document } : { fields: document.fields ?? {} };
  if (Object.keys(customData).length > 0) request.customData = customData;
  if (scripts.length > 0) request.scripts = scripts;
  return request;
}

export interface Hop {
  form: Form;
  /** The job's. */
  document: JsonObject;
  /** For an enrichment's entry, since that form does not name its worker. */
  name: string;
}

/** A response as the step's output and the changes to its document. One that cannot be applied changes nothing. */
export function applyResponse({ form, document, name }: Hop, response: Json, queue?: QueueChoice): Verdict {
  try {
    const message = form === 'composite' ? readComposite(response) : asComposite(response, name);
    const { changeLog = [], customData = {}, scripts = [] } = message;
    if (changeLog.length === 0) throw new Fault('reply', 'it has no entry in its changeLog');
    const failures = changeLog.flatMap(({ changes }) => addedFailures(changes));
    const result: StepOutput = { changeLog, failures, customData, scripts };
    if (queue !== undefined) result.queue = queue;
    return { type: 'output', result, changes: compileChangeLog(document as DocumentData, changeLog) };
  } catch (error) {
    if (!(error instanceof Fault)) throw error;
    const message = `the worker's reply cannot be applied: ${error.message}`;
    return { type: 'fail', error: { code: 'documentWorker.reply', message } };
  }
}

export function applyAnswer(hop: Hop, answer: Answer): Verdict {
  if (answer.status === 'RESULT_SUCCESS') return applyResponse(hop, answer.response as Json, answer.queue);
  const [code, message] =
    answer.status === 'INVALID_TASK'
      ? ['documentWorker.invalid', 'the worker refused the task as invalid']
      : ['documentWorker.exception', 'the worker answered with an exception'];
  return { type: 'fail', error: { code, message, reply: excerpt(answer.text) } };
}

function asComposite(response: Json, name: string): CompositeMessage {
  const { fieldChanges: fields = {}, failures = [] } = readEnrichmentResponse(response);
  const changes = [...fieldChanges(Object.entries(fields)), ...failures.map((addFailure) => ({ addFailure }))];
  return { changeLog: [logEntry(name, changes)] };
}
