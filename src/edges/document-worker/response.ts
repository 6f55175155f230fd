import { addedFailures, logEntry } from './change-log.js';
import type { CompositeMessage, EnrichmentResponse, FailureData, QueueChoice } from './format.js';
import type { ErrorData } from './model/errors.js';
import type { TaskState } from './model/state.js';
import { editedFields, netChanges } from './net-changes.js';
import { type DocumentWorker, identityOf } from './worker.js';

/** What a worker makes of a task. */
export type Answer =
  | {
      status: 'RESULT_SUCCESS';
      response: CompositeMessage | EnrichmentResponse;
      /** This worker added a failure, so the response is for the failure queue. */
      failed: boolean;
      queue: QueueChoice;
    }
  | { status: 'RESULT_EXCEPTION' | 'INVALID_TASK'; text: string; classifier?: string; queue?: QueueChoice };

/** @param request As it came. Its document and its log go back untouched. */
export function compositeAnswer(worker: DocumentWorker, state: TaskState, request: CompositeMessage): Answer {
  const { name, version } = identityOf(worker);
  const changes = netChanges(state.root);
  const changeLog = [...(request.changeLog ?? []), logEntry(`${name}:${version}`, changes)];
  const response: CompositeMessage = request.document ? { document: request.document, changeLog } : { changeLog };
  const scripts = state.scripts.filter(({ installed }) => installed).map(({ data }) => data);
  if (state.customData.size > 0) response.customData = Object.fromEntries(state.customData);
  if (scripts.length > 0) response.scripts = scripts;
  return route(worker, state, response, addedFailures(changes));
}

export function enrichmentAnswer(worker: DocumentWorker, state: TaskState, error: ErrorData | undefined): Answer {
  const { root } = state;
  const unfit =
    (root.reference !== undefined && 'set a reference') ||
    (root.childCount > 0 && 'add a subdocument') ||
    (state.customData.size > 0 && 'set custom data') ||
    (state.scripts.some(({ installed }) => installed) && 'install a script');
  const text = error?.stack ?? (unfit && `a worker cannot ${unfit} in the fields enrichment form`);
  if (text) return { status: 'RESULT_EXCEPTION', text };
  const response: EnrichmentResponse = {};
  const fields = editedFields(root);
  const failures = root.allFailures();
  if (fields.length > 0) response.fieldChanges = Object.fromEntries(fields);
  if (failures.length > 0) response.failures = failures;
  return route(worker, state, response, failures);
}

function route(
  worker: DocumentWorker,
  { queues }: TaskState,
  response: CompositeMessage | EnrichmentResponse,
  failures: FailureData[],
): Answer {
  const failed = failures.length > 0;
  const queue = failed ? queues.failure : queues.success;
  if (!failed || !worker.enableExceptionOnFailure) return { status: 'RESULT_SUCCESS', response, failed, queue };
  const text = failures
    .map(({ failureId = null, failureMessage = null }) => `${failureId}: ${failureMessage}`)
    .join('\n');
  return { status: 'RESULT_EXCEPTION', text, classifier: 'DocumentWorkerException', queue };
}
