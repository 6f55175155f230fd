import { isDeepStrictEqual } from 'node:util';
import { Fault } from '../../../value/fault.js';
import { getMember, isObject, type Json } from '../../../value/json.js';
import { measure } from '../../../value/measure.js';
import { numberOf } from '../definition/model.js';
import type { Operand, Segment, Test } from './path-syntax.js';

/** Paths are followed on the main thread, and repeated `..` or nested filters multiply. */
const visitsMax = 4_000_000;
const comparedBytesPerVisit = 32;

/** The top of all paths, whose members are made only when they are read. */
export interface Root {
  /** @param rest The path that goes on from it. What that does not reach may be left out. */
  member(name: string, rest: Segment[]): Json | undefined;
  whole(): Json;
}

const walks = new WeakMap<Root, Walk>();

/** A path that can match many values gives a list of them. All paths from one root share the bound. */
export function follow(path: Segment[], root: Root): Json | undefined {
  const walk = walks.get(root) ?? new Walk(root);
  walks.set(root, walk);
  walk.operands.clear();
  return walk.fromRoot(path);
}

class Walk {
  /** The values of a path's operands that start at `$`, which are the same for each element of a list. */
  readonly operands = new Map<Operand, Json | undefined>();
  #visits = 0;

  constructor(private readonly root: Root) {}

  fromRoot(path: Segment[]): Json | undefined {
    const [first, ...rest] = path;
    if (first?.type !== 'names' || first.deep || first.names.length > 1) return this.#from(this.root.whole(), path);
    const member = this.root.member(first.names[0] as string, rest);
    // Its own members may be made on demand too, and a result must not change later.
    const narrowed = rest[0]?.type === 'names' && !rest[0].deep;
    return this.#from(isObject(member) && !narrowed ? { ...member } : member, rest);
  }

  #from(start: Json | undefined, path: Segment[]): Json | undefined {
    let values = start === undefined ? [] : [start];
    let many = false;
    for (const [index, segment] of path.entries()) {
      const last = index === path.length - 1;
      // After a scan a function takes all that was found; otherwise each value in turn.
      if (segment.type === 'function' && path.some(({ deep }) => deep)) return apply(segment.name, values);
      const sources = segment.deep ? values.flatMap((value) => this.#within(value)) : values;
      values = sources.flatMap((value) => this.#select(segment, value, last));
      many ||= segment.deep || matchesMany(segment, last);
    }
    return many ? values : values[0];
  }

  #count(visits: number): void {
    this.#visits += visits;
    if (this.#visits > visitsMax)
      throw new Fault('limit.path', `following the paths visits more than ${visitsMax} values`);
  }

  #within(value: Json, found: Json[] = []): Json[] {
    this.#count(1);
    if (!isObject(value) && !Array.isArray(value)) return found;
    found.push(value);
    for (const member of Object.values(value)) this.#within(member, found);
    return found;
  }

  #select(segment: Segment, value: Json, last: boolean): Json[] {
    const selected = this.#selected(segment, value, last).filter((each) => each !== undefined);
    this.#count(1 + selected.length);
    return selected;
  }

  #selected(segment: Segment, value: Json, last: boolean): (Json | undefined)[] {
    const list = Array.isArray(value) ? value : [];
    switch (segment.type) {
      case 'names': {
        if (!isObject(value)) return [];
        const { names } = segment;
        if (names.length === 1 || !last) return names.map((name) => getMember(value, name));
        this.#count(Object.keys(value).length);
        return [Object.fromEntries(Object.entries(value).filter(([name]) => names.includes(name)))];
      }
      case 'indexes':
        return segment.indexes.map((index) => list.at(index));
      case 'slice':
        return list.slice(segment.from, segment.to);
      case 'all':
        return isObject(value) ? Object.values(value) : list;
      case 'filter':
        // A scan comes to a list's elements by itself.
        return (isObject(value) ? [value] : segment.deep ? [] : list).filter((each) => this.#holds(segment.test, each));
      case 'function':
        this.#count(isObject(value) ? Object.keys(value).length : list.length);
        return [apply(segment.name, value) ?? null];
    }
  }

  #holds(test: Test, value: Json): boolean {
    this.#count(1);
    switch (test.type) {
      case 'all':
        return test.tests.every((each) => this.#holds(each, value));
      case 'any':
        return test.tests.some((each) => this.#holds(each, value));
      case 'not':
        return !this.#holds(test.test, value);
      case 'exists':
        return this.#valueOf(test.operand, value) !== undefined;
      case 'compare': {
        const [left, right] = [this.#valueOf(test.left, value), this.#valueOf(test.right, value)];
        this.#count((measure(left ?? null) + measure(right ?? null)) / comparedBytesPerVisit);
        if ('pattern' in test.right) return typeof left === 'string' && test.right.pattern.matches(left);
        const lengths = [left, right].map((side) => (Array.isArray(side) ? side.length : 1));
        this.#count((lengths[0] as number) * (lengths[1] as number));
        return compare(test.operator, left, right);
      }
    }
  }

  #valueOf(operand: Operand, current: Json): Json | undefined {
    if (!('from' in operand)) return 'value' in operand ? operand.value : undefined;
    if (operand.from === '@') return this.#from(current, operand.path);
    if (!this.operands.has(operand)) this.operands.set(operand, this.fromRoot(operand.path));
    return this.operands.get(operand);
  }
}

