import { ExactNumber } from '../../value/json.js';
import { nestingMax } from '../../value/limits.js';
import { elementWork, type Frame, isContainer, lengthOf, spend } from './frame.js';

export interface Measure {
  /** In strings, keys and exact numbers. */
  characters: number;
  values: number;
  tooDeep: boolean;
  /** The path of the first undefined member or element. */
  hole: (string | number)[] | undefined;
}

/** Sizes a value without printing it: a list that repeats one object is cheap to make and may be vast as text. */
export function measure(frame: Frame, value: unknown): Measure {
  const total: Measure = { characters: 0, values: 0, tooDeep: false, hole: undefined };
  add(frame, total, value, 0);
  return total;
}

/** Returns whether the first hole lies at or below this value, so that its path is built on the way up. */
function add(frame: Frame, total: Measure, value: unknown, depth: number): boolean {
  spend(frame, elementWork);
  total.values++;
  if (!isContainer(value)) {
    total.characters += value instanceof ExactNumber ? value.text.length : lengthOf(value);
    if (value !== undefined || depth === 0 || total.hole) return false;
    total.hole = [];
    return true;
  }
  if (depth >= nestingMax) {
    total.tooDeep = true;
    return false;
  }
  let holed: string | number | undefined;
  if (Array.isArray(value)) {
    for (let index = 0; index < value.length; index++) if (add(frame, total, value[index], depth + 1)) holed = index;
  } else {
    for (const key in value) {
      total.characters += key.length;
      if (add(frame, total, (value as Record<string, unknown>)[key], depth + 1)) holed = key;
    }
  }
  if (holed !== undefined) total.hole?.unshift(holed);
  return holed !== undefined;
}
