import type { Step } from '../../core/plan.js';
import { type Json, type JsonObject, putMember } from '../../value/json.js';
import { compilePath, type Select } from './path.js';
import type { Pattern } from './regex/pattern.js';
import { textOf } from './template.js';

/** What to take from a JSON reply: one path, or a path for each key of an object. */
export interface Selection {
  paths: string | [key: string, path: string][];
  deleteString: string | undefined;
}

export interface Reader {
  read(reply: Json): Json;
  /** Names the paths that match nothing in any one of the replies. */
  warn(replies: Json[]): string | undefined;
}

export function compileSelection({ paths, deleteString }: Selection): Reader {
  const members = (typeof paths === 'string' ? [['', paths] as const] : paths).map(([key, path]) => {
    const find = compilePath(path);
    const select: Select = deleteString ? (reply) => without(deleteString, find(reply)) : find;
    return { key, path, find, select };
  });
  return {
    read(reply) {
      if (typeof paths === 'string') {
        const found = members[0]?.select(reply);
        return found === undefined ? [] : found;
      }
      const object: JsonObject = {};
      for (const { key, select } of members) {
        const found = select(reply);
        if (found !== undefined) putMember(object, key, found);
      }
      return object;
    },
    warn(replies) {
      const missing = members.filter(({ find }) => replies.some((reply) => find(reply) === undefined));
      return missing.length === 0
        ? undefined
        : `the reply has nothing at ${missing.map(({ path }) => path).join(', ')}`;
    },
  };
}

function without<Value extends Json | undefined>(text: string, value: Value): Value {
  if (typeof value === 'string') return value.replaceAll(text, '') as Value;
  return Array.isArray(value) ? (value.map((element) => without(text, element)) as Value) : value;
}

export function bySelection(selection: Selection): Pick<Step, 'pick' | 'warn'> {
  const { read, warn } = compileSelection(selection);
  return { pick: ({ result }) => read(result as Json), warn: ({ result }) => warn([result as Json]) };
}

export function byPattern({ text, find }: Pattern): Pick<Step, 'pick' | 'warn'> {
  return {
    pick: ({ result }) => find(result as string) ?? undefined,
    warn: ({ output }) => (output === undefined ? `the reply has no match for ${text}` : undefined),
  };
}

export function compileCondition(path: string, deleteString: string | undefined, awaited: string) {
  const find = compilePath(path);
  return (reply: Json): boolean => {
    const found = deleteString ? without(deleteString, find(reply)) : find(reply);
    if (found === undefined) return false;
    return textOf(found) === awaited || (Array.isArray(found) && found.some((element) => textOf(element) === awaited));
  };
}

export function compileItems(pivotPath: string): (reply: Json) => Json[] {
  const find = compilePath(pivotPath);
  return (reply) => {
    const found = find(reply);
    if (found === undefined) return [];
    return Array.isArray(found) ? found : [found];
  };
}
