import { STATUS_CODES } from 'node:http';
import type { Cause } from '../core/events.js';
import type { Outcome, Trouble } from '../services/service.js';
import type { WireError } from './exchange.js';

const troubleKinds: Record<number, Trouble['kind']> = {
  401: 'unauthorized',
  408: 'error',
  425: 'error',
  429: 'refused',
  502: 'refused',
  503: 'refused',
  // Anthropic's API, among others, when it is overloaded.
  529: 'refused',
};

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
  const { message, code } = error instanceof AggregateError ? (error.errors[0] as WireError['error']) : error;
  const reason = scrub(code === 'ECONNREFUSED' ? 'connection refused' : message.trim());
  if (!sent) return { type: 'trouble', kind: 'unreachable', error: { code: 'unreachable', message: reason } };
  return {
    type: 'trouble',
    kind: 'dropped',
    error: { code: 'connection', message: `the connection broke (${reason})` },
  };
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
