// Only the parser's tokenizer and tree are used. Its resolver is never run: besides includes and `|` transforms,
// it evaluates any key or substitution of the form "{...}" as JavaScript, and lets `__proto__ {}` reach every object.
import parser from '@pushcorn/hocon-parser';
import { messageOf } from '../../../value/fault.js';

const nestingMax = 64;
const likelyFixes = {
  'Invalid escape': '; write a backslash as \\\\, or use """ quotes',
  'value: "="': '; is the value before it missing, or a line break, or quotes?',
  'value: ":"': '; text with a colon needs quotes',
};

export interface Position {
  line: number;
  column: number;
}

export interface Field {
  path: string[];
  /** Written one after the other, to be joined. */
  parts: Part[];
  /** Written with `+=`. */
  appends: boolean;
  at: Position;
}

export type Part =
  | { kind: 'text'; text: string; quoted: boolean }
  | { kind: 'substitution'; path: string[]; optional: boolean; at: Position }
  | { kind: 'list'; elements: { parts: Part[]; at: Position }[] }
  | { kind: 'object'; fields: Field[] };

export class HoconError extends Error {
  constructor(
    readonly at: Position,
    message: string,
  ) {
    super(message);
  }
}

interface Token {
  type: symbol;
  value: string;
  line: number;
  col: number;
  quoted: boolean;
}

interface TreeNode {
  children: (TreeNode | Token)[];
  key?: TreeNode;
  value?: TreeNode | null;
  firstToken: Token;
  closed: boolean;
  $: { opened?: boolean; optional?: boolean; sracNode?: TreeNode | null };
  append(token: Token): TreeNode;
}

const Tokenizer = parser.getClass<new () => { tokenize(text: string, strict: true): Token[] }>('core.Tokenizer');
const ObjectNode = parser.getClass<new (parent: null) => TreeNode>('nodes.ObjectNode');

/** Gives nothing for a text that uses what is refused. Throws a HoconError for one that does not parse. */
export function parseFields(
  text: string,
  report: Record<'mistake' | 'notice', (at: Position, message: string) => void>,
): Field[] | undefined {
  const tokens = explained(() => new Tokenizer().tokenize(text, true)).filter(isSignificant);
  let refused = false;
  let depth = 0;
  for (const token of tokens) {
    const type = token.type.description ?? '';
    if (/^(?:OPEN_|SUBSTITUTION)/.test(type) && ++depth > nestingMax)
      throw new HoconError(positionOf(token), 'this is nested too deeply');
    if (type.startsWith('CLOSE_') && --depth < 0)
      throw new HoconError(positionOf(token), `this "${token.value}" closes nothing`);
    if (token.quoted || type === 'COMMENT') continue;
    if (/^\s*[“”„‘’]/.test(token.value))
      report.notice(positionOf(token), 'typographic quotes are part of the value; write straight ones (")');
    const word = /^(?:include|require)$|\|/.exec(token.value)?.[0];
    if (word === undefined) continue;
    refused = true;
    const reason = word === '|' ? 'cannot transform values' : 'cannot load other files';
    report.mistake(positionOf(token), `"${word}" is refused, as a configuration ${reason}; if it is text, quote it`);
  }
  if (refused) return undefined;
  const root = new ObjectNode(null);
  explained(() => tokens.reduce((node, token) => node.append(token), root));
  return fieldsOf(root);
}

/** A lone no-break space after "=" or a bracket would be taken for text, and spoil the list or block that follows. */
function isSignificant(token: Token, index: number, tokens: Token[]): boolean {
  if (token.quoted || token.type.description !== 'VALUE' || token.value.trim() !== '') return true;
  const isText = (other: Token | undefined) => /^(?:VALUE|SUBSTITUTION)$/.test(other?.type.description ?? '');
  const neighbour = (step: number) =>
    tokens[index + step * (tokens[index + step]?.type.description === 'WHITESPACE' ? 2 : 1)];
  return isText(neighbour(1)) && (isText(neighbour(-1)) || neighbour(-1)?.value === '}');
}

