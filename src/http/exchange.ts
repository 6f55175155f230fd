import type { Dispatcher } from 'undici';
import { Fault } from '../value/fault.js';
import { tooLarge } from '../value/limits.js';
import type { Connections } from './connections.js';

export type Headers = Record<string, string>;

export interface WireRequest {
  origin: string;
  method: string;
  path: string;
  /** Names in lower case. */
  headers: Headers;
  /** A function gives the bytes anew, so that a redirect can send them again. */
  body: string | (() => AsyncIterable<Uint8Array>) | undefined;
}

export interface WireReply {
  status: number;
  /** Of a successful reply, those that describe its content. */
  headers: Record<string, string | undefined>;
  /** Of an unsuccessful reply, only the beginning. */
  body: Buffer;
}

/** The connection failed. Unless it was `sent`, the service never saw the request. */
export interface WireError {
  error: Error & { code?: string };
  sent: boolean;
}

export interface Abortable {
  onAbort(listener: () => void): void;
  /** Hears of each part of the reply as it arrives. */
  onRead?(): void;
}

const errorBytesMax = 64 * 1024;

/** One request and its whole reply. Rejects with a Fault past the size limit. */
export function exchange(connections: Connections, request: WireRequest, bytesMax: number, call: Abortable) {
  return new Promise<WireReply | WireError>((resolve, reject) => {
    const { origin, method, path, headers, body } = request;
    const connection = connections.take(origin);
    const handler = new ReplyCollector(bytesMax, method === 'HEAD', call, (outcome, reusable) => {
      if (reusable) connections.giveBack(origin, connection);
      else connections.discard(connection);
      if (outcome instanceof Fault) reject(outcome);
      else resolve(outcome);
    });
    call.onAbort(() => handler.abort());
    const bytes = typeof body === 'function' ? body() : body;
    connection.dispatch(
      {
        origin,
        method,
        path,
        headers,
        body: (bytes ?? null) as string,
        idempotent: false,
        blocking: false,
        // The engine times calls; undici would give up after five minutes.
        headersTimeout: 0,
        bodyTimeout: 0,
      },
      handler,
    );
  });
}

/** undici's lowest level: body streams would double the cost of a small call, and its newer handler decodes every header. */
class ReplyCollector implements Dispatcher.DispatchHandler {
  #abort: ((error: Error) => void) | undefined;
  #status = 0;
  #headers: WireReply['headers'] = {};
  #chunks: Buffer[] = [];
  #bytes = 0;
  #ended = false;

  constructor(
    private readonly bytesMax: number,
    private readonly bodiless: boolean,
    private readonly call: Abortable,
    private readonly onEnd: (outcome: WireReply | WireError | Fault, reusable: boolean) => void,
  ) {}

  abort(): void {
    this.#cut({ error: new Error('aborted'), sent: this.#abort !== undefined });
  }

  onConnect(abort: (error: Error) => void): void {
    this.#abort = abort;
    if (this.#ended) abort(new Error('aborted'));
  }

  onHeaders(status: number, raw: Buffer[]): boolean {
    this.call.onRead?.();
    this.#status = status;
    for (let at = 0; at < raw.length; at += 2) {
      const name = raw[at] as Buffer;
      if (status < 300 && name.length < 'content-type'.length) continue;
      this.#headers[name.toString('latin1').toLowerCase()] = (raw[at + 1] as Buffer).toString('latin1');
    }
    const tooLong = status < 300 && !this.bodiless && Number(this.#headers['content-length']) > this.bytesMax;
    if (tooLong) this.#cut(tooLarge('reply', this.bytesMax));
    return true;
  }

  onData(chunk: Buffer): boolean {
    this.call.onRead?.();
    this.#chunks.push(chunk);
    this.#bytes += chunk.length;
    if (this.#status >= 300 && this.#bytes > errorBytesMax) this.#cut(this.#reply());
    else if (this.#status < 300 && this.#bytes > this.bytesMax) this.#cut(tooLarge('reply', this.bytesMax));
    return true;
  }

  onComplete(): void {
    this.#end(this.#reply(), true);
  }

  onError(error: Error): void {
    // A service may refuse a request and hang up before it has read all of it.
    this.#end(this.#status >= 400 ? this.#reply() : { error, sent: this.#abort !== undefined }, false);
  }

  #reply(): WireReply {
    const chunks = this.#chunks;
    const body = chunks.length === 1 ? (chunks[0] as Buffer) : Buffer.concat(chunks);
    return { status: this.#status, headers: this.#headers, body };
  }

  #cut(outcome: WireReply | WireError | Fault): void {
    if (this.#ended) return;
    this.#ended = true;
    this.#abort?.(new Error('aborted'));
    this.onEnd(outcome, false);
  }

  #end(outcome: WireReply | WireError, reusable: boolean): void {
    if (this.#ended) return;
    this.#ended = true;
    this.onEnd(outcome, reusable);
  }
}
