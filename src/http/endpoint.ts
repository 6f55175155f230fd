import { unescape as decodePercent } from 'node:querystring';
import type { Service } from '../services/service.js';
import { messageOf } from '../value/fault.js';
import type { Json } from '../value/json.js';
import type { Path } from '../value/path.js';
import { type ConnectionSettings, Connections } from './connections.js';
import { encodeHeader, encodePair, objectionToHeader, withQuery } from './encode.js';
import {
  type Abortable,
  exchange,
  type Headers,
  type WireError,
  type WireReply,
  type WireRequest,
} from './exchange.js';
import type { AddressGuard } from './guard.js';
import { isCredentialName, type Secrets } from './secrets.js';

const redirectsMax = 10;

/** A header or query parameter that goes with every call. Its value is resolved as each call is made. */
export interface Pair {
  name: string;
  value(): Json | undefined;
  /** What decides its value. A credential has none, as it does not change the answers. */
  identity: string | undefined;
}

export interface EndpointSettings extends ConnectionSettings {
  urls: URL[];
  /** It was given an address, or a way to find one. */
  declared: boolean;
  headers?: Pair[];
  query?: Pair[];
  secrets: Secrets;
  /** Its credentials are not its author's, so no Host header or redirect may take them elsewhere. */
  entrusted?: boolean | undefined;
  /** Default: true. */
  followRedirects?: boolean | undefined;
  timeoutMs?: number | undefined;
  retry?: { attempts?: number | undefined; delay?: number | undefined; maxDelay?: number | undefined } | undefined;
  mistake?(at: Path, message: string): void;
}

/** A request as a step makes it, with none of the service's secrets. */
export interface HttpRequest extends Omit<WireRequest, 'origin'> {
  /** Given where the step names a whole URL; otherwise `path` is below the service's. */
  origin?: string | undefined;
  /** Checks every origin that it goes to, redirects included, but for the service's own and `trusted`. */
  guard?: AddressGuard | undefined;
  trusted?: string | undefined;
}

interface Base {
  origin: string;
  /** Without its final slash. */
  path: string;
  /** As written, for a step that adds no path: many servers tell `/tag/` from `/tag`. */
  wholePath: string;
  query: string;
  authorization: string | undefined;
}

/** A service as HTTP sees it: its addresses, credentials and connections. */
export class Endpoint {
  /** Where requests go and what else decides their answers, credentials aside. */
  readonly identity: string;
  readonly declared: boolean;
  readonly entrusted: boolean;
  readonly secrets: Secrets;
  readonly timeoutMs: number | undefined;
  readonly retry: EndpointSettings['retry'];
  /** By a label that is fit for the store and for reports: any part of a URL after its origin may be a secret. */
  readonly #bases = new Map<string, Base>();
  readonly #headers: Pair[];
  readonly #query: Pair[];
  readonly #connections: Connections;
  readonly #connectionSettings: ConnectionSettings;
  /** Kept apart, so that a connection made without the guard never serves a request that needs it. */
  #guarded: Connections | undefined;
  readonly #followsRedirects: boolean;

