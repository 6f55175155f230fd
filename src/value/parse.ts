import { ExactNumber, type Json, type JsonObject, numberMark, putMember } from './json.js';
import { nestingMax, tooDeep } from './limits.js';

const quote = 0x22;
const backslash = 0x5c;
const minus = 0x2d;
const dot = 0x2e;
const zero = 0x30;
const nine = 0x39;
/** Any decimal this short survives a double. */
const safeLength = 15;

/**
 * Parses JSON without changing any number. Throws a SyntaxError for bad JSON and a Fault past the nesting limit.
 * The native parser does the work; a scan that skips strings finds the few numbers that it would change.
 */
export function parse(text: string, depthMax = nestingMax): Json {
  const spans = findInexactNumbers(text, depthMax);
  // Parsed first even when numbers need marking, so that a syntax error speaks of the real text.
  const value: Json = JSON.parse(text);
  if (spans === undefined) return value;
  let marked = '';
  let copied = 0;
  for (const [start, end] of spans) {
    marked += `${text.slice(copied, start)}"${numberMark}${text.slice(start, end)}"`;
    copied = end;
  }
  return reviveNumbers(JSON.parse(marked + text.slice(copied)));
}

function findInexactNumbers(text: string, depthMax: number): [number, number][] | undefined {
  let spans: [number, number][] | undefined;
  let depth = 0;
  for (let at = 0; at < text.length; at++) {
    const char = text.charCodeAt(at);
    if (char === quote) {
      at = endOfString(text, at);
    } else if (char === minus || (char >= zero && char <= nine)) {
      const start = at;
      let fraction = false;
      let exponent = false;
      for (at++; at < text.length; at++) {
        const next = text.charCodeAt(at);
        if (next >= zero && next <= nine) continue;
        if (next === dot) fraction = true;
        else if (next === 0x65 || next === 0x45 || next === 0x2b || next === minus) exponent = true;
        else break;
      }
      if (exponent || !isPlainlyExact(text, start, at, fraction)) {
        const spelling = text.slice(start, at);
        if (String(Number(spelling)) !== spelling) {
          spans ??= [];
          spans.push([start, at]);
        }
      }
      at--;
    } else if (char === 0x5b || char === 0x7b) {
      if (++depth > depthMax) throw tooDeep();
    } else if (char === 0x5d || char === 0x7d) {
      depth--;
    }
  }
  return spans;
}

function isPlainlyExact(text: string, start: number, end: number, fraction: boolean): boolean {
  if (end - start > safeLength) return false;
  const negative = text.charCodeAt(start) === minus;
  if (!fraction) return !negative || text.charCodeAt(start + 1) !== zero;
  // Printing drops trailing zeros, and gives an exponent to anything below a millionth.
  return text.charCodeAt(end - 1) !== zero && !text.startsWith('0.000000', negative ? start + 1 : start);
}

function endOfString(text: string, opening: number): number {
  for (let at = text.indexOf('"', opening + 1); at !== -1; at = text.indexOf('"', at + 1)) {
    let before = at - 1;
    while (text.charCodeAt(before) === backslash) before--;
    if ((at - before) % 2 === 1) return at;
  }
  return text.length;
}

function reviveNumbers(value: Json): Json {
  if (typeof value === 'string') {
    return value.startsWith(numberMark) ? new ExactNumber(value.slice(numberMark.length)) : value;
  }
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map(reviveNumbers);
  const object = value as JsonObject;
  for (const key in object) putMember(object, key, reviveNumbers(object[key] as Json));
  return object;
}
