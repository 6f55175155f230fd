import type { Action } from '../../engine/action.js';
import type { Endpoint } from '../../http/endpoint.js';
import type { Outcome } from '../../services/service.js';
import type { Body } from '../../steps/http/body.js';
import { type Exchange, perform } from '../../steps/http/perform.js';
import { describeRequest, type Request } from '../../steps/http/request.js';
import type { JsonObject } from '../../value/json.js';
import { defaultLimits } from '../../value/limits.js';
import { stringify } from '../../value/stringify.js';
import type { RequestSettings, ServiceSettings } from './service-settings.js';
import { compileBody, compileTarget, compileText } from './template.js';
import { compileUpload, withLocalFiles } from './upload.js';

/** A module's request. Its result is the whole reply, so the call can be reused when only a path is edited. */
export function compileCall({ request, reply }: ServiceSettings, endpoint: Endpoint): Action<Request> {
  const form = reply.kind === 'pattern' ? 'text' : 'json';
  const exchange: Exchange = { endpoint, form, bytesMax: defaultLimits.replyBytes, timesEachRead: true };
  const { method, upload } = request;
  const target = compileTarget(request.url);
  const body = compileContent(request);
  const pivotId = reply.kind === 'pivot' ? compileText(reply.id, 'pivotId') : undefined;
  const constants = stringify([endpoint.identity, form, method]);
  return {
    prepare({ doc }) {
      const record = doc as JsonObject;
      // A record that cannot name its copies fails before the request, and not after it.
      pivotId?.(record);
      const { type, content } = body(record);
      return { method, target: target(record), isUrl: false, query: '', headers: { 'content-type': type }, content };
    },
    identify: ({ target: path, headers, content = '' }) =>
      `${constants}${path} ${headers['content-type']}\n${typeof content === 'string' ? content : stringify(content)}`,
    describe: describeRequest,
    send: (made, call) => perform(exchange, made, upload ? withLocalFiles(call) : call, call.key).then(judge),
  };
}

function compileContent({ method, contentType: type, body, upload }: RequestSettings) {
  if (upload) return compileUpload(upload);
  const fill = body === undefined ? () => (method === 'POST' ? '' : undefined) : compileBody(body, type);
  return (record: JsonObject): { type: string; content: Body['content'] | undefined } => ({
    type,
    content: fill(record),
  });
}

/** Only 408, 429 and 5xx are worth another try in this dialect; an unreadable reply is not. */
function judge(outcome: Outcome): Outcome {
  if (outcome.type !== 'retry' && outcome.type !== 'trouble') return outcome;
  const { error } = outcome;
  return error.code === 'reply' || /^http\.4(?!08|29)/.test(error.code) ? { type: 'fail', error } : outcome;
}
