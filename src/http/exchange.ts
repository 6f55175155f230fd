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
  headers: Record<string, string | string[] | undefined>;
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
}

const errorBytesMax = 64 * 1024;

/** One request and its whole reply. Rejects with a Fault past the size limit. */
export function exchange(connections: Connections, request: WireRequest, bytesMax: number, call: Abortable) {
  return new Promise<WireReply | WireError>((resolve, reject) => {
    const { origin, method, path, headers, body } = request;
    const connection = connections.take(origin);
    const handler = new ReplyCollector(bytesMax, method === 'HEAD', (outcome, reusable) => {
      if (reusable) connections.giveBack(origin, connection);
      else connections.discard(connection);
      if (outcome instanceof Fault) reject(outcome);
      else resolve(outcome);
    });
    call.onAbort(() => handler.abort());
    const bytes = typeof body === 'function' ? body() : body;
    connection.dispatch(
      { origin, method, path, headers, body: (bytes ?? null) as string, idempotent: false, blocking: false },
      handler,
    );
  });
}

/** A plain handler, as body streams would double the cost of a small call. */
class ReplyCollector implements Dispatcher.DispatchHandler {
  #controller: Dispatcher.DispatchController | undefined;
  #status = 0;
  #headers: WireReply['headers'] = {};
  #chunks: Buffer[] = [];
  #bytes = 0;
  #ended = false;

  constructor(
    private readonly bytesMax: number,
    private readonly bodiless: boolean,
    private readonly onEnd: (outcome: WireReply | WireError | Fault, reusable: boolean) => void,
  ) {}

  abort(): void {
    this.#cut({ error: new Error('aborted'), sent: this.#controller !== undefined });
  }

  onRequestStart(controller: Dispatcher.DispatchController): void {
    this.#controller = controller;
    if (this.#ended) controller.abort(new Error('aborted'));
  }

  onResponseStart(_controller: unknown, status: number, headers: WireReply['headers']): void {
    this.#status = status;
    this.#headers = headers;
    const tooLong = status < 300 && !this.bodiless && Number(headers['content-length']) > this.bytesMax;
    if (tooLong) this.#cut(tooLarge('reply', this.bytesMax));
  }

  onResponseData(_controller: unknown, chunk: Buffer): void {
    this.#chunks.push(chunk);
    this.#bytes += chunk.length;
    if (this.#status >= 300 && this.#bytes > errorBytesMax) this.#cut(this.#reply());
    else if (this.#status < 300 && this.#bytes > this.bytesMax) this.#cut(tooLarge('reply', this.bytesMax));
  }

  onResponseEnd(): void {
    this.#end(this.#reply(), true);
  }

  onResponseError(_controller: unknown, error: Error): void {
    // A service may refuse a request and hang up before it has read all of it.
    this.#end(this.#status >= 400 ? this.#reply() : { error, sent: this.#controller !== undefined }, false);
  }

  #reply(): WireReply {
    const chunks = this.#chunks;
    const body = chunks.length === 1 ? (chunks[0] as Buffer) : Buffer.concat(chunks);
    return { status: this.#status, headers: this.#headers, body };
  }

  #cut(outcome: WireReply | WireError | Fault): void {
    if (this.#ended) return;
    this.#ended = true;
    this.#controller?.abort(new Error('aborted'));
    this.onEnd(outcome, false);
  }

  #end(outcome: WireReply | WireError, reusable: boolean): void {
    if (this.#ended) return;
    this.#ended = true;
    this.onEnd(outcome, reusable);
  }
}
