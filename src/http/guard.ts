import { lookup } from 'node:dns/promises';
import { isIP, type LookupFunction } from 'node:net';
import { fileURLToPath } from 'node:url';
import type { buildConnector } from 'undici';
import connector from 'undici/lib/core/connect.js';
import { Fault } from '../value/fault.js';
import { isPublic, isWithin, parseAddress, parseRange, type Range } from './ranges.js';

/** An entry of an allow list is in none of its forms. */
export class AllowListError extends Error {
  override readonly name = 'AllowListError';
}

const forms = 'host, host:port, a CIDR range, s3://bucket/prefix, file:///folder or *';

/** Decides where an address from outside the pipeline's own text may lead: to the open internet, and what is allowed. */
export class AddressGuard {
  /** The local folders and files that are allowed. */
  readonly paths: string[] = [];
  /** Without a port, any port. */
  readonly #ranges: { range: Range; port: number | undefined }[] = [];
  readonly #names: { name: string; port: number | undefined }[] = [];
  /** As `bucket/prefix/`. */
  readonly #objects: string[] = [];
  #anyHost = false;

  /** Throws an AllowListError. */
  constructor(allow: readonly string[] = []) {
    for (const entry of allow) {
      if (!this.#add(entry.trim())) throw new AllowListError(`cannot allow "${entry}": write ${forms}`);
    }
  }

  /** Whether a connection may go to this IP address. */
  permits(ip: string, port: number): boolean {
    return this.#anyHost || isPublic(parseAddress(ip)) || this.#inRange(ip, port);
  }

  #inRange(ip: string, port: number): boolean {
    const address = parseAddress(ip);
    return this.#ranges.some((allowed) => (allowed.port ?? port) === port && isWithin(address, allowed.range));
  }

  /** Whether the allow list has this very name, or a range with this IP address. Being public is not enough. */
  lists({ hostname: host, port }: URL): boolean {
    const hostname = host.replace(/^\[|\]$/g, '');
    if (this.#permitsName(hostname, Number(port))) return true;
    return isIP(hostname) !== 0 && this.#inRange(hostname, Number(port));
  }

  permitsObject(bucket: string, key: string): boolean {
    return this.#objects.some((prefix) => `${bucket}/${key}/`.startsWith(prefix));
  }

  /**
   * For undici's `connect` option. It connects to the very addresses that it checked, so a name cannot change in
   * between. A refusal is a Fault with the code `address`.
   */
  connector(options: buildConnector.BuildOptions = {}): buildConnector.connector {
    const direct = connector(options);
    return (target, callback) => {
      const { hostname } = target;
      const port = portOf(target);
      if (isIP(hostname) && !this.permits(hostname, port)) return callback(refusal(hostname, port), null);
      if (isIP(hostname) || this.#permitsName(hostname, port)) return direct(target, callback);
      return connector({ ...options, lookup: this.#lookup(port) })(target, callback);
    };
  }

  /** Checks a URL by what its name means now: for an early answer, or where a proxy makes the connection. */
  async check(url: URL): Promise<void> {
    const hostname = url.hostname.replace(/^\[|\]$/g, '');
    const port = portOf(url);
    if (this.#permitsName(hostname, port)) return;
    const found = await lookup(hostname, { all: true });
    if (!found.every(({ address }) => this.permits(address, port))) throw refusal(hostname, port);
  }

  #permitsName(hostname: string, port: number): boolean {
    return this.#anyHost || this.#names.some((allowed) => allowed.name === hostname && (allowed.port ?? port) === port);
  }

  #lookup(port: number): LookupFunction {
    return (hostname, options, callback) => {
      lookup(hostname, { ...options, all: true }).then(
        (found) => {
          const permitted = found.filter(({ address }) => this.permits(address, port));
          const [first] = permitted;
          if (!first) callback(refusal(hostname, port), []);
          else if (options.all) callback(null, permitted);
          else callback(null, first.address, first.family);
        },
        (error) => callback(error, []),
      );
    };
  }

  /** Gives whether the entry made sense. */
  #add(entry: string): boolean {
    const [, host = entry, digits] = /^([^:]+|\[.+\]):(\d+)$/.exec(entry) ?? [];
    const port = digits === undefined ? undefined : Number(digits);
    const range = parseRange(host.replace(/^\[(.*)\]$/, '$1'));
    if (entry === '*') this.#anyHost = true;
    else if (/^s3:\/\/[^/*]+(?:\/[^*]*)?$/.test(entry)) this.#objects.push(entry.slice(5).replace(/\/?$/, '/'));
    else if (entry.startsWith('file:///') && !/%2f/i.test(entry)) this.paths.push(fileURLToPath(entry));
    else if (port !== undefined && (port < 1 || port > 65_535)) return false;
    else if (range) this.#ranges.push({ range, port });
    else if (/^[\p{L}\p{N}_.-]+$/u.test(host) && URL.canParse(`http://${host}`))
      this.#names.push({ name: new URL(`http://${host}`).hostname, port });
    else return false;
    return true;
  }
}

function portOf({ port, protocol }: { port: string; protocol: string }): number {
  return Number(port) || (protocol === 'https:' ? 443 : 80);
}

/** The same words for all that an allow list would let through. */
export function notAllowed(what: string, entry: string): Fault {
  return new Fault('address', `${what}; to allow it, pass --allow ${entry}, or list it in a server's fetch.allow`);
}

function refusal(hostname: string, port: number): Fault {
  const place = `${isIP(hostname) === 6 ? `[${hostname}]` : hostname}:${port}`;
  return notAllowed(`${place} is a private, loopback or reserved address`, place);
}
