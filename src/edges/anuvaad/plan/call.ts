import type { Action, Work } from '../../../engine/action.js';
import { encodeHeader } from '../../../http/encode.js';
import { Endpoint } from '../../../http/endpoint.js';
import { failureOfConnection } from '../../../http/failures.js';
import { readValue, unpack } from '../../../http/replies.js';
import { Secrets } from '../../../http/secrets.js';
import { type Outcome, plainService } from '../../../services/service.js';
import { describeRequest, type Request } from '../../../steps/http/request.js';
import { excerpt } from '../../../value/excerpt.js';
import { Fault } from '../../../value/fault.js';
import { isObject, type Json, type JsonObject } from '../../../value/json.js';
import { defaultLimits } from '../../../value/limits.js';
import { getPath } from '../../../value/path.js';
import type { Scope } from '../../../value/scope.js';
import { stringify, toText } from '../../../value/stringify.js';
import type { HttpStep } from '../config/workflows.js';

const timeoutDefaultMs = 5 * 60_000;

/** A step of a SYNC workflow. Its caller is waiting, so an outage fails the job and is not waited out. */
export function httpWork(label: string, step: HttpStep, isLast: boolean, envelope: (scope: Scope) => object): Work {
  const { tool, attempts, timeoutMs = timeoutDefaultMs } = step;
  const url = new URL(step.uri);
  const secrets = new Secrets();
  const endpoint = new Endpoint(plainService(url.origin, Number.POSITIVE_INFINITY), {
    urls: [url],
    declared: true,
    secrets,
    followRedirects: false,
  });
  /** Unless its attempts are set, only a request that never arrived is made again. */
  const failure = (why: string, arrived: boolean, result?: Json): Outcome => {
    const error = { code: 'ERROR_FROM_TOOL', message: `Error from the tool: ${tool} | Cause: ${excerpt(why)}` };
    return arrived && attempts === undefined
      ? { type: 'fail', error }
      : { type: 'retry', error, fresh: arrived, result };
  };
  const action: Action<Request> = {
    prepare(scope) {
      const user = encodeHeader('x-user-id', getPath(scope.input, ['metadata', 'userID']) ?? '');
      const headers = { 'content-type': 'application/json', userid: user, 'x-user-id': user };
      return { method: 'POST', target: '', isUrl: false, query: '', headers, content: stringify(envelope(scope)) };
    },
    describe: describeRequest,
    async send({ method, headers, content }, call) {
      const request = {
        method,
        path: '',
        headers: { ...headers, 'idempotency-key': call.key },
        body: content as string,
      };
      const reply = await endpoint.send(request, call.address, defaultLimits.replyBytes, call);
      if ('error' in reply)
        return failure(failureOfConnection(reply, (text) => secrets.scrub(text)).error.message, reply.sent);
      let body: Json | undefined;
      try {
        if (reply.headers['content-encoding']) reply.body = await unpack(reply, defaultLimits.replyBytes);
        body = readValue(reply, 'json');
      } catch (error) {
        if (!(error instanceof Fault)) throw error;
      }
      if (!isObject(body)) return failure(`HTTP ${reply.status}, with no JSON object`, true);
      const objection = objectionTo(body, isLast);
      return objection ? failure(objection, true, { reply: body }) : { type: 'output', result: { reply: body } };
    },
  };
  const times = { timeoutMs, pendingTimeoutMs: timeoutMs };
  return { label, action, service: endpoint.service, ...times, cacheMs: 0, reusable: false };
}

/** The tools tell of failure in the body, whatever the HTTP status. */
function objectionTo({ error, http, why, output, state }: JsonObject, isLast: boolean): string | undefined {
  const isEmpty = !error || (typeof error === 'object' && Object.keys(error).length === 0);
  if (!isEmpty) return toText(getPath(error, ['message']) ?? error);
  const status = getPath(http, ['status']) ?? 200;
  if (status !== 200) return toText(why ?? `status ${toText(status)}`);
  if (output === undefined) return 'the reply has no output';
  return isLast && state === undefined ? 'the reply has no state' : undefined;
}
