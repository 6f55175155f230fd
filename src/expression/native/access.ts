import type { AnyNode, CallExpression, ChainExpression, MemberExpression } from 'acorn';
import { unreadable } from '../faults.js';
import { descendants, staticKey, staticPath } from '../tree.js';
import { type Context, compileList, compileNode } from './compile.js';
import { bail, type Evaluate, elementWork, type Frame, isContainer, primitive, spend, text } from './frame.js';
import { builtins, type Callback, findMethod, iterators } from './library.js';
import { findRegexMethod, findRegexTest, regexOf } from './regex.js';

/** Passed along a chain from the `?.` that cut it short. */
const cutShort = Symbol('cut short');

export function compileChain(node: ChainExpression, context: Context): Evaluate {
  const chain = compileNode(node.expression, context);
  return (frame) => {
    const value = chain(frame);
    return value === cutShort ? undefined : value;
  };
}

export function compileMember(node: MemberExpression, context: Context): Evaluate {
  const key = staticKey(node);
  if (key === undefined) {
    const computedKey = compileNode(node.property, context);
    const object = compileNode(node.object, context);
    // The key is evaluated before the object is found missing, and either may fail.
    return (frame) => {
      const value = object(frame);
      if (value === cutShort || (node.optional && (value === undefined || value === null))) return cutShort;
      const name = text(frame, computedKey(frame));
      if (value === undefined || value === null) throw unreadable(context.code, node, String(value));
      return readMember(value, name, false);
    };
  }
  const root = staticPath(node)?.[0];
  const fromScope = root !== undefined && !context.locals.includes(root as string);
  const within = typeof key === 'number' ? { ...context, indexed: node.object } : context;
  return onObjectOf(node, within, (value) => readMember(value, key, fromScope));
}

export function compileCall(node: CallExpression, context: Context): Evaluate {
  const { callee } = node;
  if (node.optional) bail();
  const builtin = findBuiltin(callee, context);
  if (builtin) {
    const args = compileList(node.arguments, context);
    return (frame) => builtin(frame, args(frame));
  }
  if (callee.type !== 'MemberExpression') bail();
  const name = String(staticKey(callee) ?? bail());
  const iterate = iterators.get(name);
  if (iterate) {
    const [argument, ...others] = node.arguments;
    if (!argument || others.length > 0) bail();
    const callback = compileCallback(argument, context);
    return onObjectOf(callee, context, (list, frame) =>
      Array.isArray(list) ? iterate(list, callback(frame)) : bail(),
    );
  }
  const takesRegex = regexOf(node.arguments[0]) !== undefined;
  const method = takesRegex ? findRegexMethod(name, node, context.indexed === node) : findMethod(name);
  const args = compileList(node.arguments.slice(takesRegex ? 1 : 0), context);
  return onObjectOf(callee, context, (receiver, frame) => method(frame, receiver, args(frame)));
}

function onObjectOf(
  node: MemberExpression,
  context: Context,
  use: (value: unknown, frame: Frame) => unknown,
): Evaluate {
  const object = compileNode(node.object, context);
  return (frame) => {
    const value = object(frame);
    if (value === cutShort) return cutShort;
    if (value !== undefined && value !== null) return use(value, frame);
    if (node.optional) return cutShort;
    throw unreadable(context.code, node, String(value));
  };
}

/**
 * Reads own members only. What JavaScript would inherit is left to the sandbox, except that on a static path
 * from the scope an object inherits nothing, there or here.
 */
function readMember(value: unknown, key: string | number, fromScope: boolean): unknown {
  if (typeof value === 'string' && key === 'length') return value.length;
  const holder: Record<string, unknown> = Object(isContainer(value) ? value : primitive(value));
  if (Object.hasOwn(holder, key)) return holder[key];
  if (fromScope && isContainer(value) && !Array.isArray(value)) return undefined;
  return key in holder ? bail() : undefined;
}

function findBuiltin(node: AnyNode, context: Context) {
  if (node.type === 'MemberExpression' && regexOf(node.object) && staticKey(node) === 'test')
    return findRegexTest(node.object);
  const path = staticPath(node);
  if (!path || context.locals.includes(path[0] as string)) return undefined;
  return builtins.get(path.join('.'));
}

function compileCallback(node: AnyNode, context: Context): (frame: Frame) => Callback {
  const builtin = findBuiltin(node, context);
  if (builtin && node.type === 'Identifier') {
    return (frame) => (element) => {
      spend(frame, elementWork);
      return builtin(frame, [element]);
    };
  }
  if (node.type !== 'ArrowFunctionExpression' || node.async || node.params.length > 2) bail();
  const [elementName = '', indexName = ''] = node.params.map((each) =>
    each.type === 'Identifier' ? each.name : bail(),
  );
  const slot = context.locals.length;
  const body = compileNode(node.body, { ...context, locals: [...context.locals, elementName, indexName] });
  // The source's length pays for literal text, which each call may copy.
  const work = descendants(node.body).length * elementWork + (node.end - node.start);
  return (frame) => (element, index) => {
    spend(frame, work);
    frame.locals[slot] = element;
    frame.locals[slot + 1] = index;
    return body(frame);
  };
}
