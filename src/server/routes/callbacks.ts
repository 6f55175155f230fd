import * as z from 'zod';
import { Secrets } from '../../http/secrets.js';
import { Callbacks } from '../../hub/callbacks.js';
import type { Report } from '../../hub/queues.js';
import { excerpt } from '../../value/excerpt.js';
import { getMember, isObject, type Json } from '../../value/json.js';
import { toText } from '../../value/stringify.js';
import { route } from '../route.js';
import type { Server } from '../server.js';
import { readCallback } from './callbacks-body.js';
import { checkedProgress } from './tasks.js';

interface Form {
  suffix: string;
  summary: string;
  reportOf(body: Json, secrets: Secrets): Report;
}

const forms: Form[] = [
  // The step scrubs a result itself, as it knows what the document held.
  { suffix: '', summary: 'Give the result of a call', reportOf: (body) => ({ type: 'reply', body }) },
  { suffix: '/fail', summary: 'Report that the work of a call failed', reportOf: failureOf },
  {
    suffix: '/progress',
    summary: "Report progress, which renews the call's lease",
    reportOf: (body, secrets) => ({
      type: 'progress',
      progress: body === null ? undefined : checkedProgress(secrets.scrubReply(body, () => false)),
    }),
  },
];

export function callbackRoutes(server: Server): void {
  const { config } = server;
  const callbacks = new Callbacks(server.hub);
  server.loading.callbackUrl = (seed) => `${server.url}/v1/callbacks/${callbacks.tokenOf(seed)}`;
  for (const { suffix, summary, reportOf } of forms) {
    for (const method of ['POST', 'PUT'] as const) {
      route(server, {
        method,
        url: `/v1/callbacks/:token${suffix}`,
        summary,
        role: 'anyone',
        params: z.object({ token: z.string() }),
        streams: ['application/json', 'text/plain', 'multipart/form-data', 'application/octet-stream'],
        replies: { 200: z.object({ repeat: z.boolean() }) },
        async handle({ params, request }) {
          const awaited = await callbacks.open(params.token);
          const secrets = awaited.version.pipeline?.secrets ?? new Secrets();
          const body = await readCallback(request, awaited, secrets, config.limits.bodySize);
          const kept = () => Buffer.from(secrets.scrub(toText(body)));
          return { repeat: await callbacks.deliver(awaited, reportOf(body, secrets), kept) };
        },
      });
    }
  }
}

function failureOf(body: Json, secrets: Secrets): Report {
  const [message, retry] = isObject(body) ? [getMember(body, 'message'), getMember(body, 'retry')] : [body];
  const quote = (value: Json) => excerpt(secrets.scrub(toText(value)));
  const told = typeof message === 'string' && message !== '';
  const error = {
    code: 'callback.failed',
    message: `the service reports that the work failed${told ? `: ${quote(message)}` : ''}`,
    reply: told || body === null ? undefined : quote(body),
  };
  // Under the same key the service would take the next attempt for a repeat of the work that failed.
  const final = retry === false || retry === 'false';
  return { type: 'result', verdict: final ? { type: 'fail', error } : { type: 'retry', error, fresh: true } };
}
