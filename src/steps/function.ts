import * as z from 'zod';
import { failureOfStatus } from '../http/failures.js';
import type { Outcome } from '../services/service.js';
import { excerpt } from '../value/excerpt.js';
import { messageOf } from '../value/fault.js';
import type { Json } from '../value/json.js';
import { type Document, toPlain } from '../value/plain.js';
import { stringify } from '../value/stringify.js';
import { template } from './fields.js';
import { defineStep } from './kind.js';
import { resultOf } from './result.js';

export interface FunctionContext {
  /** Aborted at the step's timeout, or when the job no longer wants the result. */
  readonly signal: AbortSignal;
  /** The same across crashes and automatic retries: pass it on as an idempotency key. */
  readonly key: string;
  /** Starts the timeout afresh. `progress` is shown as what the task waits for. */
  heartbeat(progress?: string): void;
}

/** What a `function` step calls. An error is retried, unless it has `retry: false` or a 4xx `status`. */
export type StepFunction<Input = Document, Result = unknown> = (
  input: Input,
  context: FunctionContext,
) => Result | Promise<Result>;

const reference = z.union([
  z.string(),
  z.custom<StepFunction<never>>((value) => typeof value === 'function', { abort: true }),
]);
const longForm = z.strictObject({
  use: reference.describe('./module.js#export'),
  input: template.optional().describe("By default the document, or a forEach's item"),
  service: z.string().optional().describe('Whose limits and retry policy apply'),
});

export const functionKind = defineStep({
  name: 'function',
  schema: z.union([longForm, reference]).describe('./module.js#export, which is trusted'),
  async build(written, context) {
    const settings = typeof written === 'object' ? written : { use: written };
    const { use, service } = settings;
    const at = typeof written === 'object' ? ['use'] : [];
    // Closures with one source text may do different things, so the step's id tells them apart.
    const loaded =
      typeof use === 'string' ? await context.load(use, at) : { value: use, digest: `${context.id}\n${use}` };
    if (loaded && typeof loaded.value !== 'function') context.mistake(at, `${use} is not a function`);
    const run = loaded?.value as StepFunction<unknown>;
    const implied = `\${${context.subject}}`;
    const input = context.template(settings.input === undefined ? implied : settings.input, ['input']);
    const endpoint = service === undefined ? context.serviceAt(undefined) : context.service(service, ['service']);
    return {
      endpoint,
      prepare: (scope) => input.evaluate(scope) as Json,
      identify: (value) => `${loaded?.digest}\n${stringify(value)}`,
      async send(value, call) {
        let returned: unknown;
        try {
          returned = await run(toPlain(value), {
            key: call.key,
            get signal() {
              return call.signal;
            },
            heartbeat: (progress) => call.heartbeat(progress),
          });
        } catch (error) {
          return failureOf(error, excerpt(endpoint.secrets.scrub(messageOf(error))));
        }
        return { type: 'output', result: resultOf(returned, context.limits.documentBytes) };
      },
    };
  },
});

/** Errors from API clients carry the status, so a function's 429 slows its service like any other. */
function failureOf(thrown: unknown, message: string): Outcome {
  const error = { code: 'function', message };
  const { retry, status, headers } = Object(thrown) as {
    retry?: unknown;
    status?: unknown;
    headers?: Headers | Record<string, string>;
  };
  if (retry === false) return { type: 'fail', error, divisible: true };
  if (typeof status !== 'number' || status < 400) return { type: 'retry', error };
  const retryAfter =
    typeof headers?.get === 'function'
      ? headers.get('retry-after')
      : (headers as Record<string, string>)?.['retry-after'];
  return failureOfStatus(status, error, retryAfter);
}
