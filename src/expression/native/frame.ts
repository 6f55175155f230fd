import { ExactNumber } from '../../value/json.js';
import { longDigits } from '../../value/long-integer.js';
import type { Scope } from '../../value/scope.js';

/** One native evaluation. Its values are JSON, except that undefined may appear anywhere. */
export interface Frame {
  readonly scope: Scope;
  /** The parameters of the arrow functions being run. */
  readonly locals: unknown[];
  /** What is left of the budget. One unit is about the cost of copying one character. */
  work: number;
}

export type Evaluate = (frame: Frame) => unknown;
export type Primitive = undefined | null | boolean | number | bigint | string;

/** The work of making or visiting one element or member. */
export const elementWork = 16;
/** Making a BigInt takes more than linear time. */
const digitsMax = 100;
const beyondNative = new Error('left to the sandbox');

/** Hands the whole expression to the sandbox. That is always safe, because native evaluation changes nothing. */
export function bail(): never {
  throw beyondNative;
}

export function spend(frame: Frame, work: number): void {
  frame.work -= work;
  if (frame.work < 0) bail();
}

export function isContainer(value: unknown): value is object {
  return typeof value === 'object' && value !== null && !(value instanceof ExactNumber);
}

/** What an operator sees: a long integer as a BigInt, any other exact number as a double. */
export function operand(value: unknown): Primitive | object {
  const digits = longDigits(value);
  if (digits !== undefined) return digits.length > digitsMax ? bail() : BigInt(digits);
  return value instanceof ExactNumber ? Number(value.text) : (value as Primitive | object);
}

export function primitive(value: unknown): Primitive {
  return isContainer(value) ? bail() : (operand(value) as Primitive);
}

export function truthy(value: unknown): boolean {
  return Boolean(value instanceof ExactNumber ? Number(value.text) : value);
}

export function lengthOf(value: unknown): number {
  return typeof value === 'string' ? value.length : 0;
}

/** Admits a computed value. JSON has no NaN or -0, and a huge double would be taken for a long integer. */
export function computed(value: unknown): unknown {
  if (typeof value !== 'number') return typeof value === 'bigint' ? bail() : value;
  return Math.abs(value) <= Number.MAX_SAFE_INTEGER && !Object.is(value, -0) ? value : bail();
}

export function text(frame: Frame, value: unknown): string {
  const converted = String(primitive(value));
  spend(frame, converted.length);
  return converted;
}

/** The members of an object, paid for. */
export function entries(frame: Frame, value: unknown): [string, unknown][] {
  if (!isContainer(value) || Array.isArray(value)) bail();
  const keys = Object.keys(value);
  spend(frame, keys.length * elementWork * 4);
  return keys.map((key) => [key, (value as Record<string, unknown>)[key]]);
}
