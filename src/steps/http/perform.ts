import type { Call } from '../../engine/action.js';
import type { Endpoint } from '../../http/endpoint.js';
import type { Abortable, WireReply } from '../../http/exchange.js';
import { describeStatus, failureOfConnection, failureOfStatus } from '../../http/failures.js';
import { type ReplyForm, readValue, storeBinary, unpack } from '../../http/replies.js';
import type { Outcome } from '../../services/service.js';
import { excerpt } from '../../value/excerpt.js';
import { Fault } from '../../value/fault.js';
import { stringify } from '../../value/stringify.js';
import { type Request, toHttpRequest } from './request.js';

export interface Exchange {
  endpoint: Endpoint;
  form: ReplyForm | undefined;
  bytesMax: number;
  /** The timeout bounds each silence in the reply, and not the whole of it. */
  timesEachRead?: boolean | undefined;
}

/** Makes one request and says what came of it. */
export async function perform(
  { endpoint, form, bytesMax, timesEachRead }: Exchange,
  request: Request,
  call: Call,
  key: string | undefined,
): Promise<Outcome> {
  const { secrets } = endpoint;
  const made = toHttpRequest(request, endpoint, call, key);
  const watcher: Abortable = timesEachRead
    ? { onAbort: (listener) => call.onAbort(listener), onRead: () => call.heartbeat() }
    : call;
  const reply = await endpoint.send(made instanceof Promise ? await made : made, call.address, bytesMax, watcher);
  if ('error' in reply) return failureOfConnection(reply, (text) => secrets.scrub(text));
  const { status, headers } = reply;
  try {
    if (headers['content-encoding']) reply.body = await unpack(reply, bytesMax);
    if (status < 300) {
      const value = readValue(reply, form);
      const isOwn = (text: string) => inputHolds(call, text);
      if (value === undefined && secrets.isIn(reply.body, isOwn)) {
        throw new Fault('secret', 'the binary reply holds one of the credentials, so it cannot be stored');
      }
      const result = value === undefined ? await storeBinary(reply, call.blobs) : value;
      return { type: 'output', result: secrets.scrubReply(result, isOwn) };
    }
  } catch (error) {
    if (!(error instanceof Fault)) throw error;
    if (status < 300) {
      if (error.code !== 'reply') throw error;
      return {
        type: 'retry',
        error: { code: error.code, message: error.message, reply: quote(reply, endpoint) },
        fresh: true,
      };
    }
  }
  const error = { ...describeStatus(status), reply: quote(reply, endpoint) };
  return failureOfStatus(status, error, headers['retry-after'], headers.date);
}

export function inputHolds({ scope }: Pick<Call, 'scope'>, text: string): boolean {
  return stringify(scope.input ?? null).includes(stringify(text).slice(1, -1));
}

/** Scrubbed before it is cut, so that no secret is left in part. */
function quote({ body }: WireReply, { secrets }: Endpoint): string | undefined {
  // Some JSON writers escape the likes of "+" and "&", which would hide a secret that holds one.
  const text = body
    .toString('utf8', 0, 65_536)
    .replace(/\\u00([23][\da-f])/gi, (_escape, code) => String.fromCharCode(Number.parseInt(code, 16)));
  return excerpt(secrets.scrub(text)) || undefined;
}
