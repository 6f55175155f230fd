import { Fault } from './fault.js';
import { copyObject, describeType, getMember, isObject, type Json, type JsonObject, putMember } from './json.js';
import { formatPath, listIndex, type Path } from './path.js';

/** What a task did to the document. */
export type Change<Value = Json> =
  { op: 'set'; path: Path; value: Value } | { op: 'insert'; path: Path; value: Value } | { op: 'remove'; path: Path };

/** The changes that put a value at a path. At the top, its members are merged in. */
export function writeInto(path: Path, value: Json): Change[] {
  if (path.length > 0) return [{ op: 'set', path, value }];
  if (!isObject(value)) throw new Fault('into', `only an object can be merged into ".", not ${describeType(value)}`);
  return Object.entries(value).map(([key, member]) => ({ op: 'set', path: [key], value: member }));
}

/** Applies all the changes or, throwing a Fault, none. Only containers on their paths are copied, each once. */
export function applyChanges(document: JsonObject, changes: readonly Change[]): JsonObject {
  if (changes.length === 0) return document;
  const top = copyObject(document);
  const copies = changes.length > 1 ? new Set<Json>() : undefined;
  for (const change of changes) applyChange(top, change, copies);
  return top;
}

type Container = JsonObject | Json[];

function applyChange(top: JsonObject, change: Change, copies: Set<Json> | undefined): void {
  const { path } = change;
  if (path.length === 0) throw misfit(change, 'a change needs a path');
  let container: Container = top;
  for (let depth = 0; depth < path.length - 1; depth++) {
    const key = path[depth] as string | number;
    const member: Json | undefined = Array.isArray(container)
      ? container[listIndex(key) ?? -1]
      : getMember(container, String(key));
    const absent = member === undefined || member === null;
    if (!absent && !Array.isArray(member) && !isObject(member)) {
      throw misfit(change, `${formatPath(path.slice(0, depth + 1))} is ${describeType(member)}`);
    }
    if (absent && change.op === 'remove') return;
    let next = member as Container;
    if (!copies?.has(next)) {
      if (absent) next = typeof path[depth + 1] === 'number' ? [] : {};
      else next = Array.isArray(next) ? [...next] : copyObject(next);
      copies?.add(next);
      edit(container, key, { op: 'set', path, value: next });
    }
    container = next;
  }
  edit(container, path[path.length - 1] as string | number, change);
}

function edit(container: Container, key: string | number, change: Change): void {
  if (!Array.isArray(container)) {
    if (change.op === 'insert') throw misfit(change, 'only a list takes an insert');
    if (change.op === 'set') putMember(container, String(key), change.value);
    else delete container[key];
    return;
  }
  const index = listIndex(key);
  if (index === undefined || (index > container.length && change.op !== 'remove')) {
    throw misfit(change, `a list of ${container.length} has no place "${key}"`);
  }
  if (change.op === 'set') container[index] = change.value;
  else if (change.op === 'insert') container.splice(index, 0, change.value);
  else container.splice(index, 1);
}

function misfit(change: Change, reason: string): Fault {
  return new Fault('into', `cannot ${change.op} ${formatPath(change.path)}: ${reason}`);
}
