import * as z from 'zod';
import type { BrokerName } from '../../brokers/message.js';
import { headerNames, type ReplyRoute, replyKey } from '../../brokers/protocol.js';
import type { Awaiting, Evaluate, Reading } from '../../core/plan.js';
import { excerpt } from '../../value/excerpt.js';
import { Fault } from '../../value/fault.js';
import { describeType, ExactNumber, type Json } from '../../value/json.js';
import { formatPath, getPath } from '../../value/path.js';
import { stringify, toText } from '../../value/stringify.js';
import { condition, path, positiveDuration, template } from '../fields.js';
import type { StepContext } from '../kind.js';

const timeoutDefaultMs = 60 * 60_000;
const progressLengthMax = 4096;

export const replyFields = {
  match: z
    .strictObject({
      header: z.string().min(1).max(255).optional().describe("Carries the call's token, and the reply echoes it"),
      field: path.optional().describe('A dotted path in the reply'),
      value: template.optional().describe('What that field holds; by default what the request holds there'),
    })
    .refine(({ header, field }) => !header !== !field?.length, 'takes one of "header" and "field"')
    .refine(({ field, value }) => field || value === undefined, '"value" goes with "field"')
    .optional()
    .describe('How a reply names its request; by default it echoes the correlation id'),
  lease: positiveDuration.optional().describe('How long the service may be silent; by default as long as it likes'),
  timeout: positiveDuration.optional().describe("Until the result; by default the step's timeout, or 1h"),
  progressWhen: condition.optional().describe('True of a reply that only reports progress, and renews the lease'),
  retryWhen: condition.optional().describe('True of a reply that fails the attempt'),
  failWhen: condition.optional().describe('True of a reply that fails the step for good'),
};

export type ReplySettings = z.output<z.ZodObject<typeof replyFields>>;

/** The text by which a field's value is matched, if it can be. */
export function matchable(value: Json | undefined): string | undefined {
  const fits = typeof value === 'string' || typeof value === 'number' || value instanceof ExactNumber;
  return fits && value !== '' ? toText(value) : undefined;
}

/** What a step makes of a reply that reports a failure. */
export function failureOf(said: Json, final: boolean): Reading & { type: 'fail' | 'retry' } {
  const error = { code: 'reply.failed', message: `the service reports that the work failed: ${excerpt(toText(said))}` };
  // Under the same key the service would take the next attempt for a repeat of the work that failed.
  return final ? { type: 'fail', error } : { type: 'retry', error, fresh: true };
}

/** Progress is stored with each report, so a long one only renews the lease. */
export function progressOf(said: Json): Reading & { type: 'progress' } {
  return {
    type: 'progress',
    progress: said !== null && stringify(said).length <= progressLengthMax ? said : undefined,
  };
}

export function compileReply(
  [broker, channel]: [BrokerName, string],
  settings: ReplySettings,
  request: Evaluate<Json | undefined>,
  context: StepContext,
): { route: ReplyRoute; awaits: Awaiting } {
  const { field, value, header = broker === 'kafka' ? headerNames.token : undefined } = settings.match ?? {};
  const route: ReplyRoute = field
    ? { broker, channel, field, holds: 'key' }
    : { broker, channel, header, holds: 'token' };
  const named = value === undefined ? undefined : context.template(value, ['reply', 'match', 'value']);
  const [progresses, fails, retries] = (['progressWhen', 'failWhen', 'retryWhen'] as const).map((name) =>
    settings[name] === undefined ? undefined : context.condition(settings[name], ['reply', name], ['result']),
  );
  const key: Awaiting['key'] =
    field &&
    ((scope) => {
      const found = named ? named.evaluate(scope) : getPath(request(scope), field);
      const text = matchable(found);
      if (text !== undefined) return replyKey(route, text);
      const what = named ? '"match.value"' : `the request's ${formatPath(field)}`;
      const is = found === '' ? 'empty' : describeType(found);
      throw new Fault('expression', `a reply is matched by text or a number, but ${what} is ${is}`);
    });
  const read: Awaiting['read'] = (scope) => {
    const result = scope.result as Json;
    if (progresses?.(scope)) return progressOf(result);
    if (fails?.(scope)) return failureOf(result, true);
    return retries?.(scope) ? failureOf(result, false) : { type: 'output', result };
  };
  const timeoutMs = settings.timeout ?? context.timeoutMs ?? timeoutDefaultMs;
  return {
    route,
    awaits: { key, read, leaseMs: settings.lease, timeoutMs, resultBytesMax: context.limits.replyBytes },
  };
}
