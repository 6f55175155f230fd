import { expect, test } from 'vitest';
import { compileNative } from '../../src/expression/native/evaluator.js';
import { findReads } from '../../src/expression/reads.js';
import { runBlocking } from '../../src/expression/sandbox/blocking.js';
import { SandboxProgram } from '../../src/expression/sandbox/program.js';
import { splitTemplate } from '../../src/expression/syntax.js';
import { Fault } from '../../src/value/fault.js';
import { parse } from '../../src/value/parse.js';
import { stringify } from '../../src/value/stringify.js';
import { fc, runs } from '../support/fuzz.js';
import { scopeOf } from './helpers.js';

const limits = { timeMs: 30_000, memoryBytes: 1e8, documentBytes: 1e6 };
const words = (text) => fc.constantFrom(...text.split(' '));
const format = (print, ...parts) => fc.tuple(...parts).map((values) => print(...values));

const string = fc.oneof(
  fc.constantFrom(
    '',
    ' a,B ',
    '12',
    '0',
    'length',
    'constructor',
    '__proto__',
    'İßΣ',
    '\0\ud800',
    '[9007199254740993]',
  ),
  fc.string({ unit: fc.constantFrom('a', 'b', ',', ' ', '1', '😀', '\ufeff'), maxLength: 5 }),
);
const number = words('0 1 2 -1 2.5 -0.5 1e+21 1e-7 9007199254740991 9007199254740993 -9007199254740994').map((text) =>
  parse(text),
);
const key = words('a b 0 length constructor __proto__');
const { json } = fc.letrec((tie) => ({
  json: fc.oneof(
    { maxDepth: 2 },
    fc.oneof(string, number, fc.constantFrom(null, true, false)),
    fc.array(tie('json'), { maxLength: 3 }),
    fc.array(fc.tuple(key, tie('json')), { maxLength: 3 }).map(Object.fromEntries),
  ),
}));
const document = fc.record({
  text: string,
  n: number,
  list: fc.array(json, { maxLength: 4 }),
  object: fc.array(fc.tuple(key, json), { maxLength: 4 }).map(Object.fromEntries),
  any: json,
  // Computed with but never returned, because only the native route keeps a spelling.
  spelled: words('1.10 0.0 -0 1e2 1e999').map((text) => parse(text)),
});

const { expression } = fc.letrec((tie) => {
  const any = tie('expression');
  const likely = (path) => fc.oneof({ arbitrary: fc.constant(path), weight: 3 }, any);
  const [text, list, object] = [likely('doc.text'), likely('doc.list'), likely('doc.object')];
  const leaf = fc.oneof(
    words('doc.text doc.n doc.list doc.object doc.any doc.absent item index undefined null true Date.now()'),
    string.map((each) => JSON.stringify(each)),
    number.map((each) => `(${stringify(each)})`),
  );
  const operand = fc.oneof({ arbitrary: any, weight: 5 }, fc.constant('doc.spelled'));
  const args = fc.array(leaf, { maxLength: 2 }).map((each) => each.join());
  const dot = words('. ?.');
  const stringMethod = words(
    'at charAt slice substring startsWith endsWith trim trimStart trimEnd toLowerCase toUpperCase includes indexOf split',
  );
  const conversion = words(
    'Array.isArray Boolean Number Number.isFinite Number.isInteger String encodeURIComponent Math.abs Math.ceil Math.floor Math.max Math.min Math.round Math.trunc',
  );
  const callback = fc.oneof(
    words('Boolean String Number'),
    format((params, body) => `${params} => ${body}`, words('item (item,index) ()'), any),
  );
  const compound = fc.oneof(
    format((a, link, name) => `${a}${link}${name}`, object, dot, words('a b length constructor __proto__ a.b a?.b')),
    format((a, link, b) => `${a}${link}[${b}]`, any, fc.constantFrom('', '?.'), any),
    format((op, a) => `(${op} ${a})`, words('! - + typeof'), operand),
    format((a, op, b) => `(${a} ${op} ${b})`, operand, words('=== !== == != < <= > >= + - * / %'), operand),
    format((a, op, b) => `(${a} ${op} ${b})`, any, words('&& || ??'), any),
    format((a, b, c) => `(${a} ? ${b} : ${c})`, operand, any, any),
    format((a, b) => `\`<\${${a}}\${${b}}\``, operand, leaf),
    format((a, b) => `[${a}, ...${b}]`, any, list),
    format((name, a, b, c) => `({ ${name}: ${a}, ...${b}, [${c}]: 1 })`, key, any, object, text),
    format((a, link, name, rest) => `${a}${link}${name}(${rest})`, text, dot, stringMethod, args),
    format(
      (a, link, name, rest) => `${a}${link}${name}(${rest})`,
      list,
      dot,
      words('at slice includes indexOf join'),
      args,
    ),
    format((a, name, each) => `${a}.${name}(${each})`, list, words('map filter some every find findIndex'), callback),
    format(
      (a) => `JSON.parse(${a})`,
      fc.oneof(
        leaf,
        any.map((each) => `JSON.stringify(${each})`),
      ),
    ),
    format((name, a, rest) => `${name}(${a}, ${rest})`, conversion, operand, args),
    format((name, a) => `${name}(${a})`, words('JSON.stringify Object.keys Object.values Object.entries'), any),
  );
  return { expression: fc.oneof({ maxDepth: 3 }, leaf, { arbitrary: compound, weight: 2 }) };
});

