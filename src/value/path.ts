import { getMember, isObject, type Json } from './json.js';

/** Keys from the top of a value. Digits index a list. */
export type Path = readonly (string | number)[];

/** Reads `a.b.0` or `a.b[0]`; `.` is the top. A backslash keeps the next character in the key. */
export function parsePath(text: string): Path | undefined {
  if (text === '.') return [];
  if (!/^(?:[^.[\]\\]|\\.)+(?:\.(?:[^.[\]\\]|\\.)+|\[\d+\])*$/s.test(text)) return undefined;
  return Array.from(text.matchAll(/\[(\d+)\]|(?:[^.[\]\\]|\\.)+/gs), ([key, index]) =>
    index === undefined ? key.replace(/\\(.)/gs, '$1') : Number(index),
  );
}

/** As `parsePath` reads it. */
export function formatPath(path: Path): string {
  return path.length === 0 ? '.' : path.map((key) => `${key}`.replace(/[.[\]\\]/g, '\\$&')).join('.');
}

export function listIndex(key: string | number): number | undefined {
  return /^(?:0|[1-9]\d*)$/.test(String(key)) ? Number(key) : undefined;
}

export function getPath(value: Json | undefined, path: Path): Json | undefined {
  let reached = value;
  for (const key of path) {
    if (Array.isArray(reached)) reached = reached[listIndex(key) ?? -1];
    else if (isObject(reached)) reached = getMember(reached, String(key));
    else return undefined;
  }
  return reached;
}
