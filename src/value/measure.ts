import { ExactNumber, type Json } from './json.js';
import { nestingMax, tooDeep, tooLarge } from './limits.js';

/** About how many bytes a value takes as JSON. Throws as soon as it is past the size or nesting limit. */
export function measure(value: Json, bytesMax = Number.POSITIVE_INFINITY, depth = 0): number {
  let bytes = 2;
  if (typeof value === 'string') bytes += value.length;
  else if (typeof value !== 'object' || value === null) bytes = 4;
  else if (value instanceof ExactNumber) bytes = value.text.length;
  else if (depth >= nestingMax) throw tooDeep();
  else {
    const members = Array.isArray(value) ? value : Object.values(value);
    for (const member of members) {
      bytes += 1 + measure(member, bytesMax, depth + 1);
      if (bytes > bytesMax) break;
    }
  }
  if (bytes > bytesMax) throw tooLarge('document', bytesMax);
  return bytes;
}