function explained<Result>(parse: () => Result): Result {
  try {
    return parse();
  } catch (error) {
    const message = messageOf(error);
    const [, line = 1, column = 1] = /^.*line: (\d+), col: (\d+)/s.exec(message) ?? [];
    const reason = message.replace(/[.!]? (?:\((?:Source|line|text): |Token: ).*/s, '');
    const advice = Object.entries(likelyFixes).find(([cause]) => message.includes(cause))?.[1] ?? '';
    const at = { line: Number(line), column: Math.max(1, Number(column)) };
    throw new HoconError(at, `not valid HOCON: ${reason.charAt(0).toLowerCase()}${reason.slice(1)}${advice}`);
  }
}

function fieldsOf(object: TreeNode): Field[] {
  if (object.$.opened) requireClosed(object);
  return (object.children as TreeNode[]).map(({ key, value, firstToken }) => {
    const at = positionOf(firstToken);
    const path = pathOf(key as TreeNode, at);
    const parts = value ? partsOf(value) : [];
    if (parts.length === 0) throw new HoconError(at, `${path.join('.')}: this key has no value`);
    return { path, parts, appends: Boolean(value?.$.sracNode), at };
  });
}

function partsOf(value: TreeNode): Part[] {
  if (value.constructor.name === 'ArrayNode') return [partOf(value)];
  return trimmed(value.children.filter((child) => child !== value.$.sracNode)).map(partOf);
}

function partOf(child: TreeNode | Token): Part {
  if (isToken(child)) return { kind: 'text', text: child.value, quoted: child.quoted };
  const at = positionOf(child.firstToken);
  requireClosed(child);
  switch (child.constructor.name) {
    case 'ObjectNode':
      return { kind: 'object', fields: fieldsOf(child) };
    case 'ArrayNode':
      return {
        kind: 'list',
        elements: (child.children as TreeNode[]).map((each) => ({
          parts: partsOf(each),
          at: positionOf(each.firstToken),
        })),
      };
    case 'SubstitutionNode':
      return { kind: 'substitution', path: pathOf(child, at), optional: child.$.optional === true, at };
    default:
      throw new HoconError(at, 'this is not standard HOCON');
  }
}

/** A dot separates keys, unless it is quoted. */
function pathOf({ children }: TreeNode, at: Position): string[] {
  const path: (string | undefined)[] = [undefined];
  for (const child of trimmed(children)) {
    if (!isToken(child)) throw new HoconError(at, 'a key cannot hold a substitution');
    const [first, ...rest] = child.quoted ? [child.value] : child.value.split('.').map((key) => key || undefined);
    if (first !== undefined) path.push((path.pop() ?? '') + first);
    path.push(...rest);
  }
  if (path.includes(undefined)) throw new HoconError(at, 'a key is empty, or has a stray dot');
  if (path.length > nestingMax) throw new HoconError(at, 'this is nested too deeply');
  return path as string[];
}

/** HOCON's white space includes the no-break space, which the tokenizer takes for text. */
function trimmed(children: TreeNode['children']): TreeNode['children'] {
  const isBare = (child: TreeNode | Token): child is Token => isToken(child) && !child.quoted;
  const matters = (child: TreeNode | Token) => !isBare(child) || child.value.trim() !== '';
  const kept = children.slice(Math.max(0, children.findIndex(matters)), children.findLastIndex(matters) + 1);
  return kept.map((child, index) => {
    if (!isBare(child)) return child;
    const text = index === 0 ? child.value.trimStart() : child.value;
    return { ...child, value: index === kept.length - 1 ? text.trimEnd() : text };
  });
}

function requireClosed({ closed, firstToken }: TreeNode): void {
  if (!closed) throw new HoconError(positionOf(firstToken), `this "${firstToken.value}" is never closed`);
}

function isToken(child: TreeNode | Token): child is Token {
  return 'line' in child;
}

function positionOf({ line, col }: Token): Position {
  return { line, column: Math.max(1, col) };
}
