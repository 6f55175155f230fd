import * as z from 'zod';
import type { Call } from '../../engine/action.js';
import type { Outcome } from '../../services/service.js';
import { excerpt } from '../../value/excerpt.js';
import { Fault } from '../../value/fault.js';
import type { Json } from '../../value/json.js';
import { toText } from '../../value/stringify.js';
import { condition, positiveDuration } from '../fields.js';
import type { StepContext } from '../kind.js';
import { type Exchange, perform } from './perform.js';
import { compileRequest, type Request, requestFields } from './request.js';

const everyDefaultMs = 1000;

export const pollSchema = z.strictObject({
  ...requestFields,
  every: positiveDuration.optional(),
  until: condition.describe('True when the work is done'),
  failWhen: condition.optional(),
  // biome-ignore lint/suspicious/noThenProperty: a key of the pipeline file, and never a function
  then: z.strictObject(requestFields).optional().describe('Fetches the result; without it, that is the last poll'),
});

/** Submit, poll, fetch. Each is a call of its own, so each counts toward the service's rates and heeds its pauses. */
export function compilePoll(settings: z.output<typeof pollSchema>, submit: Exchange, context: StepContext) {
  const { endpoint } = submit;
  const { every: afterMs = everyDefaultMs, then } = settings;
  if (settings.path === undefined && settings.url === undefined)
    context.mistake(['poll'], '"poll" needs "path" or "url"');
  const pollRequest = compileRequest(settings, endpoint, context, ['poll'], ['handle']);
  const fetchRequest = then && compileRequest(then, endpoint, context, ['poll', 'then'], ['handle', 'result']);
  const isDone = context.condition(settings.until, ['poll', 'until'], ['handle', 'result']);
  const hasFailed = context.condition(settings.failWhen ?? false, ['poll', 'failWhen'], ['handle', 'result']);

  const judge = (call: Call, result: Json): Outcome => {
    if (call.handle === undefined) {
      // A first reply that gives nothing to poll is a bad reply, not a handle.
      pollRequest({ ...call.scope, handle: result });
      return { type: 'pending', handle: result, afterMs };
    }
    const scope = { ...call.scope, handle: call.handle, result };
    if (hasFailed(scope)) {
      const message = `the service reports that the work failed: ${String(settings.failWhen).trim()}`;
      return { type: 'fail', error: { code: 'poll.failed', message, reply: excerpt(toText(result)) } };
    }
    if (!isDone(scope)) return { type: 'pending', afterMs };
    return fetchRequest ? { type: 'pending', note: result, afterMs: 0 } : { type: 'output', result };
  };

  return async (request: Request, call: Call): Promise<Outcome> => {
    const { handle, note } = call;
    const fetching = fetchRequest && note !== undefined;
    let outcome: Outcome;
    if (handle === undefined) outcome = await perform(submit, request, call, call.key);
    else {
      const next = (fetching ? fetchRequest : pollRequest)({ ...call.scope, handle, result: note });
      outcome = await perform({ ...submit, form: fetching ? then?.reply : settings.reply }, next, call, undefined);
      if (outcome.type === 'fail' && /^http\.(404|410)$/.test(outcome.error.code)) {
        const message = `the service has forgotten the work that it accepted (${outcome.error.message})`;
        return { type: 'retry', error: { ...outcome.error, code: 'poll.lost', message }, lost: true };
      }
      // A garbled answer to a poll is no reason to submit the work again.
      if (outcome.type === 'retry') return { type: 'trouble', kind: 'error', error: outcome.error };
    }
    if (outcome.type !== 'output' || fetching) return outcome;
    const result = outcome.result as Json;
    try {
      return judge(call, result);
    } catch (error) {
      if (!(error instanceof Fault)) throw error;
      const cause = { code: 'poll', message: `poll: ${error.message}`, reply: excerpt(toText(result)) };
      return { type: 'retry', error: cause, fresh: handle === undefined };
    }
  };
}
