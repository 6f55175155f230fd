import { Fault, messageOf } from '../value/fault.js';
import type { Json } from '../value/json.js';
import { measure } from '../value/measure.js';
import { fromPlain } from '../value/plain.js';

/** What a user's code returned, as JSON within the size limit. Throws only Faults. */
export function resultOf(returned: unknown, bytesMax: number): Json | undefined {
  try {
    const result = fromPlain(returned);
    if (result !== undefined) measure(result, bytesMax);
    return result;
  } catch (error) {
    // A getter or `toJSON` is the user's code too.
    throw error instanceof Fault ? error : new Fault('value', `the result cannot be read: ${messageOf(error)}`);
  }
}
