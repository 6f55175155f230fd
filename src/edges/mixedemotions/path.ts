import { getMember, isObject, type Json } from '../../value/json.js';

/** Gives undefined where nothing matches. */
export type Select = (value: Json) => Json | undefined;

/** A dotted path that searches through lists. Once it has crossed one, its result is a list however many match. */
export function compilePath(path: string): Select {
  const segments = path.split('.');
  const end = segments.indexOf('');
  const keys = (end === -1 ? segments : segments.slice(0, end)).map((key) => key.replaceAll('_DOT_', '.'));
  return (root) => {
    let value: Json | undefined = root;
    for (let depth = 0; depth < keys.length; depth++) {
      if (Array.isArray(value)) return search(value, keys.slice(depth));
      if (!isObject(value)) return undefined;
      value = getMember(value, keys[depth] as string);
    }
    return value;
  };
}

function search(list: Json[], keys: string[]): Json | undefined {
  const matches = keys.reduce(membersOf, list);
  const [first] = matches;
  if (first === undefined) return undefined;
  return matches.length === 1 && Array.isArray(first) ? first : matches;
}

function membersOf(values: Json[], key: string): Json[] {
  return values.flatMap((value) => {
    if (Array.isArray(value)) return membersOf(value, key);
    const member = isObject(value) ? getMember(value, key) : undefined;
    return member === undefined ? [] : [member];
  });
}
