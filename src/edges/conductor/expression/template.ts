import { Fault } from '../../../value/fault.js';
import { isObject, type Json, type JsonObject, putMember } from '../../../value/json.js';
import { measure } from '../../../value/measure.js';
import { toText } from '../../../value/stringify.js';
import { follow, type Root } from './path.js';
import { parsePath, type Segment } from './path-syntax.js';

/** Conductor's limit for any input or output. */
export const payloadBytesMax = 10 * 1024 * 1024;
const nestingMax = 20;
const pathsMax = 5000;

/** Literal text, or what stands between the braces of an expression. */
export type Piece = string | { inside: string };

const paths = new Map<string, Segment[] | undefined>();

export function piecesOf(text: string): Piece[] {
  const pieces: Piece[] = [];
  let done = 0;
  for (let opening = text.indexOf('${'); opening !== -1; opening = text.indexOf('${', done)) {
    if (opening > done && text[opening - 1] === '$') {
      pieces.push(`${text.slice(done, opening)}{`);
      done = opening + 2;
      continue;
    }
    const closing = closingOf(text, opening + 2);
    if (closing === undefined) break;
    if (opening > done) pieces.push(text.slice(done, opening));
    pieces.push({ inside: text.slice(opening + 2, closing) });
    done = closing + 1;
  }
  return done < text.length ? [...pieces, text.slice(done)] : pieces;
}

function closingOf(text: string, from: number): number | undefined {
  for (let at = from, depth = 1; at < text.length && depth <= nestingMax; at++) {
    if (text[at] === '{' && text[at - 1] === '$') depth++;
    else if (text[at] === '}' && --depth === 0) return at;
  }
  return undefined;
}

export function expressionsIn(text: string): string[] {
  return piecesOf(text).flatMap((piece) => (typeof piece === 'string' ? [] : piece.inside.trim()));
}

/** A missing path is null. */
export function evaluate({ inside }: { inside: string }, root: Root): Json {
  const text = (inside.includes('${') ? splice(piecesOf(inside), root) : inside).trim();
  if (text === '') return '';
  if (paths.size >= pathsMax) paths.clear();
  const path = paths.get(text) ?? parsePath(text);
  if (!path) return null;
  paths.set(text, path);
  return follow(path, root) ?? null;
}

/** @param write How a value is put at its place among the pieces. */
export function splice(pieces: Piece[], root: Root, write: (value: Json, place: number) => string = toText): string {
  let text = '';
  for (const [place, piece] of pieces.entries()) {
    text += typeof piece === 'string' ? piece : write(evaluate(piece, root), place);
    if (text.length > payloadBytesMax) throw tooLarge();
  }
  return text;
}

/** Fills in the expressions of strings at any depth. Throws a Fault past the size limit. */
export function resolve(template: JsonObject, root: Root): JsonObject {
  let bytes = 0;
  const fill = (value: Json): Json => {
    if (Array.isArray(value)) return value.map(fill);
    if (isObject(value)) {
      const filled: JsonObject = {};
      for (const key of Object.keys(value)) putMember(filled, key, fill(value[key] as Json));
      return filled;
    }
    if (typeof value !== 'string' || !value.includes('${')) return value;
    const pieces = piecesOf(value);
    const [only] = pieces;
    const filled = pieces.length === 1 && typeof only === 'object' ? evaluate(only, root) : splice(pieces, root);
    bytes += measure(filled);
    if (bytes > payloadBytesMax) throw tooLarge();
    return filled;
  };
  return fill(template) as JsonObject;
}

export function tooLarge(): Fault {
  return new Fault('limit.payloadSize', 'an input or output is past the limit of 10 MB');
}
