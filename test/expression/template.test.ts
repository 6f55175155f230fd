import { describe, expect, test } from 'vitest';
import { compilePieces, compileTemplate, TemplateError } from '../../src/expression/template.js';
import { parse } from '../../src/value/parse.js';
import { stringify } from '../../src/value/stringify.js';
import { evaluate, faultOf, optionsWith, sandboxed, scopeOf } from './helpers.js';

const doc = { n: 2, text: 'hi', list: [1, 'a'], nothing: null, trap: '${doc.n}' };

describe('syntax', () => {
  test.each([
    ['${doc.n}', 2],
    ['${doc.list}\n', [1, 'a']],
    ['${doc.n}\n\n', '2\n\n'],
    [' ${doc.n}', ' 2'],
    ['${doc.text}${doc.list} ${doc.nothing}', 'hi[1,"a"] null'],
    ['$${doc.n} ${doc.n}', '${doc.n} 2'],
    ['$ {} $', '$ {} $'],
    ['', ''],
    ['<${doc.trap}>', '<${doc.n}>'],
    ['${{ a: { b: "}" } }}', { a: { b: '}' } }],
    ['${`<${`${doc.n}}`}>`}', '<2}>'],
    ['${/^h.{1}$/.test(doc.text)}}', 'true}'],
    ['${ ((doc.n)) /* } */ }', 2],
    ['${/a/.test("a") // }\n}', true],
    [{ '${doc.n}': [{ a: '${doc.n}' }, 1, null] }, { '${doc.n}': [{ a: 2 }, 1, null] }],
  ])('%j gives %j', (template, expected) => {
    expect(evaluate(template, doc)).toEqual(expected);
  });

  test.each([
    ['${doc.a', 'unclosed', 'doc.a'],
    ['${doc.a ? { b: 1 }', 'unclosed', 'doc.a ? { b: 1 }'],
    ['${', 'unclosed', ''],
    ['${ }', 'empty', ' '],
    ['x ${doc.a +} y', 'syntax', 'doc.a +'],
    ['${doc.a doc.b}', 'syntax', 'doc.a doc.b'],
    ["${'open}", 'syntax', "'open"],
    ['${1) + (2}', 'syntax', '1) + (2'],
  ])('%j is refused as %s', (text, kind, expression) => {
    const compile = () => compileTemplate({ body: [text] }, optionsWith());
    expect(compile).toThrow(TemplateError);
    expect(compile).toThrow(expect.objectContaining({ kind, expression, at: ['body', 0] }));
  });

  test('a template without expressions is constant', () => {
    expect(compileTemplate({ a: ['$${x}', 1] }, optionsWith()).constant).toBe(true);
    expect(compileTemplate({ a: ['${1}'] }, optionsWith()).constant).toBe(false);
  });

  test('pieces keep text and values apart', () => {
    const pieces = compilePieces('/a/${doc.n}/$${b}${doc.absent}', optionsWith());
    expect([pieces[0], pieces[1].evaluate(scopeOf(doc)), pieces[2]]).toEqual(['/a/', 2, '/${b}']);
    expect(() => pieces[3].evaluate(scopeOf(doc))).toThrow('doc.absent is undefined');
  });
});

