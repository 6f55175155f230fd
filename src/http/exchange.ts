import { Readable } from 'node:stream';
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
  /** In place of a successful reply's body, for a caller that `streams`. It must be read or destroyed. */
  stream?: Readable;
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
  /** The connection is made, and the request leaves. */
  onSent?(): void;
  /** Hears of every header of the reply, as it was written. */
  onHeader?(name: string, value: string): void;
  /** A successful reply is wanted as soon as its headers are in, with no limit on its size. */
  streams?: boolean;
}

type OnEnd = (outcome: WireReply | WireError | Fault, reusable: boolean) => void;

const errorBytesMax = 64 * 1024;

/** One request and its whole reply. Rejects with a Fault past the size limit, or if a guard refuses the address. */
export function exchange(connections: Connections, request: WireRequest, bytesMax: number, call: Abortable) {
  return new Promise<WireReply | WireError>((resolve, reject) => {
    const { origin, method, path, headers, body } = request;
    const connection = connections.take(origin);
    const onEnd: OnEnd = (outcome, reusable) => {
      if (reusable) connections.giveBack(origin, connection);
      else connections.discard(connection);
      if (outcome instanceof Fault) reject(outcome);
      else resolve(outcome);
    };
    const handler = call.streams
      ? new ReplyStreamer(call, onEnd, resolve)
      : new ReplyCollector(bytesMax, method === 'HEAD', call, onEnd);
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
    private readonly onEnd: OnEnd,
  ) {}

  abort(): void {
    this.#cut({ error: new Error('aborted'), sent: this.#abort !== undefined });
  }

  onConnect(abort: (error: Error) => void): void {
    this.#abort = abort;
    this.call.onSent?.();
    if (this.#ended) abort(new Error('aborted'));
  }

  onHeaders(status: number, raw: Buffer[], _resume: () => void): boolean {
    this.call.onRead?.();
    this.#status = status;
    for (let at = 0; at < raw.length; at += 2) {
      const name = raw[at] as Buffer;
      this.call.onHeader?.(name.toString('latin1'), (raw[at + 1] as Buffer).toString('latin1'));
      if (status < 300 && name.length < 'content-type'.length && !this.call.streams) continue;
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
    if (this.#status >= 300 && this.#bytes > errorBytesMax) this.#cut(this.reply());
    else if (this.#status < 300 && this.#bytes > this.bytesMax) this.#cut(tooLarge('reply', this.bytesMax));
    return true;
  }

  onComplete(): void {
    this.#end(this.reply(), true);
  }

  onError(error: Error): void {
    if (error instanceof Fault) this.#end(error, false);
    // A service may refuse a request and hang up before it has read all of it.
    else this.#end(this.#status >= 400 ? this.reply() : { error, sent: this.#abort !== undefined }, false);
  }

  protected reply(): WireReply {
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

  #end(outcome: WireReply | WireError | Fault, reusable: boolean): void {
    if (this.#ended) return;
    this.#ended = true;
    this.onEnd(outcome, reusable);
  }
}

/** Hands a successful reply over while it is still arriving, and reads no faster than its taker. */
class ReplyStreamer extends ReplyCollector {
  #stream: Readable | undefined;

  constructor(
    call: Abortable,
    onEnd: OnEnd,
    private readonly onOpen: (reply: WireReply) => void,
  ) {
    super(Number.POSITIVE_INFINITY, false, call, (outcome, reusable) => {
      if ('error' in outcome) this.#stream?.destroy(outcome.error);
      else this.#stream?.push(null);
      onEnd(outcome, reusable);
    });
  }

  override onHeaders(status: number, raw: Buffer[], resume: () => void): boolean {
    super.onHeaders(status, raw, resume);
    if (status < 200 || status >= 300) return true;
    // As objects, the chunks are passed on without being joined.
    const stream = new Readable({ objectMode: true, read: resume });
    // An error may come before its reader does, who then still gets it.
    this.#stream = stream.on('error', () => {}).on('close', () => this.abort());
    this.onOpen({ ...this.reply(), stream });
    return true;
  }

  override onData(chunk: Buffer): boolean {
    if (!this.#stream) return super.onData(chunk);
    // Each resume brings an empty chunk, which would pause the parser again, and so on for ever.
    return chunk.length === 0 || this.#stream.push(chunk);
  }
}
