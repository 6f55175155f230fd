import { RE2JS } from 're2js';
import type { Json } from '../../../value/json.js';
import { parse } from '../../../value/parse.js';

// Jayway's dialect of JSONPath.

export type Selector =
  | { type: 'names'; names: string[] }
  | { type: 'indexes'; indexes: number[] }
  | { type: 'slice'; from: number | undefined; to: number | undefined }
  | { type: 'all' }
  | { type: 'filter'; test: Test }
  | { type: 'function'; name: string };

/** `deep`: it follows `..`. */
export type Segment = Selector & { deep: boolean };

export type Operand = { value: Json } | { pattern: RE2JS } | { from: '@' | '$'; path: Segment[] };

export type Test =
  | { type: 'all' | 'any'; tests: Test[] }
  | { type: 'not'; test: Test }
  | { type: 'exists'; operand: Operand }
  | { type: 'compare'; operator: string; left: Operand; right: Operand };

const lengthMax = 2000;
const listDepthMax = 200;
const quoted = /\s*(?:'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)")/y;
const operators = /\s*(===?|!==?|<=?|>=?|=~|(?:n?in|subsetof|anyof|noneof|size|empty|contains)\b)/iy;

class Malformed extends Error {}

/** Gives nothing for a text that is no path. */
export function parsePath(text: string): Segment[] | undefined {
  if (text.length > lengthMax) return undefined;
  const rooted = text.startsWith('$') ? text.slice(1) : `.${text}`;
  const reader = new Reader(rooted.replace(/^\.\[/, '['));
  try {
    const path = reader.path(/[^.[(\s]+/y);
    return reader.take(/\s*$/y) ? path : undefined;
  } catch (error) {
    if (error instanceof Malformed) return undefined;
    throw error;
  }
}

class Reader {
  #at = 0;
  #listDepth = 0;

  constructor(private readonly text: string) {}

  take(pattern: RegExp): RegExpExecArray | null {
    pattern.lastIndex = this.#at;
    const match = pattern.exec(this.text);
    if (match) this.#at = pattern.lastIndex;
    return match;
  }

  /** @param namePattern Within a filter, a name also ends at an operator. */
  path(namePattern: RegExp): Segment[] {
    const segments: Segment[] = [];
    for (;;) {
      const dots = this.take(/\.{1,2}/y)?.[0];
      const deep = dots === '..';
      if (this.take(/\[/y)) {
        segments.push({ ...this.#bracketed(), deep });
        this.#expect(/\s*\]/y);
      } else if (!dots) return segments;
      else {
        const [name] = this.#expect(namePattern);
        const index = name === 'index' ? this.take(/\((-?\d+)\)/y)?.[1] : undefined;
        if (index) segments.push({ type: 'indexes', indexes: [Number(index)], deep });
        else if (this.take(/\(\)/y)) segments.push({ type: 'function', name, deep });
        else segments.push(name === '*' ? { type: 'all', deep } : { type: 'names', names: [name], deep });
      }
    }
  }

  #expect(pattern: RegExp): RegExpExecArray {
    const match = this.take(pattern);
    if (!match) throw new Malformed();
    return match;
  }

  #list<Item>(item: () => Item, separator = /\s*,/y): Item[] {
    if (++this.#listDepth > listDepthMax) throw new Malformed();
    const items = [item()];
    while (this.take(separator)) items.push(item());
    this.#listDepth--;
    return items;
  }

  #bracketed(): Selector {
    if (this.take(/\s*\*/y)) return { type: 'all' };
    if (this.take(/\s*\?(?=\s*\()/y)) return { type: 'filter', test: this.#any() };
    if (this.take(/\s*(?=['"])/y)) return { type: 'names', names: this.#list(() => textOf(this.#expect(quoted))) };
    const [slice, from, to] = this.take(/\s*(-?\d+)?\s*:\s*(-?\d+)?/y) ?? [];
    if (slice) return { type: 'slice', from: from ? Number(from) : undefined, to: to ? Number(to) : undefined };
    return { type: 'indexes', indexes: this.#list(() => Number(this.#expect(/\s*-?\d+/y)[0])) };
  }

  #any(): Test {
    const all = (): Test => ({ type: 'all', tests: this.#list(() => this.#test(), /\s*&&/y) });
    return { type: 'any', tests: this.#list(all, /\s*\|\|/y) };
  }

  #test(): Test {
    if (this.take(/\s*!/y)) return { type: 'not', test: this.#test() };
    if (this.take(/\s*\(/y)) {
      const test = this.#any();
      this.#expect(/\s*\)/y);
      return test;
    }
    const left = this.#operand();
    const operator = this.take(operators)?.[1]?.toLowerCase();
    return operator ? { type: 'compare', operator, left, right: this.#operand() } : { type: 'exists', operand: left };
  }

  #operand(): Operand {
    const from = this.take(/\s*([@$])/y)?.[1];
    if (from) return { from: from as '@' | '$', path: this.path(/[^.[()\s=!<>&|]+/y) };
    const [, source, flags = ''] = this.take(/\s*\/((?:[^/\\]|\\.)*)\/([ims]*)/y) ?? [];
    if (source === undefined) return { value: this.#literal() };
    try {
      return { pattern: RE2JS.compile(flags ? `(?${flags})${source}` : source) };
    } catch {
      throw new Malformed();
    }
  }

  #literal(): Json {
    if (this.take(/\s*\[\s*\]/y)) return [];
    if (this.take(/\s*\[/y)) {
      const items = this.#list(() => this.#literal());
      this.#expect(/\s*\]/y);
      return items;
    }
    const text = this.take(quoted);
    return text ? textOf(text) : parse(this.#expect(/\s*(?:true|false|null|-?(?:0|[1-9]\d*)(?:\.\d+)?)/y)[0]);
  }
}

function textOf([, single, double]: RegExpExecArray): string {
  return (single ?? double ?? '').replace(/\\(.)/g, '$1');
}
