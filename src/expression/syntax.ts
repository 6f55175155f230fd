import { type AnyNode, type Expression, getLineInfo, type Options, parse, parseExpressionAt } from 'acorn';
import { excerpt } from '../value/excerpt.js';
import type { Path } from '../value/path.js';
import { descendants, findBelow } from './tree.js';

/** A mistake in a template or script, found when it is compiled. */
export class TemplateError extends Error {
  override readonly name = 'TemplateError';

  /** @param at Where in the compiled value the string lies. */
  constructor(
    readonly kind: 'unclosed' | 'syntax' | 'empty',
    message: string,
    readonly expression: string,
    readonly at: Path,
  ) {
    super(message);
  }
}

/** Parsed JavaScript. The tree's positions count from the start of `text`. */
export interface Code {
  kind: 'expression' | 'script';
  text: string;
  tree: AnyNode;
}

const ecmaVersion = 2024;
/** The parser reads a chain such as `a.b.c` of any length, but all that walks its tree recurses. */
const levelsMax = 1000;
const tooDeep = `Code nested or chained more than ${levelsMax} levels deep`;
const blank = /(?:\s|\/\/.*|\/\*[\s\S]*?\*\/)*/y;

/** Splits a string into its literal text and its expressions. */
export function splitTemplate(text: string, at: Path): (string | Code)[] {
  const parts: (string | Code)[] = [];
  let literal = '';
  let done = 0;
  for (let opening = text.indexOf('${'); opening !== -1; opening = text.indexOf('${', done)) {
    literal += text.slice(done, opening);
    done = opening + 2;
    if (text[opening - 1] === '$') {
      literal += '{';
      continue;
    }
    if (literal !== '') parts.push(literal);
    literal = '';
    const rest = text.slice(done);
    const inside = rest.slice(0, findClosingBrace(rest, at));
    const tree = parseExpression(inside);
    if (findBelow(tree, levelsMax))
      throw new TemplateError('syntax', `${tooDeep} in \${${excerpt(inside, 60)}}`, inside, at);
    parts.push({ kind: 'expression', text: inside, tree });
    done += inside.length + 1;
  }
  literal += text.slice(done);
  return literal === '' ? parts : [...parts, literal];
}

export function parseExpression(text: string, options?: Partial<Options>): Expression {
  return parseExpressionAt(text, 0, { ecmaVersion, allowHashBang: false, ...options });
}

export function parseScript(text: string): Code {
  const mistake = (reason: string, position: number) => {
    const { line } = getLineInfo(text, position);
    return new TemplateError('syntax', `${reason} on line ${line} of the script`, text, []);
  };
  let tree: AnyNode;
  try {
    tree = parse(text, {
      ecmaVersion,
      allowHashBang: false,
      allowReturnOutsideFunction: true,
      allowAwaitOutsideFunction: true,
    });
  } catch (error) {
    const { reason, position } = readSyntaxError(error);
    throw mistake(reason, position);
  }
  const deep = findBelow(tree, levelsMax);
  if (deep) throw mistake(tooDeep, deep.start);
  const waiting = descendants(tree).find(isAsynchronous);
  if (waiting) throw mistake('a script is synchronous, so it cannot use async, await or import()', waiting.start);
  return { kind: 'script', text, tree };
}

function isAsynchronous(node: AnyNode): boolean {
  if (node.type === 'AwaitExpression' || node.type === 'ImportExpression') return true;
  return ('async' in node && node.async) || ('await' in node && node.await);
}

/** @param rest All that follows a `${`. */
function findClosingBrace(rest: string, at: Path): number {
  const start = skipBlank(rest, 0);
  if (rest[start] === '}') throw new TemplateError('empty', '${} holds no expression', rest.slice(0, start), at);
  let reason = 'Unexpected token';
  let position: number;
  try {
    position = skipBlank(rest, parseExpression(rest, { preserveParens: true }).end);
    if (rest[position] === '}') return position;
  } catch (error) {
    ({ reason, position } = readSyntaxError(error));
  }
  const closing = rest.indexOf('}', position);
  if (closing === -1) throw new TemplateError('unclosed', `\${${rest.trimEnd()} has no closing brace`, rest, at);
  const inside = rest.slice(0, closing);
  throw new TemplateError('syntax', `${reason} in \${${inside}}`, inside, at);
}

function skipBlank(text: string, from: number): number {
  blank.lastIndex = from;
  blank.test(text);
  return blank.lastIndex;
}

function readSyntaxError(error: unknown): { reason: string; position: number } {
  if (!(error instanceof SyntaxError && 'pos' in error)) throw error;
  return { reason: error.message.replace(/ \(\d+:\d+\)$/, ''), position: Number(error.pos) };
}
