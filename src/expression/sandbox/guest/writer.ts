import type { Outcome } from '../protocol.js';

export type Writer = (value: unknown, lengthMax: number) => { outcome: Outcome; json: string };

/** Prints a result by the rules of `fromPlain`. Runs inside QuickJS, so it can import nothing. */
export function createWriter(nestingMax: number): Writer {
  const { stringify } = JSON;
  const { keys } = Object;
  const tagOf = Object.prototype.toString;
  const path: (string | number)[] = [];
  let outcome: Outcome = { kind: 'value' };
  let room = 0;

  function refuse(reason: Outcome): never {
    outcome = reason;
    throw reason;
  }

  function notJson(kind: string): never {
    return refuse({ kind: 'notJson', what: `${/^[AEIO]/.test(kind) ? 'an' : 'a'} ${kind}` });
  }

  function counted(text: string): string {
    room -= text.length;
    return room < 0 ? refuse({ kind: 'limit', limit: 'size' }) : text;
  }

  function write(value: unknown, depth: number): string | undefined {
    if (value === undefined) return undefined;
    if (typeof value === 'string') return counted(stringify(value));
    if (typeof value === 'function' || typeof value === 'symbol') notJson(typeof value);
    if (typeof value === 'number' && !Number.isFinite(value)) refuse({ kind: 'notJson', what: `${value}` });
    if (typeof value !== 'object' || value === null) return counted(`${value}`);
    if (depth >= nestingMax) refuse({ kind: 'limit', limit: 'nesting' });
    counted('[]');
    const parts: string[] = [];
    if (Array.isArray(value) || (ArrayBuffer.isView(value) && 'length' in value)) {
      const list = value as unknown[];
      for (let index = 0; index < list.length; index++)
        parts.push(writeAt(index, list[index], depth) ?? counted('null'));
      return `[${parts.join()}]`;
    }
    const object = value as Record<string, unknown>;
    if (typeof object.toJSON === 'function') return write(object.toJSON(), depth + 1);
    const tag = tagOf.call(object);
    if (tag !== '[object Object]') notJson(tag.slice(8, -1));
    for (const key of keys(object)) {
      const member = writeAt(key, object[key], depth);
      if (member !== undefined) parts.push(`${counted(stringify(key))}:${member}`);
    }
    return `{${parts.join()}}`;
  }

  function writeAt(key: string | number, value: unknown, depth: number): string | undefined {
    path.push(key);
    const text = write(value, depth + 1);
    if (text === undefined && outcome.kind === 'value') outcome.hole ??= [...path];
    path.pop();
    return text;
  }

  // Called once only: the state above is reset along with the rest of the memory.
  return (value, lengthMax) => {
    room = lengthMax;
    try {
      const json = write(value, 0) ?? '';
      return { outcome, json };
    } catch (error) {
      if (error !== outcome) throw error;
      return { outcome, json: '' };
    }
  };
}
