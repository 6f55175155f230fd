import { describe, expect, test } from 'vitest';
import { compileScript } from '../../src/expression/script.js';
import { compileTemplate, TemplateError } from '../../src/expression/template.js';
import { stringify } from '../../src/value/stringify.js';
import { evaluate, optionsWith, sandboxed, scopeOf } from '../expression/helpers.js';
import { fc, runs, unhurried } from '../support/fuzz.js';
import { attempt, damaged, format, json, objectOf, soupOf, words } from './support.js';

// test/expression/equivalence.test.ts compares the two evaluators on well-formed expressions.

const tokens = words(
  '${ $${ $ { } } ( ) [ ] ` \' " / // /* */ . ?. ... , : ; ? => = + - ! ?? doc doc.a .b .length .constructor .map x 1 1n 9007199254740993 typeof new this class async # <!-- -->',
);
const expression = fc.constantFrom(
  'doc.a',
  'doc.a?.b[0] ?? "}"',
  '{ __proto__: doc.a, 9007199254740993: 9007199254740993, ...doc }',
  '[doc.a, doc.b].map((x, at) => `${at}:${typeof x}`).join("")',
  '/[}]/.test(doc.a) /* } */ ? 1 : -1',
  '(({ __proto__: x, a = 1 }) => [x, a])(doc)',
  'doc["constructor"] // }\n',
  'Object.entries(doc).filter(([name]) => name).length + 0x10',
  'JSON.stringify({ "__proto__": [doc.b], __proto__: 1_000 }["__proto__"])',
);

describe('templates', unhurried, () => {
  test('any text gives JSON or a mistake, and leaves the document alone', () => {
    const valid = format(
      (one, other) => `\${${one}}${other && ` \${${other}}`}`,
      expression,
      fc.oneof(fc.constant(''), expression),
    );
    const holds = fc.property(fc.oneof(soupOf(tokens), damaged(valid, tokens)), objectOf(json), (text, doc) => {
      const before = stringify(doc);
      const { value: template } = attempt(() => compileTemplate(text, optionsWith()), TemplateError);
      const { value, error } = attempt(() => template?.evaluate(scopeOf(doc)));
      if (template && !error) expect(() => JSON.parse(stringify(value))).not.toThrow();
      expect(stringify(doc)).toBe(before);
    });
    fc.assert(holds, runs(500));
  });

  test('an expression, however odd, gives what it gives in the sandbox', () => {
    const outcome = (text, doc) => {
      const { value, error } = attempt(() => evaluate(text, doc));
      return error ? error.code : stringify(value);
    };
    // Only the native route keeps a number's spelling.
    const plain = objectOf(json).filter((doc) => !/1e999|1\.10/.test(stringify(doc)));
    const agrees = fc.property(damaged(expression, tokens), plain, (text, doc) => {
      const [direct, wrapped] = [`\${${text}}`, sandboxed(text)];
      const compiled = [direct, wrapped].map((each) =>
        attempt(() => compileTemplate(each, optionsWith()), TemplateError),
      );
      if (compiled.some(({ error }) => error)) return;
      expect(outcome(direct, doc)).toBe(outcome(wrapped, doc));
    });
    fc.assert(agrees, runs(500));
  });

  test('text that is escaped comes out as it went in', () => {
    const same = fc.property(soupOf(tokens), (text) => {
      expect(evaluate(text.replaceAll('${', () => '$${'))).toBe(text);
      expect(evaluate(`\${${JSON.stringify(text)}}`)).toBe(text);
    });
    fc.assert(same, runs(200));
  });

  test('any script compiles, or is a mistake', () => {
    const valid = expression.map((text) => `const x = 1; try { return ${text}; } catch { for (var y of doc) break; }`);
    const holds = fc.property(damaged(valid, tokens), (text) => {
      const { value, error } = attempt(() => compileScript(text, ''), TemplateError);
      expect(error?.message ?? value.reads).toEqual(error ? expect.stringMatching(/on line \d+/) : expect.any(Array));
    });
    fc.assert(holds, runs(300));
  });
});
