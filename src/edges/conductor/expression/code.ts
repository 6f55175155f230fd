import { tokenizer, tokTypes } from 'acorn';
import { Fault } from '../../../value/fault.js';
import type { Json } from '../../../value/json.js';
import { stringify, toText } from '../../../value/stringify.js';
import type { Root } from './path.js';
import { type Piece, splice } from './template.js';

// A value that is spliced into a program is written for the place where it lands, so it can never become code.

export type Language = 'javascript' | 'jq';

/** `name`: within a name or a number. `text`: within a string or a regular expression. */
type Place = 'value' | 'name' | 'text' | 'comment';
type Stretch = { start: number; end: number; place: Place };

/** Stands for an expression while a program is scanned. */
const standIn = '_';

export function codeWriter(pieces: Piece[], language: Language): (root: Root) => string {
  const code = pieces.map((piece) => (typeof piece === 'string' ? piece : standIn)).join('');
  const stretches = language === 'jq' ? jqStretches(code) : scriptStretches(code);
  let [at, next] = [0, 0];
  const places = pieces.map((piece): Place => {
    const offset = at;
    at += typeof piece === 'string' ? piece.length : standIn.length;
    while ((stretches[next]?.end ?? Number.POSITIVE_INFINITY) <= offset) next++;
    const stretch = stretches[next];
    // After a backslash an empty value would escape what follows it.
    if (stretch && stretch.start <= offset) return code[offset - 1] === '\\' ? 'name' : stretch.place;
    return /[\w$.]/.test(code[offset - 1] ?? '') || /[\w$]/.test(code[offset + 1] ?? '') ? 'name' : 'value';
  });
  return (root) => splice(pieces, root, (value, index) => write(value, places[index] as Place, language));
}

function write(value: Json, place: Place, language: Language): string {
  if (place === 'comment') return '';
  if (place === 'text') {
    const escaped = (character: string) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
    return toText(value).replace(/[^\w ,:@\u00a0-\u2027\u202a-\uffff]/g, escaped);
  }
  if (place === 'value') {
    const json = stringify(value);
    if (language === 'javascript' && json.includes('"__proto__"')) return `JSON.parse(${stringify(json)})`;
    return /^[-{]/.test(json) ? `(${json})` : json;
  }
  if (/^\w+$/.test(toText(value))) return toText(value);
  throw new Fault('expression', 'a value that completes a name in a script may hold only letters, digits and _');
}

function scriptStretches(code: string): Stretch[] {
  const stretches: Stretch[] = [];
  const onComment = (_block: boolean, _text: string, start: number, end: number) =>
    stretches.push({ start, end, place: 'comment' });
  const texts = [tokTypes.string, tokTypes.template, tokTypes.invalidTemplate, tokTypes.regexp];
  try {
    for (const { type, start, end } of tokenizer(code, { ecmaVersion: 2024, onComment })) {
      if (texts.includes(type)) stretches.push({ start, end, place: 'text' });
    }
  } catch {
    // It will not run, and where its values land is not known.
    return [{ start: 0, end: code.length, place: 'text' }];
  }
  return stretches;
}

function jqStretches(code: string): Stretch[] {
  const stretches: Stretch[] = [];
  /** For each open parenthesis, whether it began within a string. */
  const open: boolean[] = [];
  const [rest, line] = [/(?:[^"\\]|\\[^(])*("|\\\()?/y, /(?:\\\r?\n|[^\n])*/y];
  for (let at = 0; at < code.length; ) {
    const character = code[at++];
    const inText = character === '"' || (character === ')' && open.pop());
    if (character === '(') open.push(false);
    if (!inText && character !== '#') continue;
    const pattern = inText ? rest : line;
    pattern.lastIndex = at;
    if (pattern.exec(code)?.[1] === '\\(') open.push(true);
    stretches.push({ start: at, end: pattern.lastIndex, place: inText ? 'text' : 'comment' });
    at = pattern.lastIndex;
  }
  return stretches;
}
