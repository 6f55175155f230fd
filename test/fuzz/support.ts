import { afterEach, expect } from 'vitest';
import { Fault } from '../../src/value/fault.js';
import { parse } from '../../src/value/parse.js';
import { fc } from '../support/fuzz.js';

export const words = (text) => fc.constantFrom(...text.split(' '));
export const format = (print, ...parts) => fc.tuple(...parts).map((values) => print(...values));

const awkward = fc.constantFrom(
  ' ',
  '\n',
  '\r\n',
  '\t',
  '\0',
  '\ud800',
  '😀',
  'é',
  '\ufeff',
  '\u2028',
  '\\',
  '__proto__',
);

/** A language's tokens in any order. */
export const soupOf = (tokens, maxLength = 12) =>
  fc
    .array(fc.oneof({ arbitrary: tokens, weight: 12 }, awkward), { maxLength, size: 'max' })
    .map((each) => each.join(''));

/** Valid text with up to three parts cut out or put in, which gets further into a parser than soup does. */
export function damaged(valid, tokens) {
  const edit = fc.tuple(fc.nat(), fc.nat(3), soupOf(tokens, 1));
  const apply = (text, [place, cut, put]) => {
    const at = place % (text.length + 1);
    return text.slice(0, at) + put + text.slice(at + cut);
  };
  return format((text, edits) => edits.reduce(apply, text), valid, fc.array(edit, { maxLength: 3 }));
}

export const key = words('a b 0 1 length constructor toString __proto__');
export const objectOf = (value, keys = key) =>
  fc.array(fc.tuple(keys, value), { maxLength: 4 }).map(Object.fromEntries);

export const { json } = fc.letrec((tie) => ({
  json: fc.oneof(
    { maxDepth: 3 },
    words('null true false 0 1 -2.5 1.10 1e999 9007199254740993 "" "a" "1" "\\ud800\\u0000"').map((text) =>
      parse(text),
    ),
    fc.array(tie('json'), { maxLength: 3 }),
    objectOf(tie('json')),
  ),
}));

/** Gives `{value}`, or `{error}` for an error of a kind that is meant for users. Any other is thrown on. */
export function attempt(action, ...kinds) {
  try {
    return { value: action() };
  } catch (error) {
    if (![Fault, ...kinds].some((kind) => error instanceof kind)) throw error;
    expect(error.message).not.toBe('');
    return { error };
  }
}

const builtIns = [Object, Array, String, Function, Number].flatMap((each) => [each, each.prototype]);
const membersOfBuiltIns = () => builtIns.map((each) => Object.getOwnPropertyDescriptors(each));
const pristine = membersOfBuiltIns();

afterEach(() => {
  const changed = membersOfBuiltIns().flatMap((members, index) =>
    Object.keys(members).filter(
      (name) => !Object.hasOwn(pristine[index], name) || !Object.is(members[name].value, pristine[index][name].value),
    ),
  );
  expect(changed, 'members of built-in prototypes').toEqual([]);
});
