import type { AnyNode, ArrayExpression, Literal, LogicalExpression, ObjectExpression, TemplateLiteral } from 'acorn';
import { putMember } from '../../value/json.js';
import { fromPlain } from '../../value/plain.js';
import { type ScopeName, scopeNames } from '../../value/scope.js';
import type { Code } from '../syntax.js';
import { isLongLiteral, staticKey } from '../tree.js';
import { compileCall, compileChain, compileMember } from './access.js';
import { bail, computed, type Evaluate, elementWork, entries, type Frame, spend, text, truthy } from './frame.js';
import { binaryOperators, unaryOperators } from './operators.js';

export interface Context {
  code: Code;
  /** The names of the enclosing arrow functions' parameters, in the order of their slots in the frame. */
  locals: readonly string[];
  /** A node of whose value only one element is read. */
  indexed?: AnyNode;
}

/** Turns a syntax tree into a closure, or bails if it holds anything that is not evaluated natively. */
export function compileNode(node: AnyNode, context: Context): Evaluate {
  const compile = (child: AnyNode) => compileNode(child, context);
  switch (node.type) {
    case 'Literal': {
      const value = literalValue(node);
      return () => value;
    }
    case 'Identifier':
      return compileName(node.name, context);
    case 'TemplateLiteral':
      return compileText(node, context);
    case 'ArrayExpression':
      return compileList(node.elements, context);
    case 'ObjectExpression':
      return compileObject(node, context);
    case 'MemberExpression':
      return compileMember(node, context);
    case 'CallExpression':
      return compileCall(node, context);
    case 'ChainExpression':
      return compileChain(node, context);
    case 'UnaryExpression': {
      const apply = unaryOperators[node.operator] ?? bail();
      const argument = compile(node.argument);
      return (frame) => apply(frame, argument(frame));
    }
    case 'BinaryExpression': {
      const apply = binaryOperators[node.operator] ?? bail();
      const [left, right] = [compile(node.left), compile(node.right)];
      return (frame) => apply(frame, left(frame), right(frame));
    }
    case 'LogicalExpression':
      return compileLogic(node, compile(node.left), compile(node.right));
    case 'ConditionalExpression': {
      const [test, consequent, alternate] = [compile(node.test), compile(node.consequent), compile(node.alternate)];
      return (frame) => (truthy(test(frame)) ? consequent(frame) : alternate(frame));
    }
    default:
      return bail();
  }
}

export function compileList(elements: ArrayExpression['elements'], context: Context): (frame: Frame) => unknown[] {
  const parts = elements.map((element) => {
    if (element === null) bail();
    const spread = element.type === 'SpreadElement';
    return { spread, evaluate: compileNode(spread ? element.argument : element, context) };
  });
  return (frame) => {
    const list: unknown[] = [];
    for (const { spread, evaluate } of parts) {
      const value = evaluate(frame);
      if (!spread) {
        list.push(value);
        continue;
      }
      if (!Array.isArray(value)) bail();
      spend(frame, value.length * elementWork);
      for (const element of value) list.push(element);
    }
    return list;
  };
}

function literalValue(node: Literal): unknown {
  if (node.regex) bail();
  return isLongLiteral(node) ? fromPlain(BigInt(`${node.raw}`.replaceAll('_', ''))) : computed(node.value);
}

function compileName(name: string, context: Context): Evaluate {
  const slot = context.locals.lastIndexOf(name);
  if (slot !== -1) return (frame) => frame.locals[slot];
  if (name === 'undefined') return () => undefined;
  const scopeName: ScopeName = scopeNames.find((each) => each === name) ?? bail();
  return (frame) => frame.scope[scopeName];
}

function compileText(node: TemplateLiteral, context: Context): Evaluate {
  const [head = '', ...tails] = node.quasis.map((quasi) => quasi.value.cooked ?? '');
  const parts = node.expressions.map((each, index) => ({ evaluate: compileNode(each, context), tail: tails[index] }));
  return (frame) => {
    let joined = head;
    for (const { evaluate, tail } of parts) joined += text(frame, evaluate(frame)) + tail;
    return joined;
  };
}

function compileObject(node: ObjectExpression, context: Context): Evaluate {
  const writers = node.properties.map((property): ((frame: Frame, object: Record<string, unknown>) => void) => {
    if (property.type === 'SpreadElement') {
      const source = compileNode(property.argument, context);
      return (frame, object) => {
        const value = source(frame);
        // `...(test && { a })` spreads nothing when the test fails.
        if (value) for (const [key, member] of entries(frame, value)) putMember(object, key, member);
      };
    }
    const value = compileNode(property.value, context);
    if (property.computed) {
      const key = compileNode(property.key, context);
      return (frame, object) => putMember(object, text(frame, key(frame)), value(frame));
    }
    const key = String(staticKey(property) ?? bail());
    return (frame, object) => putMember(object, key, value(frame));
  });
  return (frame) => {
    const object = {};
    for (const write of writers) write(frame, object);
    return object;
  };
}

function compileLogic({ operator }: LogicalExpression, left: Evaluate, right: Evaluate): Evaluate {
  if (operator === '??') return (frame) => left(frame) ?? right(frame);
  const stopsAt = operator === '||';
  return (frame) => {
    const value = left(frame);
    return truthy(value) === stopsAt ? value : right(frame);
  };
}
