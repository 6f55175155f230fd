import { STATUS_CODES, validateHeaderName, validateHeaderValue } from 'node:http';
import { unescape as decodePercent } from 'node:querystring';
import * as z from 'zod';
import type { Call } from '../../../engine/action.js';
import type { Connections } from '../../../http/connections.js';
import { exchange, type Headers, type WireReply } from '../../../http/exchange.js';
import { failureOfConnection } from '../../../http/failures.js';
import { readValue, unpack } from '../../../http/replies.js';
import type { Outcome } from '../../../services/service.js';
import { webUrl } from '../../../steps/fields.js';
import { excerpt } from '../../../value/excerpt.js';
import { Fault } from '../../../value/fault.js';
import { isObject, type Json, type JsonObject } from '../../../value/json.js';
import { parse } from '../../../value/parse.js';
import { toText } from '../../../value/stringify.js';
import { fields, payload, whole } from '../definition/model.js';
import { read } from '../definition/validate.js';
import { payloadBytesMax } from '../expression/template.js';
import type { Destinations } from './destinations.js';

const redirectsMax = 10;
const managed = /^(?:host|content-length|connection|transfer-encoding|keep-alive|upgrade|expect)$/;

const requestSchema = fields({
  uri: webUrl,
  method: z
    .string()
    .toUpperCase()
    .pipe(z.enum(['GET', 'HEAD', 'POST', 'PUT', 'PATCH', 'DELETE', 'OPTIONS'])),
  headers: payload.default({}),
  body: z.custom<Json>().optional(),
  accept: z.union([z.string(), z.array(z.string())]).default('application/json'),
  contentType: z.string().default('application/json'),
  connectionTimeOut: whole().default(3000),
  readTimeOut: whole().default(3000),
});

type Request = z.output<typeof requestSchema>;
type Reply = WireReply & { all: Map<string, string[]> };

/** Throws a Fault or Invalid for any failure. @param written The request as a trusted definition has it. */
export async function sendHttp(
  destinations: Destinations,
  input: JsonObject,
  written: JsonObject,
  call: Call,
): Promise<Outcome> {
  const request = read(requestSchema, input);
  const [, authority] = /^(https?:\/\/[^/?#$]+)(?:[/?#]|$|\$\{)/i.exec(toText(written.uri ?? '')) ?? [];
  const trusted = authority && URL.canParse(authority) ? new URL(authority).origin : undefined;
  let url = new URL(request.uri);
  let headers = headersOf(request, url, call.key);
  for (let redirects = 0; ; redirects++) {
    const reply = await ask(destinations.connections(url.origin === trusted), url, headers, request, call);
    const { location = '' } = reply.headers;
    const moved = [301, 302, 303, 307, 308].includes(reply.status) && location && URL.canParse(location, url.href);
    if (!moved || !['GET', 'HEAD'].includes(request.method)) return outcomeOf(reply);
    const next = new URL(location, url);
    if (redirects === redirectsMax || !/^https?:$/.test(next.protocol))
      throw new Fault('http', 'the redirects lead nowhere');
    if (next.origin !== url.origin) headers = { accept: headers.accept as string };
    url = next;
  }
}

function headersOf({ headers: own, accept, contentType }: Request, { username, password }: URL, key: string): Headers {
  const headers: Headers = { accept: [accept].flat().join(', '), 'content-type': contentType, 'idempotency-key': key };
  if (username)
    headers.authorization = `Basic ${Buffer.from(decodePercent(`${username}:${password}`)).toString('base64')}`;
  for (const [name, value] of Object.entries(own)) {
    if (value !== null && !managed.test(name.toLowerCase())) headers[name.toLowerCase()] = toText(value);
  }
  for (const [name, value] of Object.entries(headers)) {
    try {
      validateHeaderName(name);
      validateHeaderValue(name, value);
    } catch {
      throw new Fault('http', `the header "${name}" holds a character that HTTP does not allow`);
    }
  }
  return headers;
}

/** The read timeout is the longest silence once it has connected. */
async function ask(connections: Connections, url: URL, headers: Headers, request: Request, call: Call): Promise<Reply> {
  const { method, body, connectionTimeOut, readTimeOut } = request;
  const all = new Map<string, string[]>();
  let [abort, late] = [() => {}, false];
  let timer: NodeJS.Timeout | undefined;
  const allow = (ms: number) => {
    clearTimeout(timer);
    const giveUp = () => {
      late = true;
      abort();
    };
    if (ms > 0) timer = setTimeout(giveUp, ms);
  };
  allow(connectionTimeOut);
  const watcher = {
    onAbort(listener: () => void) {
      abort = listener;
      call.onAbort(listener);
    },
    onSent: () => allow(readTimeOut),
    onRead: () => allow(readTimeOut),
    onHeader: (name: string, value: string) => all.set(name, [...(all.get(name) ?? []), value]),
  };
  const content = body === undefined || method === 'HEAD' ? undefined : contentOf(body, headers['content-type']);
  const wire = { origin: url.origin, method, path: url.pathname + url.search, headers, body: content };
  const reply = await exchange(connections, wire, payloadBytesMax, watcher).finally(() => clearTimeout(timer));
  if (!('error' in reply)) return { ...reply, all };
  const reason = late
    ? `${reply.sent ? 'read' : 'connect'} timed out`
    : failureOfConnection(reply, (text) => text).error.message;
  throw new Fault('http', `${method} to ${url.origin} failed: ${reason}`);
}

function contentOf(body: Json, type = ''): string {
  if (!isObject(body) || !type.startsWith('application/x-www-form-urlencoded')) return toText(body);
  return new URLSearchParams(
    Object.entries(body).map(([name, value]): [string, string] => [name, toText(value)]),
  ).toString();
}

async function outcomeOf(reply: Reply): Promise<Outcome> {
  const { status: statusCode, all } = reply;
  const bytes = await unpack(reply, payloadBytesMax);
  const reasonPhrase = STATUS_CODES[statusCode] ?? '';
  if (statusCode >= 300) throw new Fault('http', `${statusCode} ${reasonPhrase}: ${excerpt(bytes.toString())}`);
  const response = {
    statusCode,
    reasonPhrase,
    headers: Object.fromEntries(all),
    body: bodyOf({ ...reply, body: bytes }),
  };
  return { type: 'output', result: { response } };
}

/** Whatever parses as JSON is taken for it. */
function bodyOf(reply: WireReply): Json {
  if (reply.body.length === 0) return null;
  let text = reply.body.toString();
  try {
    text = readValue(reply, 'text') as string;
    return parse(text);
  } catch {
    return text;
  }
}
