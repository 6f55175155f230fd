import * as z from 'zod';
import type { Call } from '../../engine/action.js';
import type { Outcome } from '../../services/service.js';
import { Fault } from '../../value/fault.js';
import type { Json } from '../../value/json.js';
import type { Scope } from '../../value/scope.js';
import { positiveDuration } from '../fields.js';
import type { BuiltStep, StepContext } from '../kind.js';
import { type Exchange, inputHolds, perform } from './perform.js';
import { compileRequest, type Request, type RequestSettings } from './request.js';

const timeoutDefaultMs = 60 * 60_000;
/** Stands for the URL wherever a request is shown or identified. Only the call itself has the real one. */
const standIn = '[callback]';

export const callbackSchema = z
  .union([
    z.boolean(),
    z.strictObject({
      lease: positiveDuration.optional().describe('How long the service may be silent; by default as long as it likes'),
      timeout: positiveDuration.optional().describe("Until the result; by default the step's timeout, or 1h"),
    }),
  ])
  .describe('The service sends its result later, to the URL in ${callback}');

/** The parts of an http step that differ when its call only hands the work over. */
export function compileCallback(
  settings: RequestSettings & { callback?: z.output<typeof callbackSchema> | undefined; poll?: unknown },
  exchange: Exchange,
  context: StepContext,
): Pick<BuiltStep<Request>, 'awaits' | 'prepare' | 'send'> {
  const { lease, timeout } = typeof settings.callback === 'object' ? settings.callback : {};
  const { endpoint } = exchange;
  const request = compileRequest(settings, endpoint, context, [], ['callback']);
  const blank: Scope = { clock: 0, seed: '' };
  if (context.valuesRead(blank) === context.valuesRead({ ...blank, callback: standIn }))
    context.mistake(['callback'], 'the request never reads ${callback}, the URL that the service is to call');
  if (settings.poll) context.mistake(['callback'], 'a step cannot have both "callback" and "poll"');
  if (settings.reply) context.mistake(['reply'], 'a callback is read by its Content-Type, so "reply" does not apply');
  return {
    awaits: {
      leaseMs: lease,
      timeoutMs: timeout ?? context.timeoutMs ?? timeoutDefaultMs,
      resultBytesMax: exchange.bytesMax,
      read: (scope) => ({
        type: 'output',
        result: endpoint.secrets.scrubReply(scope.result as Json, (text) => inputHolds({ scope }, text)),
      }),
    },
    prepare: (scope) => request({ ...scope, callback: standIn }),
    async send(_request, call) {
      const { scope } = call;
      if (!context.callbackUrl) throw new Fault('callback', 'a callback needs a server: use millrace serve');
      const made = request({ ...scope, callback: context.callbackUrl(scope.seed) });
      return withoutToken(await perform({ ...exchange, form: 'text' }, made, call, call.key), call);
    },
  };
}

/** A refusal may quote the request, and whoever can read the job would then be able to answer for the service. */
function withoutToken(outcome: Outcome, { scope }: Call): Outcome {
  if (!('error' in outcome)) return outcome;
  const hide = (text: string) => text.replace(new RegExp(`(?<=${scope.seed}\\.)[\\da-f]+`, 'g'), '[secret]');
  const { message, reply } = outcome.error;
  return { ...outcome, error: { ...outcome.error, message: hide(message), reply: reply && hide(reply) } };
}
