import type { Path } from '../value/path.js';
import type { BrokerName } from './message.js';

/** The headers of a request, and of its replies. On AMQP the first two are the properties made for them. */
export const headerNames = {
  token: 'correlation-id',
  replyTo: 'reply-to',
  idempotencyKey: 'idempotency-key',
  contentType: 'content-type',
  /** Of a request: `{job, pipeline, step, leaseMs}` as JSON. */
  task: 'millrace-task',
  /** Of a reply that is not the result: `progress`, `retry` or `fail`. */
  outcome: 'millrace-outcome',
} as const;

/** Where replies come, and how each names its request. It is plain JSON, so it is known without its pipeline. */
export interface ReplyRoute {
  broker: BrokerName;
  channel: string;
  /** With neither of these, AMQP's `correlationId`. */
  header?: string | undefined;
  field?: Path | undefined;
  /** `token`: the call's token, which any text may follow. `key`: what the step's `awaits.key` gave to `replyKey`. */
  holds: 'token' | 'key';
}

export function replyKey({ broker, channel, header, field }: ReplyRoute, value: string): string {
  return JSON.stringify([broker, channel, header ?? field, value]);
}
