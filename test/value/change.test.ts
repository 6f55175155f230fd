import { describe, expect, test } from 'vitest';
import { applyChanges, writeInto } from '../../src/value/change.js';
import { parse } from '../../src/value/parse.js';
import { getPath, parsePath } from '../../src/value/path.js';
import { stringify } from '../../src/value/stringify.js';
import { fc, runs } from '../support/fuzz.js';

const key = fc.constantFrom('a', 'b', '__proto__', 0, 1, '0');
const path = fc.array(key, { minLength: 1, maxLength: 3 });
const value = fc.constantFrom('1.10', 'null', '{}', '[[],{"a":1}]', '{"a":{"b":[1]}}').map((text) => parse(text));
const change = fc.record({ op: fc.constantFrom('set', 'set', 'insert', 'remove'), path, value });
const start = () => parse('{"a":{"a":[{},[2]],"b":{}},"b":[[0],{"a":1}]}');

function outcomeOf(apply) {
  try {
    return stringify(apply());
  } catch (error) {
    if (error.code !== 'into') throw error;
    return error.message;
  }
}

describe('changes', () => {
  test('do together what they do one by one, and alter nothing in place', () => {
    const together = fc.property(fc.array(change, { maxLength: 4 }), (changes) => {
      const document = start();
      const before = stringify([document, changes]);
      const oneByOne = outcomeOf(() => changes.reduce((current, each) => applyChanges(current, [each]), document));
      expect(outcomeOf(() => applyChanges(document, changes))).toBe(oneByOne);
      expect(stringify([document, changes])).toBe(before);
    });
    fc.assert(together, runs(2000));
  });

  test('put a value where its path finds it', () => {
    const found = fc.property(fc.array(fc.string(), { minLength: 1 }), value, (keys, put) => {
      expect(getPath(applyChanges({}, writeInto(keys, put)), keys)).toBe(put);
    });
    fc.assert(found);
  });

  test('share what they do not touch', () => {
    const document = start();
    expect(applyChanges(document, writeInto(['a', 'b'], 1)).a.a).toBe(document.a.a);
  });

  test.each([
    ['set', 'list.2', '{"list":[1,2,9],"n":1.10}'],
    ['set', 'new[0].x', '{"list":[1,2],"n":1.10,"new":[{"x":9}]}'],
    ['set', '__proto__.x', '{"list":[1,2],"n":1.10,"__proto__":{"x":9}}'],
    ['insert', 'list[0]', '{"list":[9,1,2],"n":1.10}'],
    ['remove', 'list[0]', '{"list":[2],"n":1.10}'],
    ['remove', 'n', '{"list":[1,2]}'],
    ['remove', 'absent.x', '{"list":[1,2],"n":1.10}'],
    ['remove', 'list[7]', '{"list":[1,2],"n":1.10}'],
    ['set', 'n.x', 'cannot set n.x: n is a number'],
    ['set', 'list[3]', 'cannot set list.3: a list of 2 has no place "3"'],
    ['set', 'list.length', 'cannot set list.length: a list of 2 has no place "length"'],
    ['insert', 'n', 'cannot insert n: only a list takes an insert'],
    ['set', '.', 'cannot set .: a change needs a path'],
  ])('%s at %s gives %s', (op, at, outcome) => {
    const document = parse('{"list":[1,2],"n":1.10}');
    expect(outcomeOf(() => applyChanges(document, [{ op, path: parsePath(at), value: 9 }]))).toBe(outcome);
  });

  test('merge only an object in at the top', () => {
    expect(applyChanges({ a: 1, b: 1 }, writeInto([], { b: 2 }))).toEqual({ a: 1, b: 2 });
    expect(() => writeInto([], [1])).toThrow('only an object can be merged into ".", not a list');
  });
});

describe('paths', () => {
  test('can name any key by escaping', () => {
    const escaping = fc.property(fc.array(fc.string({ minLength: 1 }), { minLength: 1 }), (keys) => {
      expect(parsePath(keys.map((each) => each.replace(/[.[\]\\]/g, '\\$&')).join('.'))).toEqual(keys);
    });
    fc.assert(escaping);
  });

  test.each(['', 'a.', '.a', 'a..b', 'a[', 'a[x]', '[0]', 'a[0]b', 'a\\'])('refuse %j', (text) => {
    expect(parsePath(text)).toBeUndefined();
  });

  test.each(['constructor', 'list.length', 'list.01', 'text.0', 'n.text'])('find nothing at %s', (text) => {
    expect(getPath(parse('{"list":[1,2],"text":"ab","n":1.10}'), parsePath(text))).toBeUndefined();
  });
});
