/** A number that a double would change, such as `9007199254740993` or `1.10`, kept as written. */
export class ExactNumber {
  constructor(readonly text: string) {}

  /** What code computes with: a BigInt for a long integer, else the nearest double. */
  toPrimitive(): number | bigint {
    const nearest = Number(this.text);
    return !Number.isSafeInteger(nearest) && /^-?\d+$/.test(this.text) ? BigInt(this.text) : nearest;
  }

  toJSON(): string {
    return numberMark + this.text;
  }
}

/** Values are never changed in place, so jobs and steps share them freely. */
export type Json = null | boolean | number | string | ExactNumber | Json[] | JsonObject;
export type JsonObject = { [key: string]: Json };

/** Carries exact numbers through the native parser and printer. Random, so no text can forge it. */
export const numberMark = `#${Math.random().toString(36).slice(2)}${Math.random().toString(36).slice(2)}#`;

export function isObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value) && !(value instanceof ExactNumber);
}

/** Reads an own member only, so `constructor` and `__proto__` are keys like any other. */
export function getMember(object: JsonObject, key: string): Json | undefined {
  return Object.hasOwn(object, key) ? object[key] : undefined;
}

/** Adds a member to an object that is still being built. */
export function putMember<Value>(object: Record<string, Value>, key: string, value: Value): void {
  if (key !== '__proto__') object[key] = value;
  else Object.defineProperty(object, key, { value, enumerable: true, writable: true, configurable: true });
}

/** What a value is, for a message: "a list", "null". */
export function describeType(value: Json | undefined): string {
  if (value === null || value === undefined) return String(value);
  if (Array.isArray(value)) return 'a list';
  if (value instanceof ExactNumber) return 'a number';
  return typeof value === 'object' ? 'an object' : `a ${typeof value}`;
}

/** For a copy that will get more members: on Node.js 20, each one added to a spread copy makes a new hidden class. */
export function copyObject<Value>(object: Record<string, Value>): Record<string, Value> {
  const copy: Record<string, Value> = {};
  for (const key in object) putMember(copy, key, object[key] as Value);
  return copy;
}
