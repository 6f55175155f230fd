import { excerpt } from '../value/excerpt.js';
import { Fault, messageOf } from '../value/fault.js';
import type { Document } from '../value/plain.js';
import type { Failure, Task } from './tasks.js';

/** Refusals that say nothing about the document. */
const passingStatuses = [401, 403, 408, 409, 425, 429];

export interface TaskContext {
  /** Aborted when the result is no longer wanted: the job was cancelled, the task timed out or the worker is stopping. */
  readonly signal: AbortSignal;
  /** The same across automatic retries: pass it on as an idempotency key. */
  readonly key: string;
  readonly task: Task<unknown>;
  /** Shows progress with the task. The lease is renewed without this. */
  heartbeat(progress?: unknown): void;
}

/** Does a task, however it was brought. An error is retried, unless it has `retry: false` or a 4xx `status`. */
export type Handler<Input = Document> = (input: Input, context: TaskContext) => unknown;

export function failureOf(thrown: unknown): Failure {
  const { retry, status, code, retryAfterMs } = Object(thrown) as Record<string, unknown>;
  const refused = typeof status === 'number' && status >= 400 && status < 500 && !passingStatuses.includes(status);
  return {
    message: excerpt(messageOf(thrown)),
    retry: typeof retry === 'boolean' ? retry : !(refused || thrown instanceof Fault),
    code: typeof code === 'string' && /^[\w.-]{1,60}$/.test(code) ? code : undefined,
    after: Number.isSafeInteger(retryAfterMs) && Number(retryAfterMs) > 0 ? `${retryAfterMs}ms` : undefined,
  };
}
