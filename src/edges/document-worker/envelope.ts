import * as z from 'zod';
import type { Json, JsonObject } from '../../value/json.js';
import { stringify } from '../../value/stringify.js';
import type { CompositeMessage, EnrichmentRequest, Form } from './format.js';
import { invalid, parseMessage } from './read.js';
import type { Answer } from './response.js';

// The Worker Framework's messages on RabbitMQ. These functions only translate.

/** Messages are persistent, and go to the default exchange with the queue's name as their routing key. */
export const contentType = 'text/plain';
export const queueArguments = { 'x-queue-type': 'quorum' };

export const outputQueueOf = (queue: string) => `${queue.replace(/-in$/, '')}-out`;

const envelopeVersion = 3;
const forms = {
  enrichment: { classifier: 'DocumentWorker', newest: 1 },
  composite: { classifier: 'DocumentWorkerTask', newest: 3 },
} as const;

const text = z.string().nullish();
const envelopeSchema = z.looseObject({
  taskId: z.string(),
  taskClassifier: text,
  taskApiVersion: z.number().nullish(),
  taskData: text,
  taskStatus: text,
  to: text,
  correlationId: text,
});

export type Envelope = z.output<typeof envelopeSchema>;

/** Throws a Fault. Unknown keys do no harm. */
export function readEnvelope(body: Uint8Array): Envelope {
  return envelopeOf(parseMessage(body));
}

export function envelopeOf(message: Json): Envelope {
  const read = envelopeSchema.safeParse(message);
  if (read.success) return read.data;
  throw invalid(`the envelope has no usable ${read.error.issues[0]?.path[0]?.toString() ?? 'taskId'}`);
}

/** The lowest that fits, since a worker requeues what is newer than it knows. */
function apiVersionOf({ scripts = [] }: CompositeMessage): number {
  if (scripts.length === 0) return 1;
  return scripts.some(({ engine }) => engine !== undefined) ? 3 : 2;
}

function encode(text: string): string {
  return Buffer.from(text).toString('base64');
}

export interface TaskAddress {
  form: Form;
  /** Unique for each attempt. The reply has it too. */
  taskId: string;
  /** The worker's input queue. */
  to: string;
  correlationId?: string | undefined;
}

export function requestEnvelope(request: CompositeMessage | EnrichmentRequest, address: TaskAddress): JsonObject {
  const { form, taskId, to, correlationId } = address;
  return {
    ...{ version: envelopeVersion, taskId, taskClassifier: forms[form].classifier },
    taskApiVersion: apiVersionOf(request),
    taskData: encode(stringify(request)),
    ...{ taskStatus: 'NEW_TASK', context: {}, to },
    ...(correlationId !== undefined && { correlationId }),
  };
}

/** What a reply says. Its `failed` is left to whoever applies the response. Throws a Fault if it is unreadable. */
export function readReply({ taskStatus, taskData }: Envelope): Answer {
  const data = Buffer.from(taskData ?? '', 'base64');
  if (taskStatus === 'RESULT_SUCCESS')
    return { status: taskStatus, response: parseMessage(data) as CompositeMessage, failed: false, queue: undefined };
  return { status: taskStatus === 'INVALID_TASK' ? taskStatus : 'RESULT_EXCEPTION', text: data.toString() };
}

/** The request in an envelope. Throws a Fault if this kind of worker cannot take it. */
export function readRequest({ taskClassifier, taskApiVersion, taskData }: Envelope): { form: Form; request: Json } {
  const form = (['composite', 'enrichment'] as const).find((each) => forms[each].classifier === taskClassifier);
  if (!form) throw invalid('taskClassifier must be DocumentWorker or DocumentWorkerTask');
  if ((taskApiVersion ?? 0) > forms[form].newest) throw invalid(`taskApiVersion must be at most ${forms[form].newest}`);
  return { form, request: parseMessage(Buffer.from(taskData ?? '', 'base64')) };
}

export function replyEnvelope(
  request: Envelope,
  answer: Answer,
  to: string,
  sourceInfo: { name: string; version: string },
): JsonObject {
  const succeeded = answer.status === 'RESULT_SUCCESS';
  const { taskId, context, correlationId, tracking } = request;
  return {
    ...{ version: envelopeVersion, taskId },
    taskClassifier: (succeeded ? undefined : answer.classifier) ?? request.taskClassifier ?? forms.composite.classifier,
    taskApiVersion: succeeded ? apiVersionOf(answer.response as CompositeMessage) : (request.taskApiVersion ?? 1),
    taskData: encode(succeeded ? stringify(answer.response) : answer.text),
    ...{ taskStatus: answer.status, context: (context ?? {}) as Json, to, sourceInfo },
    ...(tracking ? { tracking: tracking as Json } : {}),
    ...(correlationId ? { correlationId } : {}),
  };
}