function observe(evaluate) {
  try {
    const result = evaluate();
    return result && { json: result.value === undefined ? undefined : stringify(result.value), hole: result.hole };
  } catch (error) {
    if (error instanceof Fault) return { code: error.code, message: error.message };
    throw error;
  }
}

/** Gives how many evaluations were native, and so could be compared. */
function compareRoutes(expressions, documentsOf, numRuns) {
  let compared = 0;
  const property = fc.property(
    expressions,
    fc.array(documentsOf, { minLength: 5, maxLength: 5 }),
    (text, documents) => {
      const [code] = splitTemplate(`\${${text}}`, []);
      const native = compileNative(code, limits);
      const program = new SandboxProgram(code, findReads(code, []), '');
      for (const doc of documents) {
        const scope = scopeOf(doc, { item: doc.any, index: 1 });
        const expected = observe(() => native(scope));
        if (!expected) continue;
        compared++;
        expect(observe(() => program.result(runBlocking(program.request(scope, limits)), limits))).toEqual(expected);
      }
    },
  );
  fc.assert(property, runs(numRuns));
  return compared;
}

test('whatever is evaluated natively, the sandbox evaluates alike', () => {
  expect(compareRoutes(expression, document, 2000)).toBeGreaterThan(4000);
});

test('so it does regular expressions', () => {
  const { pattern } = fc.letrec((tie) => {
    const character = words(String.raw`a B é ß ſ k . \s \S \w \W \d \. \n [a-c] [^a\s] [\]é] \u00e9 \p{L} \P{Lu} [^]`);
    const term = fc.oneof(
      { maxDepth: 2 },
      {
        arbitrary: format((a, b) => a + b, character, fc.constantFrom('', '', '*', '+', '?', '+?', '{2}', '{1,2}')),
        weight: 4,
      },
      words(String.raw`^ $ \b \B`),
      format((open, inner) => `${open}${inner})`, words('( (?: (?= (?! (?<= (?<!'), tie('pattern')),
      format((inner) => `(${inner})?`, tie('pattern')),
    );
    const sequence = fc.array(term, { minLength: 1, maxLength: 3 }).map((terms) => terms.join(''));
    return { pattern: fc.array(sequence, { minLength: 1, maxLength: 2 }).map((each) => each.join('|')) };
  });
  const literal = format(
    (source, flags) => `/${source}/${flags}`,
    pattern,
    fc.constantFrom('', ...'g gi gu gm s iu'.split(' ')),
  );
  const use = words(
    "#.test(doc.text) doc.text.search(#) doc.text.split(#) doc.text.split(#,2) doc.text.match(#) doc.text.match(#)?.[1] doc.text.replace(#,'<$1$&$$>') doc.text.replaceAll(#,'')",
  );
  const text = fc.string({ unit: fc.constantFrom(...'aabAB éÉßſ\u212a1.]\n😀'), maxLength: 12 });
  const expressions = format((call, regex) => call.replace('#', () => regex), use, literal);
  expect(compareRoutes(expressions, fc.record({ text }), 1000)).toBeGreaterThan(2000);
});

test.each([
  ['/(a+)+$/', 'aab'],
  ['/(?:a|a){30}b/', 'a'],
  [String.raw`/(a*)\1b/`, 'a'],
  ['/a*a*a*a*a*a*b/', 'a'.repeat(200)],
  ['/A*A*A*A*A*A*b/i', 'a'.repeat(200)],
  [`/${'(a|a)'.repeat(40)}b/`, 'a'.repeat(40)],
  [String.raw`/\s+$/`, `${' '.repeat(100_000)}a`],
])('%s is left to the sandbox where it might take long', (literal, text) => {
  const [code] = splitTemplate(`\${${literal}.test(doc.text)}`, []);
  expect(compileNative(code, limits)(scopeOf({ text }))).toBeUndefined();
});

test.each([
  "doc.lang !== 'en' && doc.text.trim().length > 0",
  '{ ...doc, title: doc.title ?? `#${doc.id}`, ...(doc.absent && { a: 1 }) }',
  'doc.list.filter((each) => each.score >= 0.5).map((each, at) => [at, each.name?.toLowerCase()]).length',
  "doc.text.split(' ').filter(Boolean).join('-')",
  'JSON.parse(JSON.stringify(doc.list))[0]',
  'doc.id === 9007199254740993',
  String.raw`doc.text.replace(/\s+/g, ' ').split(/(?<=[.!?])\s+/)`,
  String.raw`/^(en|fr)$/i.test(doc.lang) && doc.text.match(/(\w+) (\w+)/)?.[2]`,
])('%s needs no sandbox', (text) => {
  const doc = { id: parse('9007199254740993'), lang: 'fr', text: 'a b', list: [{ score: 1 }] };
  const [code] = splitTemplate(`\${${text}}`, []);
  expect(compileNative(code, limits)(scopeOf(doc))?.value).toBeTruthy();
});
