import { Fault } from './fault.js';
import { describeType, type Json } from './json.js';

/** Whether a text can name a queue or a signal. */
export function isName(text: string): boolean {
  return /^[^\p{Cc}\p{Cs}]{1,200}$/u.test(text);
}

/** Throws a Fault unless the value is such a name. */
export function asName(value: Json | undefined, what: string): string {
  if (typeof value === 'string' && isName(value)) return value;
  const found = typeof value === 'string' ? '' : `, not ${describeType(value)}`;
  throw new Fault('expression', `"${what}" must be text of 1 to 200 printable characters${found}`);
}
