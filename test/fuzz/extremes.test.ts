import { describe, expect, test } from 'vitest';
import { resolve } from '../../src/edges/conductor/expression/template.js';
import { effectiveDocument } from '../../src/edges/document-worker/change-log.js';
import { translatePattern } from '../../src/edges/mixedemotions/regex/translate.js';
import { compileBody, compileTarget } from '../../src/edges/mixedemotions/template.js';
import { compileScript } from '../../src/expression/script.js';
import { TemplateError } from '../../src/expression/template.js';
import { size } from '../../src/steps/fields.js';
import { parse } from '../../src/value/parse.js';
import { evaluate, faultOf } from '../expression/helpers.js';

const many = (count, make = (index) => index) => Array.from({ length: count }, (_, index) => make(index));
const follow = (path, whole) =>
  resolve({ at: `\${${path}}` }, { member: (name) => whole[name], whole: () => whole }).at;

describe('what is too deep is refused, and overflows no stack', () => {
  test.each(['?.a', '.a()', '[0]', '``', '+doc'])('a chain of %s', (link) => {
    expect(() => evaluate(`\${doc${link.repeat(20_000)}}`)).toThrow(TemplateError);
    expect(() => compileScript(`doc${link.repeat(20_000)}`, '')).toThrow(TemplateError);
  });

  test('but not a chain within the limit', () => {
    expect(evaluate(`\${doc${'?.a'.repeat(990)} ?? 1}`)).toBe(1);
    expect(() => evaluate(`\${doc${'.a'.repeat(1000)}}`)).toThrow('more than 1000 levels');
  });

  test("brackets in a filter of Conductor's", () => {
    const nested = (depth) => `list[?${'('.repeat(depth)}@${')'.repeat(depth)}]`;
    expect([nested(50), nested(990), `list[?${'('.repeat(1990)}`].map((path) => follow(path, { list: [1] }))).toEqual([
      [1],
      null,
      null,
    ]);
  });
});

test('a size past what can be counted is a mistake', () => {
  expect(['9999999999MB', `${'9'.repeat(400)}B`].map((text) => size.safeParse(text).success)).toEqual([false, false]);
});

// Each takes about a second or less, and would take minutes if its cost were the square of its length.
describe('cost is linear in', () => {
  test('exact numbers and escapes', () => {
    expect(parse(`[${'1.0,'.repeat(2e5)}"${'\\\\\\"'.repeat(5e5)}"]`)).toHaveLength(2e5 + 1);
  });

  test('the blanks of an expression that fails', () => {
    expect(faultOf(() => evaluate(`\${doc.a${' '.repeat(1e6)}.b}`)).message).toMatch(/^doc.a is undefined/);
  });

  test("a script's functions", () => {
    const body = many(30_000, (index) => `function f${index}(){}`).join('');
    expect(compileScript(`${body} return [f7, doc.a]`, '').reads).toMatchObject([{ path: ['doc', 'a'] }]);
  });

  test('a list whose filter reads the whole list', () => {
    expect(follow('list[?(@ > $.list.avg())]', { list: many(50_000) })).toHaveLength(25_000);
  });

  test('the visits that paths are allowed, whatever is done at each', () => {
    const whole = { list: many(50_000), text: 'a'.repeat(1e6), lists: [[many(50_000)]] };
    const repeats = `[${Array(400).fill(0)}]`;
    for (const path of ["list[?($.text contains 'ab')]", `lists${repeats}${repeats}.length()`])
      expect(faultOf(() => follow(path, whole)).code).toBe('limit.path');
  });

  test("a regex's flags and brackets", () => {
    const characters = many(50_000, (index) => String.fromCodePoint(0x10000 + 2 * index)).join('');
    expect(translatePattern(`([${characters}])${'(?i)'.repeat(100_000)}`).groups).toBe(1);
  });

  test("a request's placeholders, closed or not", () => {
    expect(compileBody(`[${'"${a}",'.repeat(100_000)}1]`, 'application/json')({ a: 'x' })).toHaveLength(400_003);
    expect(compileTarget('${'.repeat(300_000))({})).toHaveLength(600_001);
  });

  test('the changes of a log', () => {
    const changes = many(30_000, (index) => ({ addFields: { all: [{ data: 'x' }], [`f${index}`]: [] } }));
    expect(effectiveDocument({ changeLog: [{ changes }] }).fields.all).toHaveLength(30_000);
  });
});
