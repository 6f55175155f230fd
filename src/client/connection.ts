import * as http from 'node:http';
import * as https from 'node:https';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../value/fault.js';
import type { Json } from '../value/json.js';
import { parse } from '../value/parse.js';
import { fromPlain, toPlain } from '../value/plain.js';
import { stringify } from '../value/stringify.js';

const defaultUrl = 'http://127.0.0.1:7070';
const retryMs = { first: 100, max: 2000, inAll: 30_000 };
/** Beyond the time that a call asks the server to wait. */
const silenceMs = 60_000;

export interface ClientOptions {
  /** Default: MILLRACE_URL, or else http://127.0.0.1:7070. */
  url?: string | undefined;
  /** Default: MILLRACE_TOKEN. */
  token?: string | undefined;
  /** Which one to act for, where the token has several. */
  tenant?: string | undefined;
  /** How long a call is tried again while the server is away or busy. Default: 30,000. */
  retryForMs?: number | undefined;
  /** Numbers that JavaScript would change, such as 1.10, come as objects that are sent back as they were written. */
  exactNumbers?: boolean | undefined;
}

export type Query = Record<string, string | number | boolean | readonly string[] | undefined>;
export type Bytes = string | Uint8Array | (() => AsyncIterable<string | Uint8Array>);

export interface Request {
  method: 'GET' | 'HEAD' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  path: string;
  query?: Query | undefined;
  headers?: Record<string, string | undefined> | undefined;
  json?: unknown;
  /** A function gives the bytes anew for each try. */
  body?: Bytes | undefined;
  /** Doing it twice would do harm, so it is repeated only if the server surely did not act on it. */
  once?: boolean | undefined;
  /** How long the server may take on purpose. */
  waitMs?: number | undefined;
  signal?: AbortSignal | undefined;
}

/** The server refused a call, or could not be reached, which is status 0. */
export class ApiError extends Error {
  override readonly name = 'ApiError';

  /** @param problem All that the server said. */
  constructor(
    readonly status: number,
    readonly code: string,
    message: string,
    readonly problem: Record<string, unknown> = {},
  ) {
    super(message);
  }

  /** The same call may well succeed later. */
  get transient(): boolean {
    return [0, 429, 502, 503, 504].includes(this.status);
  }
}

/** HTTP to one server, with exact JSON and retries. */
export class Connection {
  readonly url: string;
  readonly #transport: typeof http | typeof https;
  readonly #target: http.RequestOptions;
  readonly #prefix: string;
  readonly #headers: Record<string, string> = {};

  constructor(private readonly options: ClientOptions) {
    const { url = process.env.MILLRACE_URL || defaultUrl, token = process.env.MILLRACE_TOKEN, tenant } = options;
    const parsed = URL.parse(url);
    if (!parsed || !/^https?:$/.test(parsed.protocol))
      throw new ApiError(400, 'url', "the server's URL must start with http:// or https://");
    this.#prefix = parsed.pathname.replace(/\/+$/, '');
    this.url = parsed.origin + this.#prefix;
    this.#transport = parsed.protocol === 'https:' ? https : http;
    const agent = new this.#transport.Agent({ keepAlive: true });
    this.#target = { agent, host: parsed.hostname.replace(/^\[|\]$/g, ''), port: parsed.port };
    if (token) this.#headers.authorization = `Bearer ${token.trim()}`;
    if (tenant) this.#headers['millrace-tenant'] = tenant;
  }

