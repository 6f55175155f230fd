import type { Outcome } from '../services/service.js';
import { excerpt } from '../value/excerpt.js';
import { Fault } from '../value/fault.js';
import type { Endpoint, HttpRequest } from './endpoint.js';
import type { Abortable, WireReply } from './exchange.js';
import { describeStatus, failureOfConnection, failureOfStatus } from './failures.js';
import { unpack } from './replies.js';

export interface Asking {
  endpoint: Endpoint;
  bytesMax: number;
  /** Adds to the message of an unsuccessful status what its reply says. */
  explain?(body: Buffer): string | undefined;
}

/** Sends a request. Gives its successful reply, unpacked, or else what the failure means for the call. */
export async function ask(
  { endpoint, bytesMax, explain }: Asking,
  request: HttpRequest,
  address: string | undefined,
  watcher: Abortable,
): Promise<WireReply | Outcome> {
  const reply = await endpoint.send(request, address, bytesMax, watcher);
  if ('error' in reply) return failureOfConnection(reply, (text) => endpoint.secrets.scrub(text));
  const { status, headers } = reply;
  try {
    if (headers['content-encoding']) reply.body = await unpack(reply, bytesMax);
  } catch (error) {
    if (status < 300) return rejectReply(error, reply, endpoint);
  }
  if (status < 300) return reply;
  const error = { ...describeStatus(status), reply: quote(reply, endpoint) };
  const explanation = explain?.(reply.body);
  if (explanation) error.message += `: ${explanation}`;
  return failureOfStatus(status, error, headers['retry-after'], headers.date);
}

/** A reply that is not what it should be is asked for again. Any other error is thrown on. */
export function rejectReply(error: unknown, reply: WireReply, endpoint: Endpoint): Outcome {
  if (!(error instanceof Fault) || error.code !== 'reply') throw error;
  const { code, message } = error;
  return { type: 'retry', error: { code, message, reply: quote(reply, endpoint) }, fresh: true };
}

/** Scrubbed before it is cut, so that no secret is left in part. */
function quote({ body }: WireReply, { secrets }: Endpoint): string | undefined {
  // Some JSON writers escape the likes of "+" and "&", which would hide a secret that holds one.
  const text = body
    .toString('utf8', 0, 65_536)
    .replace(/\\u00([23][\da-f])/gi, (_escape, code) => String.fromCharCode(Number.parseInt(code, 16)));
  return excerpt(secrets.scrub(text)) || undefined;
}
