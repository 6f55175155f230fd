import type { AnyNode, MemberExpression } from 'acorn';
import { Fault } from '../value/fault.js';
import type { Path } from '../value/path.js';
import type { Code } from './syntax.js';
import { staticKey } from './tree.js';

// These messages quote the code and never the data, because failures are grouped by message.

const quoteLengthMax = 120;

/** A node's source, on one line. */
export function quote(code: Code, node: AnyNode): string {
  const text = code.text.slice(node.start, node.end).replace(/\s+/g, (blank) => (blank.includes('\n') ? ' ' : blank));
  return text.length > quoteLengthMax ? `${text.slice(0, quoteLengthMax)}...` : text;
}

export function unreadable(code: Code, member: MemberExpression, found: string): Fault {
  return new Fault(code.kind, `${quote(code, member.object)} is ${found}, so ${quote(code, member)} cannot be read`);
}

/** Names the part of the code that left an undefined value at `hole` in its result. */
export function undefinedAt(code: Code, hole: Path): Fault {
  let node = code.tree;
  for (const key of hole) {
    const maker = makerOf(node, key);
    if (!maker) return new Fault(code.kind, `${quote(code, node)} holds an undefined value`);
    node = maker;
  }
  return new Fault(code.kind, `${quote(code, node)} is undefined`);
}

function makerOf(node: AnyNode, key: string | number): AnyNode | null | undefined {
  if (node.type === 'ObjectExpression') {
    // A spread is passed over, because data holds no undefined members.
    const property = node.properties.findLast((each) => each.type === 'Property' && `${staticKey(each)}` === key);
    return property?.type === 'Property' ? property.value : undefined;
  }
  if (node.type === 'ArrayExpression') {
    return node.elements.some((each) => each?.type === 'SpreadElement') ? undefined : node.elements[Number(key)];
  }
  if (node.type !== 'CallExpression' || node.callee.type !== 'MemberExpression') return undefined;
  const [callback] = node.arguments;
  const maps = staticKey(node.callee) === 'map' && callback?.type === 'ArrowFunctionExpression' && callback.expression;
  return maps ? callback.body : undefined;
}
