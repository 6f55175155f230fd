import { Fault } from '../value/fault.js';
import { isObject, type Json } from '../value/json.js';
import { measure } from '../value/measure.js';

export const omitted = { $omitted: true };
const abridgedMembersMax = 200;

/** The first values, as far as they fit together. */
export function firstThatFit(values: Json[], bytesMax: number): Json[] {
  let left = bytesMax;
  return values.map((value) => {
    if (left >= 0) left -= sizeOf(value, left);
    return left >= 0 ? value : omitted;
  });
}

/** Of a large object, the members that are small stay. */
export function abridged(value: Json | undefined, bytesMax: number | undefined): Json | undefined {
  if (value === undefined || bytesMax === undefined || sizeOf(value, bytesMax) <= bytesMax) return value;
  const members = isObject(value) ? Object.entries(value) : [];
  if (members.length === 0 || members.length > abridgedMembersMax) return omitted;
  return Object.fromEntries(members.map(([key, each]) => [key, sizeOf(each, bytesMax) <= bytesMax ? each : omitted]));
}

export function sizeOf(value: Json, bytesMax: number): number {
  try {
    return measure(value, bytesMax);
  } catch (error) {
    if (error instanceof Fault) return Number.POSITIVE_INFINITY;
    throw error;
  }
}
