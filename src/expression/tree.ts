import type { AnyNode, AssignmentProperty, Literal, MemberExpression, Property } from 'acorn';
import type { Path } from '../value/path.js';

export function children(node: AnyNode): AnyNode[] {
  return Object.values(node)
    .flat()
    .filter((value): value is AnyNode => typeof value?.type === 'string');
}

/** The node and all below it, parents first. */
export function descendants(node: AnyNode, found: AnyNode[] = []): AnyNode[] {
  found.push(node);
  for (const child of children(node)) descendants(child, found);
  return found;
}

/** The key of a member or property, when it is known without evaluating anything. */
export function staticKey(node: MemberExpression | Property | AssignmentProperty): string | number | undefined {
  const key = node.type === 'Property' ? node.key : node.property;
  if (key.type === 'Identifier') return node.computed ? undefined : key.name;
  if (key.type !== 'Literal') return undefined;
  return typeof key.value === 'string' || Number.isSafeInteger(key.value) ? (key.value as string | number) : undefined;
}

/** `doc.a[0]?.b` as a path that starts with the variable's name; undefined for any other kind of node. */
export function staticPath(node: AnyNode): Path | undefined {
  const keys: (string | number)[] = [];
  let link = node;
  while (link.type !== 'Identifier') {
    if (link.type === 'ChainExpression') link = link.expression;
    if (link.type !== 'MemberExpression') return undefined;
    const key = staticKey(link);
    if (key === undefined) return undefined;
    keys.push(key);
    link = link.object;
  }
  return [link.name, ...keys.reverse()];
}

/** A node that lies more than so many levels down. */
export function findBelow(tree: AnyNode, levels: number): AnyNode | undefined {
  let nodes = [tree];
  for (let level = 0; level < levels && nodes.length > 0; level++) nodes = nodes.flatMap(children);
  return nodes[0];
}

/** A decimal integer beyond 2^53, which is read as a BigInt. */
export function isLongLiteral(node: Literal): boolean {
  return typeof node.value === 'number' && !Number.isSafeInteger(node.value) && /^[1-9][\d_]*$/.test(node.raw ?? '');
}
