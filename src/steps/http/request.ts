import { parse as parseQuery } from 'node:querystring';
import * as z from 'zod';
import type { Evaluate } from '../../core/plan.js';
import type { Call } from '../../engine/action.js';
import { encodeHeader, objectionToHeader, withQuery } from '../../http/encode.js';
import { basicAuthorization, type Endpoint, type HttpRequest } from '../../http/endpoint.js';
import type { Headers } from '../../http/exchange.js';
import type { AddressGuard } from '../../http/guard.js';
import { isJsonType } from '../../http/replies.js';
import { isCredentialName } from '../../http/secrets.js';
import { Fault } from '../../value/fault.js';
import { copyObject, isObject, type Json } from '../../value/json.js';
import { parse } from '../../value/parse.js';
import type { Path } from '../../value/path.js';
import type { ScopeName } from '../../value/scope.js';
import { template } from '../fields.js';
import type { StepContext } from '../kind.js';
import { asObject, type Body, encodePairs, formBody, multipartBody, openStreamed, plainBody } from './body.js';
import { compilePath, compileUrl, fixedOrigin, originReadsJob } from './target.js';

const mapping = z.union([z.record(z.string(), template), z.string()]);

export const requestFields = {
  path: z.string().optional().describe("Below the service's URL"),
  url: z.string().optional(),
  method: z
    .string()
    .regex(/^(?!connect$)[a-z-]+$/i, 'must be an HTTP method, such as GET or PUT')
    .optional(),
  query: mapping.optional(),
  headers: mapping.optional(),
  body: template.optional().describe('Sent as JSON; text and blobs are sent as they are'),
  form: mapping.optional(),
  multipart: mapping.optional(),
  reply: z.enum(['json', 'text', 'binary']).optional().describe('How to read the reply, whatever its Content-Type'),
};

export type RequestSettings = z.output<z.ZodObject<typeof requestFields>>;

export interface Request {
  method: string;
  /** A path below the service's, or else a URL. */
  target: string;
  isUrl: boolean;
  query: string;
  headers: Headers;
  content: Body['content'] | undefined;
  /** Set where the address is not the pipeline's own. */
  guard?: AddressGuard | undefined;
}

export function compileRequest(
  settings: RequestSettings,
  endpoint: Endpoint,
  context: StepContext,
  at: Path,
  names: ScopeName[],
): Evaluate<Request> {
  const compile = (key: 'query' | 'headers' | 'body' | 'form' | 'multipart') =>
    settings[key] === undefined ? undefined : context.template(settings[key], [...at, key], names);
  const [query, headers, body, form, multipart] = (['query', 'headers', 'body', 'form', 'multipart'] as const).map(
    compile,
  );
  checkRequest(settings, endpoint, context, at);
  const { url, path = '' } = settings;
  const pieces = context.pieces(url ?? path, [...at, url === undefined ? 'path' : 'url'], names);
  const target = url === undefined ? compilePath(pieces) : compileUrl(pieces);
  // A link is as good as the service that gave it, and one that a document chose is no better than the document.
  const foreign = url !== undefined && (endpoint.declared ? originReadsJob(pieces) : fixedOrigin(pieces) === undefined);
  const guard = foreign ? context.access.guard : undefined;
  const method = settings.method?.toUpperCase() ?? (body || form || multipart ? 'POST' : 'GET');
  const serviceType = endpoint.header('content-type')?.toString();
  return (scope) => {
    const fields: Headers = headers ? encodeHeaders(headers.evaluate(scope) as Json) : {};
    let made: Body | undefined;
    if (body) made = plainBody(body.evaluate(scope) as Json, fields['content-type'] ?? serviceType);
    else if (form) made = formBody(form.evaluate(scope) as Json, fields['content-type']);
    else if (multipart) made = multipartBody(multipart.evaluate(scope) as Json);
    if (made) fields['content-type'] = made.type;
    return {
      method,
      target: target(scope),
      isUrl: url !== undefined,
      query: query ? encodePairs(query.evaluate(scope) as Json, 'query') : '',
      headers: fields,
      content: made?.content,
      guard,
    };
  };
}

