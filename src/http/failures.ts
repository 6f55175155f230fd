import { STATUS_CODES } from 'node:http';
import type { Cause } from '../core/events.js';
import type { Outcome, Trouble } from '../services/service.js';
import type { WireError } from './exchange.js';

const troubleKinds: Record<number, Trouble['kind']> = {
  401: 'unauthorized',
  407: 'unauthorized',
  408: 'error',
  425: 'error',
  429: 'refused',
  502: 'refused',
  503: 'refused',
  // Anthropic's API, among others, when it is overloaded.
  529: 'refused',
};

const clientRefused = /^ERR_SSL_.*ALERT_(?:.*CERTIFICATE|UNKNOWN_CA)/;
const tlsRemedies: [RegExp, string][] = [
  [/SELF_SIGNED|^UNABLE_TO_(?:VERIFY|GET_ISSUER)/, 'name its CA in tls.ca'],
  [/^ERR_TLS_CERT_ALTNAME/, 'give the name that it has in tls.servername'],
  [clientRefused, 'it wants a client certificate that it trusts, in tls.cert'],
  [/^ERR_SSL_(?:WRONG_VERSION|PACKET_LENGTH)/, 'it may speak http, and not https'],
];

/** OpenSSL's errors have `library` and `reason`, and a message that is not for people. */
type SocketError = WireError['error'] & { address?: string; port?: number; library?: string; reason?: string };

export function describeStatus(status: number): Cause {
  return { code: `http.${status}`, message: `HTTP ${status} ${STATUS_CODES[status] ?? ''}`.trim() };
}

/** What an unsuccessful status means for the call. */
export function failureOfStatus(status: number, error: Cause, retryAfter?: unknown, date?: unknown): Outcome {
  const afterMs = readRetryAfter(retryAfter, date);
  // Some services say "slow down" with 403, or "this key's first call is still running" with 409.
  const kind = afterMs !== undefined && (status === 403 || status === 409) ? 'refused' : troubleKinds[status];
  if (kind || status >= 500) return { type: 'trouble', kind: kind ?? 'error', error, afterMs };
  return { type: 'fail', error, divisible: status === 400 || status === 413 || status === 422 };
}

export function failureOfConnection({ error, sent }: WireError, scrub: (text: string) => string): Trouble {
  // With several addresses for a name, the reason is in the first attempt's error.
  const cause: SocketError = error instanceof AggregateError ? error.errors[0] : error;
  const reason = scrub(explain(cause));
  // A proxy, and TLS 1.3, turn a client away only after it has written its request.
  const turnedAway = clientRefused.test(cause.code ?? '') || reason.endsWith('(407)');
  if (!sent || turnedAway)
    return { type: 'trouble', kind: 'unreachable', error: { code: 'unreachable', message: reason } };
  return {
    type: 'trouble',
    kind: 'dropped',
    error: { code: 'connection', message: `the connection broke (${reason})` },
  };
}

function explain({ message, code = '', address, port, library, reason }: SocketError): string {
  // The address may be a proxy's, and not the service's.
  if (code === 'ECONNREFUSED') return `connection refused by ${address}:${port}`;
  const text = (library && reason) || message.trim();
  const remedy = tlsRemedies.find(([codes]) => codes.test(code))?.[1];
  return remedy ? `${text}; ${remedy}` : text;
}

/** Seconds, or a date. A date is taken by the service's own clock, where the reply shows that to be off. */
function readRetryAfter(header: unknown, date: unknown): number | undefined {
  if (typeof header !== 'string') return undefined;
  if (/^\d+(?:\.\d+)?$/.test(header.trim())) return Number(header) * 1000;
  // The oldest form of HTTP date names no zone, and is in GMT.
  const until = Date.parse(/GMT|UTC|Z$/.test(header) ? header : `${header} GMT`);
  if (Number.isNaN(until)) return undefined;
  const theirNow = Date.parse(String(date));
  return Math.max(0, until - (Math.abs(theirNow - Date.now()) > 2000 ? theirNow : Date.now()));
}
