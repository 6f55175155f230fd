import type { Socket } from 'node:net';
import { type ConnectionOptions, createSecureContext } from 'node:tls';
import type { buildConnector, Dispatcher } from 'undici';
import connector from 'undici/lib/core/connect.js';
import Client from 'undici/lib/dispatcher/client.js';
import type { AddressGuard } from './guard.js';

export type Connection = Pick<Dispatcher, 'dispatch'>;

export interface ConnectionSettings {
  tls?: ConnectionOptions | undefined;
  /** Without one, `HTTP_PROXY`, `HTTPS_PROXY` and `NO_PROXY` decide. */
  proxy?: URL | false | undefined;
  /** For a direct connection; 10 s by default. */
  connectTimeoutMs?: number | undefined;
  /** Decides which addresses may be connected to. */
  guard?: AddressGuard | undefined;
}

/** Addresses that come from documents have no end. */
const originsMax = 256;

/** As in browsers. Sites' cookies and policies pass the 16 KB that Node.js allows. */
const maxHeaderSize = 256 * 1024;

/** By default Node.js allocates 64 KB for each read, however little has arrived. */
const onread = {
  buffer: Buffer.allocUnsafe(64 * 1024),
  callback(this: Socket, length: number, buffer: Uint8Array): boolean {
    const chunk = Buffer.allocUnsafe(length);
    chunk.set(buffer.subarray(0, length));
    return this.push(chunk);
  },
};

/** Kept-alive connections, one per call in flight. undici's own pool searches all of them for each call. */
export class Connections {
  readonly #idle = new Map<string, Connection[]>();
  readonly #tls: ConnectionOptions;
  #connect: buildConnector.connector | undefined;
  #proxy: Connection | undefined;

  /** Throws if the TLS settings do not fit together. */
  constructor(private readonly settings: ConnectionSettings) {
    const { tls } = settings;
    const given = Object.fromEntries(Object.entries(tls ?? {}).filter(([, value]) => value !== undefined));
    this.#tls = tls ? { ...given, secureContext: createSecureContext(tls) } : {};
  }

  take(origin: string): Connection {
    return this.#idle.get(origin)?.pop() ?? this.#open(origin);
  }

  giveBack(origin: string, connection: Connection): void {
    const idle = this.#idle.get(origin);
    if (idle) {
      idle.push(connection);
      return;
    }
    // An idle connection closes by itself, so it need only be let go.
    if (this.#idle.size >= originsMax) this.#idle.delete(this.#idle.keys().next().value as string);
    this.#idle.set(origin, [connection]);
  }

  /** After an error, or to give up a connection that is still being made. */
  discard(connection: Connection): void {
    if (connection instanceof Client) connection.destroy(null, () => {});
  }

  #open(origin: string): Connection {
    const { proxy, guard, connectTimeoutMs: timeout } = this.settings;
    const { env } = process;
    const local = /^https?:\/\/(?:localhost|127\.[\d.]+|\[::1\])(?::|$)/.test(origin);
    const named = env.https_proxy || env.HTTPS_PROXY || env.http_proxy || env.HTTP_PROXY;
    if (proxy || (proxy === undefined && !local && named)) {
      this.#proxy ??= throughProxy(proxy, this.#tls, guard);
      return this.#proxy;
    }
    const options = { ...this.#tls, onread, timeout } as buildConnector.BuildOptions;
    this.#connect ??= keepingFirstError(guard ? guard.connector(options) : connector(options));
    return new Client(origin, { connect: this.#connect, maxHeaderSize });
  }
}

/** A TLS alert leaves its socket open, and undici would report only the hang-up that follows. */
function keepingFirstError(connect: buildConnector.connector): buildConnector.connector {
  return (options, callback) =>
    connect(options, (...outcome) => {
      const [, socket] = outcome;
      socket?.once('error', () => socket.destroy());
      callback(...outcome);
    });
}

/** Loaded on demand, as few runs need it. */
function throughProxy(proxy: URL | undefined, tls: ConnectionOptions, guard: AddressGuard | undefined): Connection {
  const agent = import('./proxies.js').then(({ proxyAgent }) => proxyAgent(proxy, tls, maxHeaderSize));
  return {
    dispatch(options, handler) {
      Promise.all([agent, guard?.check(new URL(String(options.origin)))])
        .then(([loaded]) => loaded.dispatch(options, handler))
        .catch((error) => handler.onError?.(error));
      return true;
    },
  };
}
