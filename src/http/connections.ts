import type { Socket } from 'node:net';
import { type ConnectionOptions, createSecureContext } from 'node:tls';
import { buildConnector, Client, type Dispatcher, EnvHttpProxyAgent, ProxyAgent } from 'undici';

export interface ConnectionSettings {
  tls?: ConnectionOptions | undefined;
  /** Without one, `HTTP_PROXY`, `HTTPS_PROXY` and `NO_PROXY` decide. */
  proxy?: URL | false | undefined;
}

/** Addresses that come from documents have no end. */
const originsMax = 256;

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
  readonly #idle = new Map<string, Dispatcher[]>();
  readonly #tls: ConnectionOptions;
  #connect: buildConnector.connector | undefined;
  #proxy: Dispatcher | undefined;

  /** Throws if the TLS settings do not fit together. */
  constructor(private readonly settings: ConnectionSettings) {
    const { tls } = settings;
    const given = Object.fromEntries(Object.entries(tls ?? {}).filter(([, value]) => value !== undefined));
    this.#tls = tls ? { ...given, secureContext: createSecureContext(tls) } : {};
  }

  take(origin: string): Dispatcher {
    return this.#idle.get(origin)?.pop() ?? this.#open(origin);
  }

  giveBack(origin: string, connection: Dispatcher): void {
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
  discard(connection: Dispatcher): void {
    if (connection !== this.#proxy) connection.destroy(null, () => {});
  }

  #open(origin: string): Dispatcher {
    const { proxy } = this.settings;
    const options = { requestTls: this.#tls, proxyTunnel: false };
    if (proxy) {
      this.#proxy ??= new ProxyAgent({ ...options, uri: proxy.href });
      return this.#proxy;
    }
    const { env } = process;
    const local = /^https?:\/\/(?:localhost|127\.[\d.]+|\[::1\])(?::|$)/.test(origin);
    if (proxy === undefined && !local && (env.https_proxy || env.HTTPS_PROXY || env.http_proxy || env.HTTP_PROXY)) {
      this.#proxy ??= new EnvHttpProxyAgent(options);
      return this.#proxy;
    }
    this.#connect ??= keepingFirstError(buildConnector({ ...this.#tls, onread } as buildConnector.BuildOptions));
    return new Client(origin, { connect: this.#connect });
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
