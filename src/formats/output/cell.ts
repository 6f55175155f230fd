import type { Json } from '../../value/json.js';
import { toText } from '../../value/stringify.js';

/** Some spreadsheets trim a cell, or read the full-width signs as the plain ones, before they look for a formula. */
const formulaStart = /^(?:[\t\r]|\s*[=+\-@＝＋－＠])/;
const plainNumber = /^[+-]?(?:\d+(?:[.,]\d+)*|\.\d+)(?:e[+-]?\d+)?$/i;

/** A value as the text of a cell that no spreadsheet will run. */
export function toCell(value: Json): string {
  if (value === null) return '';
  if (typeof value !== 'string') return toText(value);
  // UTF-8 has no bytes for half a surrogate pair, so it is spelled as in JSON.
  const text = value.isWellFormed()
    ? value
    : value.replace(/\p{Surrogate}/gu, (half) => `\\u${half.charCodeAt(0).toString(16)}`);
  return formulaStart.test(text) && !plainNumber.test(text) ? `'${text}` : text;
}

/** The header for these keys: names that a reader can tell apart, and then `error`. */
export function toHeader(keys: Iterable<string>): string[] {
  const taken = new Set(['error']);
  const names = Array.from(keys, (key) => {
    let name = key === 'error' ? 'doc.error' : toCell(key);
    while (taken.has(name.trim())) name += '_';
    taken.add(name.trim());
    return name;
  });
  return [...names, 'error'];
}
