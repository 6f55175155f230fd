import { describe, expect, test } from 'vitest';
import { resolveFields } from '../../src/edges/mixedemotions/hocon/resolve.js';
import { HoconError, parseFields } from '../../src/edges/mixedemotions/hocon/syntax.js';
import { compilePath } from '../../src/edges/mixedemotions/path.js';
import { compilePattern } from '../../src/edges/mixedemotions/regex/pattern.js';
import { PatternError } from '../../src/edges/mixedemotions/regex/translate.js';
import { compileBody, compileTarget } from '../../src/edges/mixedemotions/template.js';
import { isObject } from '../../src/value/json.js';
import { stringify } from '../../src/value/stringify.js';
import { fc, runs, unhurried } from '../support/fuzz.js';
import { attempt, damaged, format, json, key, objectOf, soupOf, words } from './support.js';

describe('paths and templates', unhurried, () => {
  const reached = (value, [name, ...rest]) => {
    if (name === undefined) return [value];
    if (Array.isArray(value)) return value.flatMap((each) => reached(each, [name, ...rest]));
    return isObject(value) && Object.hasOwn(value, name) ? reached(value[name], rest) : [];
  };

  test('a path gives what a plain search finds, and nothing inherited', () => {
    const agrees = fc.property(fc.array(key, { maxLength: 3 }), json, (keys, value) => {
      const [found, all] = [compilePath(keys.join('.'))(value), reached(value, keys)];
      if (all.length === 0) expect(found).toBeUndefined();
      else expect((all.length === 1 ? [all, all[0]] : [all]).map(stringify)).toContain(stringify(found));
    });
    fc.assert(agrees, runs(500));
  });

  test('any template gives a usable target and a JSON body, or fails the record', () => {
    const tokens = words('${a} ${b} ${a.b} ${ } { " \\" : , [ ] ? & = / . # %');
    const texts = damaged(words('{"a":"${a}","b":[${b}]} /${a}/x?b=${b}'), tokens);
    const holds = fc.property(texts, json, json, (text, a, b) => {
      const { value: target = '/' } = attempt(() => compileTarget(text)({ a, b }));
      expect(target).toMatch(/^\/[!-~]*$/);
      const { value: body = '{}' } = attempt(() => compileBody(text, 'application/json')({ a, b }));
      if (/\$\{[^}]*\}/.test(text)) expect(() => JSON.parse(body)).not.toThrow();
    });
    fc.assert(holds, runs(500));
  });
});

describe('regexes', unhurried, () => {
  const { pattern } = fc.letrec((tie) => {
    const single = words('a b 1 . \\d \\w \\W \\s [ab] [^a] [a-c1] \\. \\x61');
    // No group is repeated, as the engines differ on what an empty turn captures.
    const item = fc.oneof(
      { maxDepth: 2 },
      format((atom, count) => atom + count, single, fc.constantFrom('', '', '*', '+', '?', '*?', '{2}', '{1,2}')),
      format(
        (opening, one, other) => `${opening}${one}|${other})`,
        words('( (?: (?= (?!'),
        tie('pattern'),
        tie('pattern'),
      ),
    );
    return { pattern: fc.array(item, { maxLength: 3 }).map((each) => each.join('')) };
  });
  const text = fc.string({ unit: fc.constantFrom(...'abc1 .'), maxLength: 8 });

  test('what Java and JavaScript share finds the same', () => {
    const agrees = fc.property(pattern, pattern, text, (before, inner, subject) => {
      const source = `${before}(${inner})`;
      const match = new RegExp(source).exec(subject);
      const { value, error } = attempt(() => compilePattern(source).find(subject));
      // The sandbox's second may pass in a stall of the machine.
      fc.pre(error?.code !== 'limit.regex');
      expect(error ?? value).toBe(match ? (match[1] ?? null) : undefined);
    });
    fc.assert(agrees, runs(300));
  });

  test('any text is a mistake, or a pattern that finds part of its subject', () => {
    const tokens = words(
      '( ) (?<n> (?<= (?<! (?> (?i) (?x) (?m) (?-i: [ [^ ] && - ^ $ | * + ? { } {2} {3,1} {99999999999} \\1 \\k<n> \\Q \\E \\b \\R \\Z \\p{Alpha} \\p{ \\x{110000} \\ud800 \\c \\0 # a',
    );
    const holds = fc.property(fc.oneof(soupOf(tokens, 6), damaged(pattern, tokens)), text, (source, subject) => {
      const { value } = attempt(() => compilePattern(source), PatternError);
      expect(subject).toContain(attempt(() => value?.find(subject)).value ?? '');
    });
    fc.assert(holds, runs(300));
  });
});

describe('configuration files', unhurried, () => {
  const report = { mistake() {}, notice() {} };
  const read = (text) => resolveFields(parseFields(text, report) ?? [], {}, () => {});

  test('any text is read, or is a mistake with a place', () => {
    const tokens = words('a b . = : += , { } [ ] ${ ${? ${a} " """ # // null 1 include | constructor');
    const valid = fc.constantFrom(
      'a { b = 1, c: [1, {d = "x"}] }\na.b = ${a.c} [2]\ne += ${?f} x',
      '{"a": """x""", b: ${a}${a}}',
    );
    const holds = fc.property(fc.oneof(soupOf(tokens), damaged(valid, tokens)), (text) => {
      const { value, error } = attempt(() => read(text), HoconError);
      if (!error) return void expect(value).toBeInstanceOf(Map);
      expect(error.at.line).toBeGreaterThan(0);
      expect(error.message).not.toMatch(/cannot read prop|is not a function|is not iterable/i);
    });
    fc.assert(holds, runs(300));
  });

  test('JSON reads as itself', () => {
    const { tree } = fc.letrec((tie) => ({
      tree: fc.oneof(
        { maxDepth: 2 },
        soupOf(words('a ${a} " # . | include'), 3),
        fc.array(tie('tree'), { maxLength: 2 }),
        objectOf(tie('tree')),
      ),
    }));
    const plain = (value) => {
      if (value instanceof Map) return Object.fromEntries([...value].map(([name, each]) => [name, plain(each.value)]));
      return Array.isArray(value) ? value.map((each) => plain(each.value)) : value;
    };
    const same = fc.property(objectOf(tree), (value) => {
      expect(stringify(plain(read(stringify(value))))).toBe(stringify(value));
    });
    fc.assert(same);
  });
});
