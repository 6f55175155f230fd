import type { Evaluate } from '../../core/plan.js';
import type { Piece } from '../../expression/template.js';
import { encodeComponent, encodeLiteral } from '../../http/encode.js';
import { Fault } from '../../value/fault.js';
import type { Json } from '../../value/json.js';
import type { Scope } from '../../value/scope.js';
import { toText } from '../../value/stringify.js';

/** A path below the service's. Each value stays within its segment or parameter. */
export function compilePath(pieces: Piece[]): Evaluate<string> {
  const encoded = pieces.map((piece) => (typeof piece === 'string' ? encodeLiteral(piece) : piece));
  const [first] = encoded;
  if (first !== undefined && !(typeof first === 'string' && /^[/?]/.test(first))) encoded.unshift('/');
  if (encoded.every((piece) => typeof piece === 'string')) {
    const path = encoded.join('');
    return () => path;
  }
  return (scope) => splice(encoded, scope);
}

/** A whole URL. An expression at its very start is an address, and is not encoded; all later ones are values. */
export function compileUrl(pieces: Piece[]): Evaluate<string> {
  const [first, ...rest] = pieces;
  if (typeof first !== 'object') return (scope) => splice(pieces, scope);
  return (scope) => toText(first.evaluate(scope) as Json) + splice(rest, scope);
}

/** The origin, where the URL's own text settles it. */
export function fixedOrigin([first, second]: Piece[]): string | undefined {
  const pattern = second === undefined ? /^https?:\/\/[^/?#]+/i : /^https?:\/\/[^/?#]+(?=[/?#])/i;
  const origin = typeof first === 'string' ? pattern.exec(first)?.[0] : undefined;
  return origin !== undefined && URL.canParse(origin) ? origin : undefined;
}

/** Whether an expression that has a say in the URL's origin reads more than the service's own replies. */
export function originReadsJob(pieces: Piece[]): boolean {
  if (fixedOrigin(pieces) !== undefined) return false;
  const end = pieces.findIndex((piece, index) => index > 0 && typeof piece === 'string' && /^[/?#]/.test(piece));
  return pieces
    .slice(0, end === -1 ? undefined : end)
    .some(
      (piece) =>
        typeof piece !== 'string' && piece.reads.some(({ path }) => !/^(?:handle|result)$/.test(String(path[0]))),
    );
}

function splice(pieces: Piece[], scope: Scope): string {
  let text = '';
  for (const [index, piece] of pieces.entries()) {
    const value = typeof piece === 'string' ? piece : (piece.evaluate(scope) as Json);
    // With an empty id, `/docs/${doc.id}` would name the whole collection.
    if ((value === '' || value === null) && /^[^?]*\/$/.test(text) && endsSegment(pieces[index + 1]))
      throw new Fault('request', `a segment of the path would be ${value === null ? 'null' : 'empty'}`);
    text += typeof piece === 'string' ? piece : encodeComponent(value, 'the URL');
  }
  // Servers resolve these however they are encoded, so the value would leave its place.
  if (/^[^?]*\/\.\.?(?:[/?]|$)/.test(text)) throw new Fault('request', 'a segment of the path would be "." or ".."');
  return text;
}

function endsSegment(next: Piece | undefined): boolean {
  return next === undefined || (typeof next === 'string' && /^[/?]/.test(next));
}
