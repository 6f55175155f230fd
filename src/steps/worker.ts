import * as z from 'zod';
import type { Json } from '../value/json.js';
import { asName } from '../value/name.js';
import type { Scope } from '../value/scope.js';
import { stringify } from '../value/stringify.js';
import { positiveDuration, template } from './fields.js';
import { defineStep } from './kind.js';

const leaseDefaultMs = 60_000;

export const worker = defineStep({
  name: 'worker',
  schema: z
    .strictObject({
      queue: z.string().describe('Where workers claim it'),
      input: template.optional().describe("By default the document, or a forEach's item"),
      lease: positiveDuration.optional().describe('How long a worker may be silent before its task goes to another'),
    })
    .describe('Puts a task on a queue, for a worker to claim and complete'),
  build(settings, context) {
    const name = context.template(settings.queue, ['queue']);
    const queue = (scope: Scope) => asName(name.evaluate(scope), 'queue');
    const input = context.template(settings.input === undefined ? `\${${context.subject}}` : settings.input, ['input']);
    return {
      awaits: {
        queue(scope) {
          // A missing value fails the document now, and not when a worker comes.
          input.evaluate(scope);
          return queue(scope);
        },
        pausable: true,
        leaseMs: settings.lease ?? leaseDefaultMs,
        timeoutMs: context.timeoutMs,
        resultBytesMax: context.limits.replyBytes,
      },
      prepare: (scope) => ({ queue: queue(scope), input: input.evaluate(scope) as Json }),
      identify: (request) => `worker\n${stringify(request)}`,
      send: async () => ({ type: 'output', result: undefined }),
    };
  },
});