  constructor(
    public service: Service,
    settings: EndpointSettings,
  ) {
    const { urls, secrets, headers = [], query = [], proxy } = settings;
    ({ declared: this.declared, secrets: this.secrets, timeoutMs: this.timeoutMs, retry: this.retry } = settings);
    this.#headers = headers.map((pair) => ({ ...pair, name: pair.name.toLowerCase() }));
    this.#query = query;
    this.#connectionSettings = settings;
    this.#followsRedirects = settings.followRedirects ?? true;
    this.entrusted = settings.entrusted ?? false;
    if (proxy) basicAuthorization(proxy, secrets);
    const places = urls.map((url, index) => {
      const base = { origin: url.origin, path: url.pathname.replace(/\/+$/, ''), query: url.search.slice(1) };
      const label = this.#bases.has(url.origin) ? `${url.origin} (${index + 1})` : url.origin;
      this.#bases.set(label, { ...base, wholePath: url.pathname, authorization: basicAuthorization(url, secrets) });
      const parameters = [...url.searchParams];
      for (const [name, value] of parameters) if (isCredentialName(name)) secrets.add(value);
      return [base.origin, secrets.scrub(base.path), parameters.filter(([name]) => !isCredentialName(name))];
    });
    if (urls.length > 0) service.addresses = [...this.#bases.keys()];
    const plain = [...this.#headers, ...query].filter(({ identity }) => identity !== undefined);
    this.identity = JSON.stringify([
      service.whereabouts,
      places.sort(),
      plain.map(({ name, identity }) => [name, identity]),
    ]);

    for (const { name, value } of headers) {
      try {
        const objection = objectionToHeader(name);
        if (objection) throw new Error(objection);
        encodeHeader(name, value() ?? '');
      } catch (error) {
        settings.mistake?.(['headers', name], messageOf(error));
      }
    }
    try {
      this.#connections = new Connections(settings);
    } catch (error) {
      settings.mistake?.(['tls'], `these TLS settings cannot be used (${messageOf(error)})`);
      this.#connections = new Connections({});
    }
  }

  /** A header that goes with every call. */
  header(name: string): Json | undefined {
    return this.#headers.find((pair) => pair.name === name)?.value();
  }

  /** The URL that a link in one of the service's replies is relative to. */
  urlOf(address: string | undefined): string | undefined {
    const base = this.#base(address);
    return base && `${base.origin}${base.path}/`;
  }

  /** Sends a request to one of its addresses, and follows redirects. Credentials go to that origin alone. */
  send(
    request: HttpRequest,
    address: string | undefined,
    bytesMax: number,
    call: Abortable,
  ): Promise<WireReply | WireError> {
    const base = this.#base(address);
    const own = base !== undefined && (request.origin === undefined || request.origin === base.origin);
    const wire = own ? this.#authorize(request, base) : (request as WireRequest);
    const hop = (next: WireRequest) => exchange(this.#connectionsTo(next.origin, request, base), next, bytesMax, call);
    return hop(wire).then((reply) =>
      this.#followsRedirects && isRedirect(reply) ? this.#follow(wire, request.headers, reply, hop) : reply,
    );
  }

  #connectionsTo(origin: string, { guard, trusted }: HttpRequest, base: Base | undefined): Connections {
    if (!guard || origin === base?.origin || origin === trusted) return this.#connections;
    this.#guarded ??= new Connections({ ...this.#connectionSettings, guard });
    return this.#guarded;
  }

  #base(address: string | undefined): Base | undefined {
    if (address === undefined) return undefined;
    // Discovery gives bare origins.
    return (
      this.#bases.get(address) ?? { origin: address, path: '', wholePath: '', query: '', authorization: undefined }
    );
  }

  #authorize({ method, path, headers, body, origin }: HttpRequest, base: Base): WireRequest {
    let all = headers;
    if (this.#headers.length > 0 || base.authorization) {
      all = base.authorization ? { authorization: base.authorization } : {};
      for (const { name, value } of this.#headers) {
        const resolved = value() ?? null;
        if (resolved !== null) all[name] = encodeHeader(name, resolved);
      }
      Object.assign(all, headers);
    }
    if (this.entrusted) delete all.host;
    const prefix = path.startsWith('/') ? base.path : base.wholePath;
    let target = origin === undefined ? prefix + path : path;
    if (!target.startsWith('/')) target = `/${target}`;
    target = withQuery(target, base.query);
    for (const { name, value } of this.#query) target = withQuery(target, encodePair(name, value()).join('&'));
    return { origin: base.origin, method, path: target, headers: all, body };
  }

  async #follow(
    first: WireRequest,
    stepHeaders: Headers,
    redirect: WireReply,
    hop: (request: WireRequest) => Promise<WireReply | WireError>,
  ) {
    let request = first;
    let reply: WireReply | WireError = redirect;
    for (let hops = 0; hops < redirectsMax && isRedirect(reply); hops++) {
      const url = URL.parse(escapeBytes(String(reply.headers.location)), request.origin + request.path);
      if (!url || !/^https?:$/.test(url.protocol)) break;
      let { method, body } = request;
      let headers = Object.entries(request.headers);
      if (url.origin !== request.origin) {
        if (this.entrusted && this.secrets.scrub(url.href) !== url.href) break;
        headers = headers.filter(
          ([name]) => name in stepHeaders && name !== 'host' && (name === 'idempotency-key' || !isCredentialName(name)),
        );
      }
      if (reply.status === 303 ? method !== 'HEAD' : reply.status < 303 && method === 'POST') {
        [method, body] = ['GET', undefined];
        headers = headers.filter(([name]) => !name.startsWith('content-'));
      }
      request = {
        origin: url.origin,
        method,
        path: url.pathname + url.search,
        headers: Object.fromEntries(headers),
        body,
      };
      reply = await hop(request);
    }
    // The service has seen the request, wherever it pointed.
    return 'error' in reply ? { ...reply, sent: true } : reply;
  }
}

/** A header is read byte by byte, and `URL` would encode each of those as a character. */
function escapeBytes(location: string): string {
  return location.replace(/[\x80-\xff]/g, (byte) => `%${byte.charCodeAt(0).toString(16).toUpperCase()}`);
}

function isRedirect(reply: WireReply | WireError): reply is WireReply {
  return (
    'status' in reply &&
    reply.status >= 301 &&
    [301, 302, 303, 307, 308].includes(reply.status) &&
    'location' in reply.headers
  );
}

/** For a URL with a user and password in it. */
export function basicAuthorization({ username, password }: URL, secrets?: Secrets): string | undefined {
  if (!username && !password) return undefined;
  const [user, word] = [username, password].map((part) => decodePercent(part));
  const authorization = `Basic ${Buffer.from(`${user}:${word}`).toString('base64')}`;
  secrets?.add(authorization);
  secrets?.add(word || user || '');
  return authorization;
}
