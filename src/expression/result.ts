import type { Json } from '../value/json.js';
import type { Path } from '../value/path.js';

/** What either evaluator gives. Undefined members are left out of the value, and undefined elements are null. */
export interface Result {
  value: Json | undefined;
  /** Where the first of those was. */
  hole?: Path | undefined;
}