describe('undefined', () => {
  test.each([
    ['${doc.absent}', 'doc.absent is undefined'],
    [{ a: ['${doc.absent}'] }, 'doc.absent is undefined'],
    ['${{ a: [1, doc.absent] }}', 'doc.absent is undefined'],
    ['${{ a: /x/.source, b: doc.absent }}', 'doc.absent is undefined'],
    ['${doc.list.map((each) => ({ name: each.name }))}', 'each.name is undefined'],
    ['${{ [doc.text]: doc.absent }}', '{ [doc.text]: doc.absent } holds an undefined value'],
    ['${doc.author.name}', 'doc.author is undefined, so doc.author.name cannot be read'],
    ['${doc.nothing[doc.text]}', 'doc.nothing is null, so doc.nothing[doc.text] cannot be read'],
    ['${"😀" +\n doc.author.match(/😀/)}', 'doc.author is undefined, so doc.author.match cannot be read'],
    ['${doc.n / 0}', 'doc.n / 0 gives Infinity, which JSON cannot hold'],
    ['${[doc.text * 2]}', '[doc.text * 2] gives NaN, which JSON cannot hold'],
    ['${doc.text.trim}', 'doc.text.trim gives a function, which JSON cannot hold'],
    ['${new Set(doc.list)}', 'new Set(doc.list) gives a Set, which JSON cannot hold'],
    ['${JSON.parse(doc.text)}', 'JSON.parse(doc.text) failed: SyntaxError: the text is not valid JSON'],
  ])('%j fails with its cause', (template, message) => {
    expect(faultOf(() => evaluate(template, doc))).toEqual({ code: 'expression', message });
  });

  test.each(['omit', 'allow'])('%s leaves members out and makes elements null', (missing) => {
    const expected = { b: [null] };
    expect(evaluate({ a: '${doc.x}', b: ['${doc.x?.y}'] }, doc, { missing })).toStrictEqual(expected);
    expect(evaluate('${{ a: doc.x, b: [doc.x] }}', doc, { missing })).toStrictEqual(expected);
    expect(evaluate(sandboxed('{ a: doc.x, b: [doc.x] }'), doc, { missing })).toStrictEqual(expected);
    expect(() => evaluate({ a: 'x${doc.x}' }, doc, { missing })).toThrow('doc.x is undefined');
  });

  test('only allow lets the whole be undefined', () => {
    expect(evaluate('${doc.x}', doc, { missing: 'allow' })).toBeUndefined();
    expect(() => evaluate('${doc.x}', doc, { missing: 'omit' })).toThrow('doc.x is undefined');
  });
});

describe.each([
  ['natively', (expression) => `\${${expression}}`],
  ['in the sandbox', sandboxed],
])('values, %s', (_, wrap) => {
  const json =
    '{"id":9007199254740993,"even":9007199254740994,"text":"\ufeff\\u0000\\ud800 😀","__proto__":{"\\udc00":[-12345678901234567890123]}}';
  const odd = parse(json);

  test.each([
    ['doc', json],
    ['{ ...doc }', json],
    ['JSON.parse(JSON.stringify(doc))', json],
    ['doc.__proto__', '{"\\udc00":[-12345678901234567890123]}'],
    ['{ __proto__: 1, a: { "__proto__": null } }', '{"__proto__":1,"a":{"__proto__":null}}'],
    ['"\0\ud800"', '"\\u0000\\ud800"'],
    ['[doc.id === 9007199254740993, doc.id === 9007199254740992, doc.even === 9007199254740994]', '[true,false,true]'],
    ['[typeof doc.id, "#" + doc.id, -doc.id]', '["bigint","#9007199254740993",-9007199254740993]'],
    ['[doc.id + 2n, doc.id % 10n]', '[9007199254740995,3]'],
    ['[doc.constructor ?? 1, doc.__proto__.__proto__ ?? 2, doc.toString?.name ?? 3]', '[1,2,3]'],
  ])('%j', (expression, expected) => {
    expect(stringify(evaluate(wrap(expression), odd))).toBe(expected);
  });

  test('an exact decimal computes as a number', () => {
    expect(evaluate(wrap('[doc.a * 2, !doc.zero]'), parse('{"a":1.10,"zero":0.0}'))).toEqual([2.2, true]);
  });
});

test('paths and literals keep the spelling of a number', () => {
  const template = { a: '${doc.a}', b: '${{ c: [doc.a ?? 0] }}', d: '${doc.a} EUR' };
  expect(stringify(evaluate(template, parse('{"a":1.10}')))).toBe('{"a":1.10,"b":{"c":[1.10]},"d":"1.10 EUR"}');
});

describe('time and chance', () => {
  test('dates come from the scope, in UTC', () => {
    const template = ['${Date.now()}', '${new Date()}', '${new Date().getHours()}'];
    expect(evaluate(template)).toEqual([scopeOf().clock, '2024-02-29T12:00:00.000Z', 12]);
  });

  test('random numbers follow the seed, the salt and the place', () => {
    const template = {
      a: '${Math.random()}',
      b: '${[Math.random(), Math.random()]}',
      c: '${Math.random()} ${Math.random()}',
    };
    const draw = (seed, salt) => {
      const { a, b, c } = compileTemplate(template, optionsWith({ salt })).evaluate(scopeOf({}, { seed }));
      return [a, ...b, ...c.split(' ').map(Number)];
    };
    expect(draw('s', 't')).toEqual(draw('s', 't'));
    const all = [...draw('s', 't'), ...draw('other', 't'), ...draw('s', 'other')];
    expect(new Set(all).size).toBe(15);
    expect(all.every((each) => each >= 0 && each < 1)).toBe(true);
  });
});
