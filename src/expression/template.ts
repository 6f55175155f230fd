import { isObject, type Json, type JsonObject, putMember } from '../value/json.js';
import { tooLarge } from '../value/limits.js';
import type { Path } from '../value/path.js';
import type { Scope } from '../value/scope.js';
import { toText } from '../value/stringify.js';
import { compileExpression, type TemplateOptions } from './expression.js';
import type { Read } from './reads.js';
import { splitTemplate } from './syntax.js';

export type { TemplateOptions } from './expression.js';
export { TemplateError } from './syntax.js';

export interface Template {
  /** Every static path read, as deep as is known. Unknown names are among them, for the caller to report. */
  readonly reads: readonly Read[];
  /** True when there is no expression in it at all. */
  readonly constant: boolean;
  evaluate(scope: Scope): Json | undefined;
}

/** Literal text, or one expression. */
export type Piece = string | Template;

/** Compiles any JSON value with `${...}` in its strings. Throws a TemplateError for a malformed one. */
export function compileTemplate(value: Json, options: TemplateOptions): Template {
  return compileValue(value, [], options);
}

/** For a caller that encodes each value itself. A piece may be undefined only under `missing: 'allow'`. */
export function compilePieces(text: string, options: TemplateOptions): Piece[] {
  return splitTemplate(text, []).map((part, index) =>
    typeof part === 'string' ? part : compileExpression(part, { at: [], index }, options.missing !== 'allow', options),
  );
}

function compileValue(value: Json, at: Path, options: TemplateOptions): Template {
  if (typeof value === 'string') return compileString(value, at, options);
  if (Array.isArray(value)) {
    const elements = value.map((element, index) => compileValue(element, [...at, index], options));
    return combine(elements, (scope) => elements.map((element) => element.evaluate(scope) ?? null));
  }
  if (!isObject(value)) return constant(value);
  const members = Object.entries(value).map(([key, member]) => ({
    key,
    template: compileValue(member, [...at, key], options),
  }));
  return combine(
    members.map(({ template }) => template),
    (scope) => {
      const object: JsonObject = {};
      for (const { key, template } of members) {
        const member = template.evaluate(scope);
        if (member !== undefined) putMember(object, key, member);
      }
      return object;
    },
  );
}

function compileString(text: string, at: Path, options: TemplateOptions): Template {
  const { missing, limits } = options;
  const parts = splitTemplate(text, at);
  const [first, second] = parts;
  // A YAML block scalar ends in a newline that its author did not mean as text.
  if (typeof first === 'object' && (parts.length === 1 || (parts.length === 2 && second === '\n'))) {
    const required = missing === 'error' || (missing === 'omit' && at.length === 0);
    return compileExpression(first, { at, index: 0 }, required, options);
  }
  const pieces = parts.map((part, index) =>
    typeof part === 'string' ? constant(part) : compileExpression(part, { at, index }, true, options),
  );
  if (pieces.every((piece) => piece.constant)) return constant(parts.join(''));
  return combine(pieces, (scope) => {
    let spliced = '';
    for (const piece of pieces) {
      spliced += toText(piece.evaluate(scope) as Json);
      if (isLongerThan(spliced, limits.documentBytes)) throw tooLarge('document', limits.documentBytes);
    }
    return spliced;
  });
}

function isLongerThan(text: string, bytes: number): boolean {
  return text.length * 3 > bytes && (text.length > bytes || Buffer.byteLength(text) > bytes);
}

function constant(value: Json): Template {
  return { reads: [], constant: true, evaluate: () => value };
}

function combine(parts: readonly Template[], evaluate: (scope: Scope) => Json): Template {
  if (parts.every((part) => part.constant)) return constant(evaluate({ clock: 0, seed: '' }));
  return { reads: parts.flatMap((part) => part.reads), constant: false, evaluate };
}
