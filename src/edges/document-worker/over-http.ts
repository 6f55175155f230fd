import { perform } from '../../steps/http/perform.js';
import { describeRequest, type Request } from '../../steps/http/request.js';
import { compilePath } from '../../steps/http/target.js';
import type { BuiltStep, StepContext } from '../../steps/kind.js';
import { isObject } from '../../value/json.js';
import { stringify } from '../../value/stringify.js';
import { applyResponse } from './exchange.js';
import type { StepSettings } from './kind.js';
import type { Common, Message } from './step.js';

/** A worker that answers a POST. */
export function overHttp(service: string, settings: StepSettings, common: Common, context: StepContext) {
  const endpoint = context.reachableService(service, ['service']);
  if (settings.env) context.mistake(['env'], 'scripts run where the worker does, so "env" does nothing here');
  const target = compilePath(context.pieces(settings.path ?? '', ['path']));
  const exchange = { endpoint, form: 'json', bytesMax: context.limits.replyBytes } as const;
  // A host of ours then tells the queue that a script chose, which a bare response has no place for.
  const headers = { 'content-type': 'application/json', prefer: 'queue' };
  const step: BuiltStep<{ message: Message; request: Request }> = {
    endpoint,
    prepare(scope) {
      const message = common.message(scope);
      const content = stringify(message);
      return { message, request: { method: 'POST', target: target(scope), isUrl: false, query: '', headers, content } };
    },
    describe: ({ request }) => describeRequest(request),
    async send({ message, request }, call) {
      await common.share(message, call);
      const outcome = await perform(exchange, request, call, call.key);
      if (outcome.type !== 'output') return outcome;
      if (!isObject(outcome.result)) return applyResponse(common.hop(call), outcome.result ?? null);
      const { queue, ...response } = outcome.result;
      return applyResponse(common.hop(call), response, typeof queue === 'string' || queue === null ? queue : undefined);
    },
  };
  return step as BuiltStep;
}
