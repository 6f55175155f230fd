import type { AnyNode } from 'acorn';
import type { Path } from '../value/path.js';
import { scopeNames } from '../value/scope.js';
import { globalNames } from './globals.js';
import type { Code } from './syntax.js';
import { children, descendants, staticPath } from './tree.js';

export interface Read {
  /** Starts with a name. A method's name or a computed key is not part of it. */
  path: Path;
  /** The text between the braces, or the script. */
  expression: string;
  /** Where in the compiled value the string lies. */
  at: Path;
}

/** Each distinct path that starts with a name which is neither declared in the code nor a global. */
export function findReads(code: Code, at: Path): Read[] {
  const reads = new Map<string, Read>();
  const visit = (node: AnyNode, outer: readonly ReadonlySet<string>[]): void => {
    const path = staticPath(node);
    if (path === undefined) {
      const declared = declaredIn(node);
      const inner = declared.length === 0 ? outer : [...outer, new Set(declared)];
      for (const operand of operands(node)) {
        visit(operand, node.type === 'SwitchStatement' && operand === node.discriminant ? outer : inner);
      }
    } else if (!outer.some((names) => names.has(path[0] as string))) {
      reads.set(JSON.stringify(path), { path, expression: code.text, at });
    }
  };
  visit(code.tree, [globalNames]);
  return [...reads.values()];
}

/** The names, other than the scope's, that the code is ready to find missing: it asks `typeof`, or reads within `try`. */
export function guardedNames(code: Code): Set<string> {
  const names = new Set<string>();
  for (const node of descendants(code.tree)) {
    if (node.type === 'UnaryExpression' && node.operator === 'typeof' && node.argument.type === 'Identifier') {
      names.add(node.argument.name);
    } else if (node.type === 'TryStatement' && node.handler) {
      for (const { path } of findReads({ ...code, tree: node.block }, [])) names.add(path[0] as string);
    }
  }
  for (const name of scopeNames) names.delete(name);
  return names;
}

/** The children in which an identifier names a variable, rather than a key, method or label. */
function operands(node: AnyNode): AnyNode[] {
  switch (node.type) {
    case 'CallExpression':
      return [...calleeOperands(node.callee), ...node.arguments];
    case 'TaggedTemplateExpression':
      return [...calleeOperands(node.tag), node.quasi];
    case 'MemberExpression':
      return node.computed ? [node.object, node.property] : [node.object];
    case 'Property':
    case 'MethodDefinition':
    case 'PropertyDefinition':
      return node.computed ? children(node) : node.value ? [node.value] : [];
    case 'LabeledStatement':
      return [node.body];
    case 'BreakStatement':
    case 'ContinueStatement':
    case 'MetaProperty':
      return [];
    default:
      return children(node);
  }
}

function calleeOperands(callee: AnyNode): AnyNode[] {
  if (callee.type === 'ChainExpression') return calleeOperands(callee.expression);
  return callee.type === 'MemberExpression' ? operands(callee) : [callee];
}

function declaredIn(node: AnyNode): string[] {
  switch (node.type) {
    case 'ArrowFunctionExpression':
      return [...node.params.flatMap(bound), ...hoisted(node.body)];
    case 'FunctionExpression':
    case 'FunctionDeclaration':
      return ['arguments', ...[node.id, ...node.params].flatMap(bound), ...hoisted(node.body)];
    case 'ClassExpression':
      return bound(node.id);
    case 'CatchClause':
      return bound(node.param);
    case 'Program':
    case 'StaticBlock':
      return [...hoisted(node), ...children(node).flatMap(declaredBy)];
    case 'BlockStatement':
    case 'ForStatement':
    case 'ForInStatement':
    case 'ForOfStatement':
      return children(node).flatMap(declaredBy);
    case 'SwitchStatement':
      return node.cases.flatMap((branch) => branch.consequent.flatMap(declaredBy));
    default:
      return [];
  }
}

function declaredBy(node: AnyNode): string[] {
  if (node.type === 'VariableDeclaration') return node.declarations.flatMap(({ id }) => bound(id));
  return node.type === 'ClassDeclaration' || node.type === 'FunctionDeclaration' ? bound(node.id) : [];
}

/** The `var` and function names that reach the top of the enclosing function. */
function hoisted(node: AnyNode): string[] {
  if (node.type === 'VariableDeclaration') return node.kind === 'var' ? declaredBy(node) : [];
  if (node.type === 'FunctionDeclaration') return declaredBy(node);
  return node.type.endsWith('Expression') || node.type === 'ClassDeclaration' ? [] : children(node).flatMap(hoisted);
}

function bound(pattern: AnyNode | null | undefined): string[] {
  if (!pattern) return [];
  if (pattern.type === 'Identifier') return [pattern.name];
  if (pattern.type === 'AssignmentPattern') return bound(pattern.left);
  return pattern.type === 'Property' ? bound(pattern.value) : children(pattern).flatMap(bound);
}