  /** Gives the reply's JSON. */
  call<Reply>(request: Request): Promise<Reply> {
    return this.#retrying(request, async (response) => {
      const text = await textOf(response);
      return (text === '' ? undefined : this.read(text)) as Reply;
    });
  }

  get<Reply>(path: string, query?: Query): Promise<Reply> {
    return this.call({ method: 'GET', path, query });
  }

  /** Gives a successful reply before its body is read. */
  open(request: Request): Promise<http.IncomingMessage> {
    return this.#retrying(request, async (response) => response);
  }

  read(text: string): unknown {
    // A reply wraps documents that may be at the nesting limit themselves.
    const value = parse(text, Number.POSITIVE_INFINITY);
    return this.options.exactNumbers ? value : toPlain(value);
  }

  async #retrying<Reply>(request: Request, take: (response: http.IncomingMessage) => Promise<Reply>): Promise<Reply> {
    const { json, signal } = request;
    const body = json === undefined ? request.body : encode(json);
    let deadline: number | undefined;
    for (let delayMs = retryMs.first; ; delayMs = Math.min(delayMs * 2, retryMs.max)) {
      try {
        const response = await this.#send(request, body);
        if ((response.statusCode as number) >= 300) throw refusalOf(response, await textOf(response));
        return await take(response);
      } catch (thrown) {
        signal?.throwIfAborted();
        const error = this.#explain(thrown);
        const untouched = error.status === 429 || error.code === 'ECONNREFUSED';
        deadline ??= Date.now() + (this.options.retryForMs ?? retryMs.inAll);
        if (!(request.once ? untouched : error.transient) || Date.now() >= deadline) throw error;
      }
      await sleep(delayMs * (1 + Math.random() / 2), undefined, { signal });
    }
  }

  #send(request: Request, body: Bytes | undefined): Promise<http.IncomingMessage> {
    const { method, query, signal, waitMs = 0 } = request;
    const headers: Record<string, string> = { 'content-type': 'application/json', ...this.#headers };
    for (const [name, value] of Object.entries(request.headers ?? {})) if (value !== undefined) headers[name] = value;
    const path = this.#prefix + request.path + (query ? searchOf(query) : '');
    return new Promise((resolve, reject) => {
      const sent = this.#transport.request({ ...this.#target, method, path, headers, signal }, resolve);
      sent.on('error', (error) => reject(Object.assign(error, { ofConnection: true })));
      sent.setTimeout(Math.min(waitMs + silenceMs, 2 ** 31 - 1), () =>
        sent.destroy(Object.assign(new Error('it fell silent'), { code: 'ETIMEDOUT' })),
      );
      if (typeof body !== 'function') sent.end(body);
      // An error of the caller's own bytes is no failure of the connection.
      else pipeline(Readable.from(body()).once('error', reject), sent).catch(() => {});
    });
  }

  #explain(error: unknown): ApiError {
    if (error instanceof ApiError) return error;
    if (error instanceof SyntaxError) return new ApiError(500, 'reply', `${this.url} did not answer with JSON`);
    const { code = 'connection', ofConnection } = error as { code?: string; ofConnection?: true };
    if (!ofConnection && code !== 'ECONNRESET') throw error;
    return new ApiError(0, code, `cannot reach ${this.url} (${messageOf(error) || code})`);
  }
}

export function encode(value: unknown): string {
  // What wraps a value in a request does not count toward its nesting.
  return stringify(fromPlain(value, -3) as Json);
}

/** Each value stays within its segment of the path. */
export function pathOf(texts: TemplateStringsArray, ...values: (string | number)[]): string {
  return String.raw({ raw: texts }, ...values.map((value) => encodeURIComponent(value)));
}

/** Whole lines only. Throws if the connection is cut. */
export async function* linesOf(response: http.IncomingMessage): AsyncGenerator<string> {
  let begun = '';
  for await (const text of response.setEncoding('utf8')) {
    const lines = (text as string).split('\n');
    lines[0] = begun + lines[0];
    begun = lines.pop() as string;
    yield* lines;
  }
}

function textOf(response: http.IncomingMessage): Promise<string> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    response.on('data', (chunk: Buffer) => chunks.push(chunk));
    response.on('end', () => resolve(Buffer.concat(chunks).toString()));
    response.on('error', reject);
  });
}

function searchOf(query: Query): string {
  const pairs = Object.entries(query).flatMap(([name, value]) =>
    [value ?? []].flat().map((each): [string, string] => [name, String(each)]),
  );
  return pairs.length > 0 ? `?${new URLSearchParams(pairs)}` : '';
}

function refusalOf({ statusCode = 0, statusMessage, headers }: http.IncomingMessage, text: string): ApiError {
  const problem = headers['content-type']?.includes('problem+json') && text !== '' ? Object(parse(text)) : {};
  const { code = 'http', detail = `the server answered ${statusCode} ${statusMessage}` } = problem;
  return new ApiError(statusCode, code, detail, problem);
}
