import type { Verdict } from '../../core/commands/settle.js';
import type { Cause } from '../../core/events.js';
import type { Secrets } from '../../http/secrets.js';
import type { Trouble } from '../../services/service.js';
import { excerpt } from '../../value/excerpt.js';

/** Before version 2, and in some replies since, an error is plain text. */
export type ServerError = string | { type?: string; reason?: string | null };

/** The parts of a reason that differ from document to document. The summary groups failures by their message. */
const particulars: [RegExp, string][] = [
  [/\.? Preview of field's value: .*/s, ''],
  [/ in document with id '.*/s, ''],
  [/^\[\d+:\d+\] /, ''],
  [/^Validation Failed: 1: (.*?);?$/s, '$1'],
  [/^id \[.*\] is too long/s, 'id is too long'],
  [/ but was: \d+$/, ''],
  [/^\[.*\]: version conflict.*/s, 'version conflict'],
];

export function typeOf(error: ServerError | undefined): string | undefined {
  return typeof error === 'object' ? error?.type : undefined;
}

export function causeOfError(error: ServerError, secrets: Secrets): Cause {
  const type = typeOf(error);
  const reason = secrets.scrub(String(typeof error === 'string' ? error : (error.reason ?? 'no reason given')));
  const general = particulars.reduce((text, [pattern, replacement]) => text.replace(pattern, replacement), reason);
  return {
    code: type ? `index.${type}` : 'index',
    message: excerpt(type ? `${type}: ${general}` : general, 400),
    reply: excerpt(secrets.scrub(JSON.stringify(error))),
  };
}

/** What it means that the server did not carry out one item of a call. */
export function failureOfItem(status: number, error: ServerError | undefined, secrets: Secrets): Verdict | Trouble {
  const cause = causeOfError(error || `the item was answered with status ${status}`, secrets);
  // Older servers say 403 while their disk is full.
  if (status === 429 || cause.message.includes('FORBIDDEN/12/'))
    return { type: 'trouble', kind: 'refused', error: cause };
  return { type: status >= 500 ? 'retry' : 'fail', error: cause };
}
