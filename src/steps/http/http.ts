import * as z from 'zod';
import type { Endpoint } from '../../http/endpoint.js';
import { stringify } from '../../value/stringify.js';
import { defineStep, type StepContext } from '../kind.js';
import { callbackSchema, compileCallback } from './callback.js';
import { perform } from './perform.js';
import { compilePoll, pollSchema } from './poll.js';
import { compileRequest, describeRequest, type Request, requestFields } from './request.js';
import { fixedOrigin } from './target.js';

const schema = z.strictObject({
  service: z.string().optional(),
  ...requestFields,
  poll: pollSchema.optional(),
  callback: callbackSchema.optional(),
});

export const httpKeys = Object.keys(schema.shape);

export const http = defineStep({
  name: 'http',
  schema: schema.describe('Calls a service'),
  build(settings, context) {
    const { poll, reply: form } = settings;
    const endpoint = findEndpoint(settings, context);
    const exchange = { endpoint, form, bytesMax: context.limits.replyBytes };
    const awaited = settings.callback ? compileCallback(settings, exchange, context) : undefined;
    const request = awaited?.prepare ?? compileRequest(settings, endpoint, context, [], []);
    const polled = poll && compilePoll(poll, exchange, context);
    if (poll && !endpoint.declared && (poll.path ?? poll.then?.path) !== undefined) {
      context.mistake(['poll'], 'the address comes from the document, so "poll" needs "url" in place of "path"');
    }
    const constants = stringify([endpoint.identity, form, poll && { ...poll, every: undefined }]);
    return {
      endpoint,
      polls: polled !== undefined,
      prepare: (scope): Request & { afterwards?: string } =>
        polled ? { ...request(scope), afterwards: context.valuesRead(scope) } : request(scope),
      identify({ method, target, isUrl, query, headers, content = '', afterwards = '' }) {
        // None of these can hold a line break, so a blank line ends them.
        let head = `${constants}${method} ${isUrl ? stringify(target) : target} ${query}`;
        for (const name in headers) head += `\n${name}:${headers[name]}`;
        return `${head}\n\n${afterwards}${typeof content === 'string' ? content : stringify(content)}`;
      },
      describe: describeRequest,
      awaits: awaited?.awaits,
      send: awaited?.send ?? polled ?? ((made, call) => perform(exchange, made, call, call.key)),
    };
  },
});

function findEndpoint({ service, url }: z.output<typeof schema>, context: StepContext): Endpoint {
  if (service === undefined) {
    if (url === undefined) context.mistake([], 'an http step needs "service" and "path", or "url"');
    const origin = fixedOrigin(context.pieces(url ?? '', ['url']));
    if (url !== undefined && origin === undefined && !/^(?:https?:\/\/.*)?\$\{/.test(url)) {
      context.mistake(['url'], '"url" must be a URL that starts with http:// or https://');
    }
    return context.serviceAt(origin);
  }
  if (url !== undefined) context.mistake(['url'], 'with "service", write "path" in place of "url"');
  return context.reachableService(service, ['service']);
}
