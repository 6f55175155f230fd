import type { IncomingMessage } from 'node:http';
import { Problem } from '../hub/problem.js';
import type { Environment } from '../pipeline/services.js';
import { UsageError } from '../value/usage-error.js';
import { type AuthSettings, everyTenant, hashOf, isLoopback } from './auth.js';

const adminTokenLengthMin = 20;

/** The config's `auth`, with the token in MILLRACE_ADMIN_TOKEN. Throws unless a server at `host` would be safe with it. */
export function authFor(host: string, settings: AuthSettings | undefined, env: Environment): AuthSettings | undefined {
  const token = env.MILLRACE_ADMIN_TOKEN;
  if (token) {
    if (token.length < adminTokenLengthMin || /[^!-~]/.test(token)) {
      throw new UsageError(
        `MILLRACE_ADMIN_TOKEN must have at least ${adminTokenLengthMin} ASCII characters, and no space`,
      );
    }
    const admin = { name: 'admin', hash: hashOf(token), role: 'admin' as const, tenants: [everyTenant] };
    return { ...settings, tokens: [...(settings?.tokens ?? []), admin] };
  }
  if (settings || isLoopback(host)) return settings;
  throw new UsageError(
    `others could reach ${host}, so it needs authentication: run "millrace token" first, or set MILLRACE_ADMIN_TOKEN`,
  );
}

/**
 * Keeps web pages away from a server on loopback: those whose own name resolves to it, and those that call it by its.
 * @param urls Where else the operator says that it is reached.
 */
export function loopbackGuard(urls: readonly string[]): (request: IncomingMessage) => Problem | undefined {
  const known = urls.map((url) => new URL(url));
  let lastGood: string | undefined;
  return ({ headers, method }) => {
    const { host = '', origin } = headers;
    if (host !== lastGood) {
      const name = host.replace(/:\d+$/, '').toLowerCase();
      if (!isLoopback(name) && !known.some(({ hostname }) => hostname === name)) {
        return new Problem(
          403,
          'host',
          'this server does not answer to that Host; behind a proxy, set "url" in its config',
        );
      }
      lastGood = host;
    }
    const site = headers['sec-fetch-site'];
    // A browser names no origin when a page merely loads something, and following a link here is harmless.
    const foreign =
      origin === undefined
        ? (site === 'cross-site' || site === 'same-site') &&
          !(method === 'GET' && headers['sec-fetch-dest'] === 'document')
        : origin !== `http://${host}` && !known.some((url) => url.origin === origin);
    return foreign ? new Problem(403, 'origin', 'pages of other origins may not call this server') : undefined;
  };
}