function matchesMany(segment: Segment, last: boolean): boolean {
  if (segment.type === 'names') return segment.names.length > 1 && !last;
  return segment.type === 'indexes' ? segment.indexes.length > 1 : segment.type !== 'function';
}

/** A number equals the text that spells it. */
function same(left: Json | undefined, right: Json | undefined): boolean {
  if (isDeepStrictEqual(left, right)) return left !== undefined;
  const number = typeof left === 'string' && typeof right === 'string' ? undefined : numberOf(left);
  return number !== undefined && Math.abs(number) <= Number.MAX_SAFE_INTEGER && number === numberOf(right);
}

function compare(operator: string, left: Json | undefined, right: Json | undefined): boolean {
  const among = (list: Json | undefined) => (value: Json | undefined) =>
    Array.isArray(list) && list.some((each) => same(each, value));
  const length = typeof left === 'string' || Array.isArray(left) ? left.length : undefined;
  const texts = typeof left === 'string' && typeof right === 'string';
  const [one = Number.NaN, other = Number.NaN] = texts
    ? [left, right]
    : [left, right].map((side) => (typeof side === 'string' ? undefined : numberOf(side)));
  const tests: Record<string, () => boolean> = {
    '==': () => same(left, right),
    '!=': () => !same(left, right),
    '===': () => isDeepStrictEqual(left, right),
    '!==': () => !isDeepStrictEqual(left, right),
    '<': () => one < other,
    '<=': () => one <= other,
    '>': () => one > other,
    '>=': () => one >= other,
    in: () => among(right)(left),
    nin: () => !among(right)(left),
    contains: () => (texts ? left.includes(right) : among(left)(right)),
    subsetof: () => Array.isArray(left) && left.every(among(right)),
    anyof: () => Array.isArray(left) && left.some(among(right)),
    noneof: () => Array.isArray(left) && !left.some(among(right)),
    size: () => length === other,
    empty: () => length !== undefined && (length === 0) === right,
  };
  return tests[operator]?.() ?? false;
}

function apply(name: string, value: Json): Json | undefined {
  if (isObject(value) && name === 'keys') return Object.keys(value);
  if (name === 'length' || name === 'size')
    return isObject(value) || Array.isArray(value) ? Object.keys(value).length : undefined;
  if (!Array.isArray(value)) return undefined;
  if (name === 'first' || name === 'last') return value.at(name === 'first' ? 0 : -1);
  if (name === 'concat') return value.filter((each) => typeof each === 'string').join('');
  const numbers = value.flatMap((each) => (typeof each === 'string' ? [] : (numberOf(each) ?? [])));
  if (numbers.length === 0) return undefined;
  if (name === 'min' || name === 'max') return numbers.reduce((best, each) => Math[name](best, each));
  const sum = numbers.reduce((total, each) => total + each);
  const avg = sum / numbers.length;
  const stddev = Math.sqrt(numbers.reduce((total, each) => total + (each - avg) ** 2, 0) / numbers.length);
  const result = getMember({ sum, avg, stddev }, name);
  return Number.isFinite(result) ? result : undefined;
}
