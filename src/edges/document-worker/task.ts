import type { RunLimits } from '../../expression/sandbox/protocol.js';
import { Fault } from '../../value/fault.js';
import { isObject, type Json } from '../../value/json.js';
import { bytesOf, decode } from './bytes.js';
import { applyChangeLog } from './change-log.js';
import type { CompositeMessage, DocumentData, Form, ScriptData } from './format.js';
import type { Platform, Setting } from './model/application.js';
import { describeError, type ErrorData } from './model/errors.js';
import { type Node, walk } from './model/node.js';
import { TaskState } from './model/state.js';
import { Task } from './model/task.js';
import { readComposite, readEnrichmentRequest } from './read.js';
import { type Answer, compositeAnswer, enrichmentAnswer } from './response.js';
import { runScripts, ScriptsStopped } from './scripts/run.js';
import type { ScriptUrls } from './scripts/urls.js';
import type { Storage } from './storage.js';
import { type DocumentWorker, identityOf, isTransient } from './worker.js';

export const scriptMsDefault = 10_000;

/** A worker with all that it runs on. */
export interface Runtime {
  worker: DocumentWorker;
  storage: Storage;
  urls: ScriptUrls;
  limits: RunLimits;
  env: Record<string, string>;
  queues?: Setting['queues'] | undefined;
}

export interface TaskOptions {
  /** By default a top-level `fields` selects the enrichment form. */
  form?: Form | undefined;
  signal?: AbortSignal | undefined;
  /** The task is not run, and is answered with this reason. */
  givenUp?: string | undefined;
}

/** Answers one request as a Document Worker does. Rejects with a `TransientError` where it should be tried again. */
export async function answerTask(runtime: Runtime, request: Json, options: TaskOptions = {}): Promise<Answer> {
  const form = options.form ?? (isObject(request) && 'fields' in request ? 'enrichment' : 'composite');
  let message: CompositeMessage;
  let document: DocumentData;
  try {
    message = form === 'composite' ? readComposite(request) : fromEnrichment(request);
    document = applyChangeLog(message.document ?? {}, message.changeLog ?? []);
  } catch (error) {
    if (error instanceof Fault) return { status: 'INVALID_TASK', text: error.message };
    throw error;
  }
  const { givenUp, signal } = options;
  const { state, error } =
    givenUp === undefined
      ? await runTask(runtime, { ...message, document }, signal)
      : { state: new TaskState(document, []), error: describeError(givenUp) };
  if (form === 'enrichment') return enrichmentAnswer(runtime.worker, state, error);
  if (error) {
    const failureId = givenUp === undefined ? 'DW-GENERAL_FAILURE' : 'DW-PROCESSING_FAILED';
    const value = { failureId, failureMessage: error.message, failureStack: error.stack };
    state.apply({ op: 'addFailure', node: state.root.id, value });
  }
  return compositeAnswer(runtime.worker, state, request as CompositeMessage);
}

function fromEnrichment(request: Json): CompositeMessage {
  const { fields, customData } = readEnrichmentRequest(request);
  return { document: { fields }, customData };
}

async function runTask(
  runtime: Runtime,
  { document, scripts = [], customData = {} }: CompositeMessage & { document: DocumentData },
  signal: AbortSignal | undefined,
): Promise<{ state: TaskState; error?: ErrorData | undefined }> {
  const { worker, storage, env } = runtime;
  const identity = identityOf(worker);
  const { processSubdocumentsSeparately = true } = worker;
  const { queues = { success: `${identity.name}-out`, failure: `${identity.name}-out` } } = runtime;
  const setting = { ...identity, processSubdocumentsSeparately, queues, customData };
  const state = new TaskState(document, scripts);
  const task = new Task(state, setting, platformOf(storage));
  const context = { signal: signal ?? new AbortController().signal };
  const work = async (node: Node) => {
    signal?.throwIfAborted();
    await worker.processDocument?.(task.documentOf(node), context);
  };
  if (scripts.length > 0) {
    const start = { document, scripts, setting, env, hasWorker: worker.processDocument !== undefined };
    try {
      return { state, error: await runScripts({ ...runtime, start, state, work, signal }) };
    } catch (error) {
      if (!(error instanceof ScriptsStopped)) throw error;
      return { state: new TaskState(document, []), error: describeError(error.message) };
    }
  }
  try {
    for (const node of walk(state.root, processSubdocumentsSeparately)) await work(node);
    return { state };
  } catch (error) {
    if (isTransient(error) || signal?.aborted) throw error;
    return { state, error: describeError(error) };
  }
}

function platformOf(storage: Storage): Platform {
  const onlyInScripts = (what: string) => {
    throw new Error(`only a script can ${what}`);
  };
  return {
    ...{ bytesOf, decode },
    encode: (bytes) => Buffer.from(bytes).toString('base64'),
    async *open(value) {
      yield* value.encoding === 'storage_ref' ? storage.stream(value.data) : [bytesOf(value)];
    },
    sourceOf: ({ script }: ScriptData) => script ?? onlyInScripts('read a script that is not inline'),
    load: () => onlyInScripts('load a script'),
    unload: () => onlyInScripts('unload a script'),
    scopeOf: () => undefined,
  };
}
