import { ExactNumber } from './json.js';

/**
 * The digits of an integer beyond 2^53 in a JSON value, else undefined. The parser leaves such an integer
 * as a plain number when a double happens to print the same, so its type alone does not tell.
 */
export function longDigits(value: unknown): string | undefined {
  if (typeof value === 'number') {
    const size = Math.abs(value);
    return size > Number.MAX_SAFE_INTEGER && size < 1e21 ? String(value) : undefined;
  }
  if (!(value instanceof ExactNumber)) return undefined;
  return /^-?\d+$/.test(value.text) && !Number.isSafeInteger(Number(value.text)) ? value.text : undefined;
}
