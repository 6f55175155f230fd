import type { AnyNode } from 'acorn';
import { type Code, parseExpression, parseScript } from '../syntax.js';
import { descendants, isLongLiteral, staticKey } from '../tree.js';

/** Rewrites the two things that we read differently from JavaScript: long integers, and `{ __proto__: value }`. */
export function toStandardCode(code: Code): Code {
  const edits: { node: AnyNode; text: string }[] = [];
  const keys = new Set<AnyNode>();
  for (const node of descendants(code.tree)) {
    if ('key' in node && 'computed' in node && !node.computed) keys.add(node.key);
    if (node.type === 'Literal' && isLongLiteral(node) && !keys.has(node)) edits.push({ node, text: `${node.raw}n` });
    if (node.type === 'Property' && !node.computed && !node.shorthand && staticKey(node) === '__proto__') {
      edits.push({ node: node.key, text: "['__proto__']" });
    }
  }
  if (edits.length === 0) return code;
  let text = '';
  let copied = 0;
  for (const edit of edits.sort((first, second) => first.node.start - second.node.start)) {
    text += code.text.slice(copied, edit.node.start) + edit.text;
    copied = edit.node.end;
  }
  text += code.text.slice(copied);
  return code.kind === 'script' ? parseScript(text) : { kind: 'expression', text, tree: parseExpression(text) };
}

/** The code as a function expression. It starts on the second line, so that its columns stay as they are. */
export function toFunction({ kind, text }: Code): string {
  return kind === 'script' ? `(function () {\n${text}\n})` : `(() => (\n${text}\n))`;
}

/** Where in the code an error arose, from the stack of its function. QuickJS counts columns in code points. */
export function locate(code: Code, stack: string): { line: number; offset: number } | undefined {
  const match = /<input>:(\d+):(\d+)\)/.exec(stack);
  if (!match) return undefined;
  const line = Number(match[1]) - 1;
  const lines = code.text.split('\n');
  const before = [...(lines[line - 1] ?? '')].slice(0, Number(match[2]) - 1).join('');
  return { line, offset: [...lines.slice(0, line - 1), before].join('\n').length };
}
