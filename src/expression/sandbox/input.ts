import { getMember, isObject, type Json, type JsonObject, putMember } from '../../value/json.js';
import { longDigits } from '../../value/long-integer.js';
import type { Path } from '../../value/path.js';
import { type Scope, scopeNames } from '../../value/scope.js';
import { stringify } from '../../value/stringify.js';
import type { Input } from './protocol.js';

/** Which members are read. `all` stands for a whole value. */
type Selection = Map<string, Selection> | 'all';

/** Makes the function that encodes just as much of a scope as these paths read. */
export function inputEncoder(reads: readonly Path[]): (scope: Scope) => string {
  const paths = reads.filter(([name]) => scopeNames.some((each) => each === name));
  const selection = paths.reduce<Selection>(select, new Map());
  const inheritable = paths.filter((path) => path.some((key) => key in Object.prototype));
  return (scope) => {
    const variables = prune(scope as unknown as JsonObject, selection);
    const absent = inheritable.flatMap((path) => findAbsent(variables, path));
    const input: Input<Json> = { variables, longIntegers: [], absent };
    findLongIntegers(variables, [], input.longIntegers);
    return stringify(input);
  };
}

function select(selection: Selection, [key, ...rest]: Path): Selection {
  if (key === undefined || selection === 'all') return 'all';
  return selection.set(String(key), select(selection.get(String(key)) ?? new Map(), rest));
}

function prune(value: Json, selection: Selection): Json {
  if (selection === 'all' || !isObject(value)) return value;
  const pruned: JsonObject = {};
  for (const [key, inner] of selection) {
    const member = getMember(value, key);
    if (member !== undefined) putMember(pruned, key, prune(member, inner));
  }
  return pruned;
}

function findAbsent(variables: Json, path: Path): Path[] {
  let reached = variables;
  for (const [depth, key] of path.entries()) {
    if (!isObject(reached) && !Array.isArray(reached)) break;
    const member = getMember(reached as JsonObject, String(key));
    if (member === undefined) return isObject(reached) && key in Object.prototype ? [path.slice(0, depth + 1)] : [];
    reached = member;
  }
  return [];
}

function findLongIntegers(value: Json, path: (string | number)[], found: Input['longIntegers']): void {
  const digits = longDigits(value);
  if (digits !== undefined) found.push([[...path], digits]);
  if (!isObject(value) && !Array.isArray(value)) return;
  for (const key of Array.isArray(value) ? value.keys() : Object.keys(value)) {
    path.push(key);
    findLongIntegers((value as JsonObject)[key] as Json, path, found);
    path.pop();
  }
}
