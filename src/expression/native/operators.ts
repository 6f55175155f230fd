import type { BinaryOperator, UnaryOperator } from 'acorn';
import { fromPlain } from '../../value/plain.js';
import { bail, computed, type Frame, isContainer, lengthOf, operand, primitive, spend, truthy } from './frame.js';

type Unary = (frame: Frame, value: unknown) => unknown;
type Binary = (frame: Frame, left: unknown, right: unknown) => unknown;

export const unaryOperators: Partial<Record<UnaryOperator, Unary>> = {
  '!': (_, value) => !truthy(value),
  typeof: (_, value) => typeof operand(value),
  '+': (frame, value) => computed(+numeric(frame, value)),
  '-': (frame, value) => {
    const negated: number | bigint = -numeric(frame, value);
    return typeof negated === 'bigint' ? fromPlain(negated) : computed(negated);
  },
};

export const binaryOperators: Partial<Record<BinaryOperator, Binary>> = {
  '===': same,
  '!==': (frame, left, right) => !same(frame, left, right),
  '==': alike,
  '!=': (frame, left, right) => !alike(frame, left, right),
  '<': onPrimitives((left, right) => left < right),
  '<=': onPrimitives((left, right) => left <= right),
  '>': onPrimitives((left, right) => left > right),
  '>=': onPrimitives((left, right) => left >= right),
  '+': onPrimitives((left, right) => left + right),
  '-': onPrimitives((left, right) => left - right),
  '*': onPrimitives((left, right) => left * right),
  '/': onPrimitives((left, right) => left / right),
  '%': onPrimitives((left, right) => left % right),
};

export function same(frame: Frame, left: unknown, right: unknown): boolean {
  // Two paths may share one object here, yet be separate copies in the sandbox.
  if (isContainer(left) && isContainer(right)) bail();
  spend(frame, Math.min(lengthOf(left), lengthOf(right)));
  return operand(left) === operand(right);
}

const looselyEqual = onPrimitives(
  // biome-ignore lint/suspicious/noDoubleEquals: this is that operator
  (left, right) => left == right,
);

function alike(frame: Frame, left: unknown, right: unknown): unknown {
  const leftAbsent = left === undefined || left === null;
  const rightAbsent = right === undefined || right === null;
  return leftAbsent || rightAbsent ? leftAbsent === rightAbsent : looselyEqual(frame, left, right);
}

/** Any primitive, typed as a number so that JavaScript's own operators do the converting. */
function numeric(frame: Frame, value: unknown): number {
  spend(frame, lengthOf(value));
  return primitive(value) as number;
}

function onPrimitives(apply: (left: number, right: number) => unknown): Binary {
  return (frame, left, right) => computed(apply(numeric(frame, left), numeric(frame, right)));
}
