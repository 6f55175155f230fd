import { describe, expect, test } from 'vitest';
import { piecesOf, resolve } from '../../src/edges/conductor/expression/template.js';
import { endOfWait } from '../../src/edges/conductor/plan/wait.js';
import { getMember } from '../../src/value/json.js';
import { getPath } from '../../src/value/path.js';
import { stringify } from '../../src/value/stringify.js';
import { fc, runs, unhurried } from '../support/fuzz.js';
import { attempt, damaged, format, json, key, objectOf, soupOf, words } from './support.js';

const rootOf = (whole) => ({ member: (name) => getMember(whole, name), whole: () => whole });
const fill = (text, whole) => resolve({ text }, rootOf(whole)).text;

const tokens = words('${ $${ } $ @ . .. * [ ] ( ) ? ! , : \' " / && || == =~ in a b 0 -1 1e999 () constructor');
const { path } = fc.letrec((tie) => {
  const operand = fc.oneof(
    { maxDepth: 2 },
    words('@ @.a $.a 1 1.10 "a" null true [] [1,\'a\',[2]] /a.*/i /(/ 9007199254740993'),
    format((from, rest) => from + rest, words('@ $'), tie('path')),
  );
  const operator = words('== === != !== < <= > >= =~ in nin subsetof anyof noneof size empty contains');
  const comparison = fc.oneof(
    operand,
    format((...parts) => parts.join(' '), operand, operator, operand),
  );
  const segment = fc.oneof(
    format((dots, name) => dots + name, words('. ..'), key),
    words(".* ..* [*] [0] [-1] [0,1] [1:] [:-1] ['a','__proto__'] .index(0)"),
    words('length keys first last concat min max sum avg stddev constructor').map((name) => `.${name}()`),
    format((one, link, other) => `[?(${one} ${link} ${other})]`, comparison, words('&& || &&!'), comparison),
  );
  return { path: fc.array(segment, { maxLength: 3 }).map((each) => each.join('')) };
});

describe("Conductor's expressions", unhurried, () => {
  test('any text gives JSON, and leaves the data alone', () => {
    const valid = format((from, rest) => `\${${from}${rest}}`, words('a $'), path);
    const holds = fc.property(fc.oneof(soupOf(tokens), valid, damaged(valid, tokens)), json, json, (text, a, b) => {
      const before = stringify({ a, b });
      const { value = null } = attempt(() => fill(text, { a, b }));
      expect(() => JSON.parse(stringify(value))).not.toThrow();
      expect(stringify({ a, b })).toBe(before);
    });
    fc.assert(holds, runs(500));
  });

  test('names, dotted or quoted, reach own members only', () => {
    const names = fc.array(words('a b length constructor toString __proto__'), { minLength: 1, maxLength: 3 });
    const agrees = fc.property(names, objectOf(json), (keys, whole) => {
      const expected = stringify(getPath(whole, keys) ?? null);
      expect(stringify(fill(`\${${keys.join('.')}}`, whole))).toBe(expected);
      expect(stringify(fill(`\${$${keys.map((name) => `['${name}']`).join('')}}`, whole))).toBe(expected);
    });
    fc.assert(agrees, runs(300));
  });

  test('no text is lost between the pieces', () => {
    const whole = fc.property(soupOf(words('${ } { a .')), (text) => {
      const spelled = piecesOf(text).map((piece) => (typeof piece === 'string' ? piece : `\${${piece.inside}}`));
      expect(spelled.join('')).toBe(text);
    });
    fc.assert(whole, runs(300));
  });

  test('a wait ends at a real time, or says what is wrong', () => {
    const parts = words('0 9 99 - : + d h s Z UTC PST Europe/Paris 99999999999999999999');
    const valid = fc.constantFrom(
      '1d 2h 3m 4s',
      '2030-02-28',
      '2030-03-31 02:30 Europe/Paris',
      '2030-01-01 23:59 GMT+01:00',
    );
    const holds = fc.property(words('duration until'), damaged(valid, parts), (field, text) => {
      const end = endOfWait({ [field]: text }, 0) ?? 0;
      expect(typeof end === 'string' || Number.isSafeInteger(end)).toBe(true);
    });
    fc.assert(holds, runs(500));
  });
});
