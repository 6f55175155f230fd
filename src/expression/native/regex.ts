import type { AnyNode, CallExpression } from 'acorn';
import { bail, type Frame, primitive, spend } from './frame.js';
import type { Method } from './library.js';
import { worstCaseOf } from './pattern.js';

const sourceLengthMax = 1000;

/** A regular expression, given out for each text only once the search is paid for so many times. */
type Paid = (frame: Frame, text: string, times?: number) => RegExp;
type Use = (frame: Frame, text: string, regex: Paid, args: unknown[]) => unknown;

const replacing =
  (name: 'replace' | 'replaceAll'): Use =>
  (frame, text, regex, [replacement]) => {
    // The text before or after each match could add up to the square of its length.
    if (typeof replacement !== 'string' || /\$[`']/.test(replacement)) bail();
    spend(frame, (text.length + 1) * replacement.length);
    return text[name](regex(frame, text, replacement.split('$').length), replacement);
  };

const uses = new Map<string, Use>([
  ['match', (frame, text, regex) => text.match(regex(frame, text))],
  ['replace', replacing('replace')],
  ['replaceAll', replacing('replaceAll')],
  ['search', (frame, text, regex) => text.search(regex(frame, text))],
  ['split', (frame, text, regex, [limit]) => text.split(regex(frame, text), primitive(limit) as number)],
]);

export const regexOf = (node: AnyNode | undefined) => (node?.type === 'Literal' ? node.regex : undefined);

function paidFor(node: AnyNode | undefined): Paid {
  const { pattern, flags } = regexOf(node) ?? bail();
  if (pattern.length > sourceLengthMax) bail();
  const worstCase = worstCaseOf(pattern, flags);
  const regex = new RegExp(pattern, flags);
  return (frame, text, times = 1) => {
    // Finding the worst case reads the text too.
    spend(frame, text.length * pattern.length);
    spend(frame, worstCase(text) * times);
    return regex;
  };
}

/**
 * The method of strings that `call` gives a literal regular expression, as one that takes the other arguments.
 * A single match is a list with further members, such as `index`, so it is made only where it is `indexed` at once.
 */
export function findRegexMethod(name: string, call: CallExpression, indexed: boolean): Method {
  const [literal] = call.arguments;
  if (name === 'match' && !regexOf(literal)?.flags.includes('g') && !indexed) bail();
  const use = uses.get(name) ?? bail();
  const regex = paidFor(literal);
  return (frame, text, args) => (typeof text === 'string' ? use(frame, text, regex, args) : bail());
}

/** `test`, of a literal. Unlike it, `search` keeps no place from one call to the next. */
export function findRegexTest(literal: AnyNode): (frame: Frame, args: unknown[]) => boolean {
  const regex = paidFor(literal);
  return (frame, [text]) => (typeof text === 'string' ? text.search(regex(frame, text)) !== -1 : bail());
}
