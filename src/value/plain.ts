import { Fault } from './fault.js';
import { ExactNumber, type Json, type JsonObject, putMember } from './json.js';
import { nestingMax, tooDeep } from './limits.js';
import { longDigits } from './long-integer.js';

/** JSON as users' code sees it: an integer beyond 2^53 is a BigInt. */
export type Value = null | boolean | number | bigint | string | Value[] | Document;
export type Document = { [key: string]: Value };

/** A copy that users' code may change at will. */
export function toPlain(value: Json): Value {
  const digits = longDigits(value);
  if (digits !== undefined) return BigInt(digits);
  if (typeof value !== 'object' || value === null) return value;
  if (value instanceof ExactNumber) return value.toPrimitive();
  if (Array.isArray(value)) return value.map(toPlain);
  const copy: Document = {};
  for (const key in value) putMember(copy, key, toPlain(value[key] as Json));
  return copy;
}

/** A copy of what users' code made, by the rules of `JSON.stringify`, but refusing what those would lose. */
export function fromPlain(value: unknown, depth = 0): Json | undefined {
  if (value === undefined || value === null || typeof value === 'string' || typeof value === 'boolean') return value;
  if (typeof value === 'bigint')
    return Number.isSafeInteger(Number(value)) ? Number(value) : new ExactNumber(`${value}`);
  if (typeof value === 'number') {
    if (!Number.isFinite(value)) throw notJson(String(value));
    return value === 0 ? 0 : value;
  }
  if (typeof value !== 'object') throw notJson(`a ${typeof value}`);
  if (value instanceof ExactNumber) return value;
  if (depth >= nestingMax) throw tooDeep();
  if (Array.isArray(value) || (ArrayBuffer.isView(value) && Symbol.iterator in value)) {
    return Array.from(value as Iterable<unknown>, (element) => fromPlain(element, depth + 1) ?? null);
  }
  if ('toJSON' in value && typeof value.toJSON === 'function') return fromPlain(value.toJSON(), depth + 1);
  const tag = Object.prototype.toString.call(value).slice(8, -1);
  if (tag !== 'Object') throw notJson(`a ${tag}`);
  const copy: JsonObject = {};
  for (const [key, member] of Object.entries(value)) {
    const converted = fromPlain(member, depth + 1);
    if (converted !== undefined) putMember(copy, key, converted);
  }
  return copy;
}

function notJson(what: string): Fault {
  return new Fault('value', `${what} cannot be held in JSON`);
}