function checkRequest(settings: RequestSettings, endpoint: Endpoint, context: StepContext, at: Path): void {
  const { body, headers, path, url } = settings;
  const [, second] = (['body', 'form', 'multipart'] as const).filter((key) => settings[key] !== undefined);
  if (second) context.mistake([...at, second], 'a request has only one of "body", "form" and "multipart"');
  if (path !== undefined && url !== undefined)
    context.mistake([...at, 'path'], 'a request has "path" or "url", not both');
  if (/^https?:\/\//.test(path ?? '')) context.mistake([...at, 'path'], 'a whole URL goes in "url", or in the service');
  const ownType = Object.entries(isObject(headers) ? headers : {}).find(([name]) => /^content-type$/i.test(name));
  const type = (ownType?.[1] ?? endpoint.header('content-type'))?.toString();
  if (
    typeof body === 'string' &&
    (type === undefined || isJsonType(type)) &&
    /^\s*(?:\{\s*"[\s\S]*\}|\[\s*["{][\s\S]*\]|\$\{\s*JSON\.stringify\([\s\S]*\)\s*\})\s*$/.test(body)
  ) {
    context.mistake(
      [...at, 'body'],
      'write a JSON body as a mapping, as in { text: "${doc.text}" }, and it is encoded for you',
    );
  }
  for (const name of Object.keys(isObject(headers) ? headers : {})) {
    const objection = objectionToHeader(name);
    if (objection) context.mistake([...at, 'headers', name], objection);
  }
  for (const key of ['query', 'headers', 'form', 'multipart'] as const) {
    const pairs = settings[key];
    if (typeof pairs === 'string' && !pairs.trimStart().startsWith('${'))
      context.mistake([...at, key], `write "${key}" as a mapping, as in { name: value }, and it is encoded for you`);
    if (!isObject(pairs) || key === 'form' || key === 'multipart') continue;
    for (const [name, value] of Object.entries(pairs))
      if (isCredentialName(name) && typeof value === 'string' && !value.includes('${')) endpoint.secrets.add(value);
  }
}

export function encodeHeaders(value: Json): Headers {
  const headers: Headers = {};
  for (const [name, member] of Object.entries(asObject(value, 'headers'))) {
    const objection = objectionToHeader(name);
    if (objection) throw new Fault('request', objection);
    if (member !== null) headers[name.toLowerCase()] = encodeHeader(name, member);
  }
  return headers;
}

export function describeRequest({ method, target, isUrl, query, headers, content }: Request): Json {
  const isJson = typeof content === 'string' && isJsonType(headers['content-type'] ?? '');
  const body = content === undefined ? {} : { body: isJson ? parse(content, Number.POSITIVE_INFINITY) : content };
  return {
    method,
    [isUrl ? 'url' : 'path']: target,
    query: { ...parseQuery(query) } as Json,
    headers,
    ...(body as object),
  };
}

/** @param key The idempotency key, unless the request only asks after earlier work. */
export function toHttpRequest(
  request: Request,
  endpoint: Endpoint,
  call: Call,
  key: string | undefined,
): HttpRequest | Promise<HttpRequest> {
  const { method, target, query, content } = request;
  const headers = copyObject(request.headers);
  if (key !== undefined) headers['idempotency-key'] ??= key;
  if (call.trace && headers.traceparent === undefined) {
    headers.traceparent = call.trace.traceparent;
    if (call.trace.tracestate) headers.tracestate = call.trace.tracestate;
  }
  const made: HttpRequest = { origin: undefined, method, path: withQuery(target, query), headers, body: undefined };
  if (request.isUrl) {
    const url = URL.parse(target, endpoint.urlOf(call.address));
    if (!url || !/^https?:$/.test(url.protocol))
      throw new Fault('request', '"url" must start with http:// or https://');
    const authorization = basicAuthorization(url);
    if (authorization) made.headers.authorization ??= authorization;
    made.origin = url.origin;
    made.guard = request.guard;
    made.path = withQuery(url.pathname + url.search, query);
  }
  if (typeof content !== 'object') {
    made.body = content;
    return made;
  }
  return openStreamed(content, call.blobs).then(({ body, length }) => {
    made.headers['content-length'] = String(length);
    made.body = body;
    return made;
  });
}
