import { describe, expect, test } from 'vitest';
import { excerpt } from '../../src/value/excerpt.js';
import { ExactNumber } from '../../src/value/json.js';
import { measure } from '../../src/value/measure.js';
import { parse } from '../../src/value/parse.js';
import { fromPlain, toPlain } from '../../src/value/plain.js';
import { stringify, stringifyNatively } from '../../src/value/stringify.js';
import { fc, runs } from '../support/fuzz.js';
import { jsonText, numberText } from './json-text.js';

const nested = (depth) => '['.repeat(depth) + ']'.repeat(depth);
const fault = (code) => expect.objectContaining({ name: 'Fault', code });

describe('parse and stringify', () => {
  test('give back the same text', () => {
    const roundTrip = fc.property(jsonText, (text) => {
      expect(stringify(parse(text))).toBe(text);
      expect(stringifyNatively(parse(text))).toBe(text);
      expect(stringify(parse(stringifyNatively(parse(text), 2)))).toBe(text);
    });
    fc.assert(roundTrip, runs(300));
  });

  test('keep as text exactly the numbers that a double would respell', () => {
    const spelling = fc.property(numberText, (text) => {
      const native = JSON.parse(text);
      expect(parse(text)).toStrictEqual(String(native) === text ? native : new ExactNumber(text));
    });
    fc.assert(spelling, runs(3000));
  });

  test('agree with the native functions on ordinary values', () => {
    const agreement = fc.property(fc.jsonValue({ stringUnit: 'binary' }), (value) => {
      const text = JSON.stringify(value);
      expect(stringify(value)).toBe(text);
      expect(parse(text)).toEqual(JSON.parse(text));
    });
    fc.assert(agreement);
  });

  test.each(['', '{', '[1.10,]', '01', '1.', '-', '1e', '+1', '"open', '{1.10:1}', '1.10 2', 'NaN'])(
    'refuse %j',
    (text) => expect(() => parse(text)).toThrow(SyntaxError),
  );

  test('tell apart long texts that differ in one place', () => {
    for (let at = 0; at < 300; at++) {
      const text = `${'a'.repeat(at)}"${'a'.repeat(300 - at)}`;
      expect(stringify(text)).toBe(JSON.stringify(text));
    }
  });

  test('count nesting outside strings only', () => {
    expect(stringify(parse(nested(500)))).toBe(nested(500));
    expect(parse(`"${nested(600)}"`)).toBe(nested(600));
    expect(() => parse(nested(501))).toThrow(fault('limit.nesting'));
  });
});

describe('plain values', () => {
  test('carry any integer there and back, a long one as a BigInt', () => {
    const integers = fc.property(fc.oneof(fc.bigInt(), fc.bigInt(-(2n ** 55n), 2n ** 55n)), (integer) => {
      const plain = toPlain(parse(`${integer}`));
      expect(plain).toBe(Number.isSafeInteger(Number(integer)) ? Number(integer) : integer);
      expect(stringify(fromPlain(plain))).toBe(`${integer}`);
    });
    fc.assert(integers, runs(1000));
  });

  test('are copies, in which __proto__ is a key', () => {
    const value = parse('{"__proto__":{"list":[1.10]}}');
    const plain = toPlain(value);
    Object.values(plain)[0].list.push(2);
    expect(stringify(fromPlain(plain))).toBe('{"__proto__":{"list":[1.1,2]}}');
    expect(stringify(value)).toBe('{"__proto__":{"list":[1.10]}}');
  });

  test("follow JSON's rules for dates and undefined, and take typed arrays as lists", () => {
    const value = { at: new Date(0), none: undefined, list: [undefined, -0], vector: Float32Array.of(0.5) };
    expect(fromPlain(value)).toStrictEqual({ at: '1970-01-01T00:00:00.000Z', list: [null, 0], vector: [0.5] });
  });

  test.each([Number.NaN, 1 / 0, () => 1, Symbol('s'), new Map(), new Set(), Promise.resolve()])(
    'refuse %s',
    (value) => {
      expect(() => fromPlain({ value })).toThrow(fault('value'));
    },
  );

  test('refuse a cycle', () => {
    const cycle = [];
    cycle.push(cycle);
    expect(() => fromPlain(cycle)).toThrow(fault('limit.nesting'));
  });
});

describe('measure', () => {
  test('throws exactly when its own figure is past the limit', () => {
    const boundary = fc.property(jsonText, (text) => {
      const value = parse(text);
      const bytes = measure(value);
      expect(measure(value, bytes)).toBe(bytes);
      expect(() => measure(value, bytes - 1)).toThrow(fault('limit.documentSize'));
    });
    fc.assert(boundary);
  });

  test('comes near the printed length of a text document', () => {
    const document = { title: 'x'.repeat(100), pages: Array(10).fill('y'.repeat(1000)) };
    expect(measure(document) / stringify(document).length).toBeCloseTo(1, 1);
  });

  test('stops early in a value that sharing makes vast', () => {
    let value = 'x';
    for (let level = 0; level < 60; level++) value = [value, value];
    expect(() => measure(value, 10_000)).toThrow(fault('limit.documentSize'));
  });

  test('has the same nesting limit as the parser', () => {
    expect(measure(parse(nested(500)))).toBeGreaterThan(0);
    expect(() => measure([parse(nested(500))])).toThrow(fault('limit.nesting'));
  });
});

test('an excerpt never cuts a character in two', () => {
  expect(['abc', 'abcd', 'ab😀', 'a😀b'].map((text) => excerpt(text, 3))).toEqual(['abc', 'abc…', 'ab…', 'a😀…']);
});
