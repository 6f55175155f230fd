import type { Call } from '../../engine/action.js';
import { type Asking, ask, rejectReply } from '../../http/ask.js';
import type { Abortable } from '../../http/exchange.js';
import { type ReplyForm, readValue, storeBinary } from '../../http/replies.js';
import type { Outcome } from '../../services/service.js';
import { Fault } from '../../value/fault.js';
import { stringify } from '../../value/stringify.js';
import { type Request, toHttpRequest } from './request.js';

export interface Exchange extends Asking {
  form: ReplyForm | undefined;
  /** The timeout bounds each silence in the reply, and not the whole of it. */
  timesEachRead?: boolean | undefined;
}

/** Makes one request and says what came of it. */
export async function perform(
  exchange: Exchange,
  request: Request,
  call: Call,
  key: string | undefined,
): Promise<Outcome> {
  const { endpoint, form, timesEachRead } = exchange;
  const { secrets } = endpoint;
  const made = toHttpRequest(request, endpoint, call, key);
  const watcher: Abortable = timesEachRead
    ? { onAbort: (listener) => call.onAbort(listener), onRead: () => call.heartbeat() }
    : call;
  const reply = await ask(exchange, made instanceof Promise ? await made : made, call.address, watcher);
  if ('type' in reply) return reply;
  try {
    const value = readValue(reply, form);
    const isOwn = (text: string) => inputHolds(call, text);
    if (value === undefined && secrets.isIn(reply.body, isOwn)) {
      throw new Fault('secret', 'the binary reply holds one of the credentials, so it cannot be stored');
    }
    const result = value === undefined ? await storeBinary(reply, call.blobs) : value;
    return { type: 'output', result: secrets.scrubReply(result, isOwn) };
  } catch (error) {
    return rejectReply(error, reply, endpoint);
  }
}

export function inputHolds({ scope }: Pick<Call, 'scope'>, text: string): boolean {
  return stringify(scope.input ?? null).includes(stringify(text).slice(1, -1));
}
