import { expect, test } from 'vitest';
import { codeWriter } from '../../src/edges/conductor/expression/code.js';
import { rootOf as rootOfRun } from '../../src/edges/conductor/expression/context.js';
import { runJq } from '../../src/edges/conductor/expression/jq.js';
import { evaluateScript } from '../../src/edges/conductor/expression/script.js';
import { piecesOf, resolve } from '../../src/edges/conductor/expression/template.js';
import { endOfWait } from '../../src/edges/conductor/plan/wait.js';
import { parse } from '../../src/value/parse.js';
import { stringify } from '../../src/value/stringify.js';

const books = [
  { title: 'A', price: 8, tags: ['x', 'y'] },
  { title: 'B b', price: 12, isbn: '1' },
  { title: 'C', price: 22, isbn: '2', tags: [] },
];
const data = { t: { books, key: 'price', 'a b': 1, map: { a: 1 }, limit: 10, 2: 'two' } };
const rootOf = (whole) => ({ member: (name) => whole[name], whole: () => whole });
const value = (text, whole = data) => resolve({ text }, rootOf(whole)).text;
const scope = { clock: 0, seed: '' };

test.each([
  ['t.books[0].title', 'A'],
  ['t.books[-1].title', 'C'],
  ["t['a b']", 1],
  ['t.2', 'two'],
  ["t.books[0]['title','price']", { title: 'A', price: 8 }],
  ['t.books[0,2].price', [8, 22]],
  ['t.books[1:].price', [12, 22]],
  ['t.books[*].isbn', ['1', '2']],
  ['t..price', [8, 12, 22]],
  ['t..nothing', []],
  ['t.books[?(@.price < $.t.limit)].title', ['A']],
  ["t.books[?(@.isbn && @.title != 'C')].title", ['B b']],
  ['t.books[?(!@.isbn || @.price == 22)].title', ['A', 'C']],
  ['t.books[?(@.title =~ /b.*/i)].price', [12]],
  ["t.books[?(@.title in ['A','C'])].price", [8, 22]],
  ["t.books[?('x' in @.tags)].price", [8]],
  ['t.books[?(@.tags empty true)].price', [22]],
  ['t.books.length()', 3],
  ['t.books.index(1).price', 12],
  ['t..price.max()', 22],
  ['t.books[0].${t.key}', 8],
  ['t.missing.deeper', null],
  ['t.constructor', null],
  ['t.books[?(process.exit(1))]', null],
  ['', ''],
])('${%s}', (path, expected) => {
  expect(value(`\${${path}}`)).toEqual(expected);
});

test('values are spliced in as JSON, and are not scanned again', () => {
  expect(value('${t.map} ${t.none} ${t.key} $${t.key} ${open')).toBe('{"a":1} null price ${t.key} ${open');
  expect(value('${a}', { a: '${b}', b: 1 })).toBe('${b}');
  const exact = '{"a":{"long":9007199254740993,"__proto__":1.10}}';
  expect(stringify(resolve(parse('{"a":"${a}"}'), rootOf(parse(exact))))).toBe(exact);
});

test('a path or a result without bounds is refused', () => {
  let deep = {};
  for (let level = 0; level < 200; level++) deep = { a: deep, b: [1] };
  expect(() => value('${t..*..*..*..*}', { t: deep })).toThrow('visits more than');
  expect(() => value('${t}'.repeat(20), { t: 'x'.repeat(1 << 20) })).toThrow('10 MB');
});

test('the paths of one input share their bound', () => {
  const t = Array(300_000).fill(0);
  expect(value('${t..none}', { t })).toEqual([]);
  expect(() => value('${t..none}'.repeat(40), { t })).toThrow('visits more than');
});

test("reading a loop's iteration or item does not gather the iterations before it", () => {
  let gathered = 0;
  const get = (list, key) => {
    if (key !== 'length') gathered++;
    return list[key];
  };
  const turns = new Proxy([{ t: 1 }, { t: 2 }], { get });
  const trace = { task: 's1', state: 'open', input: { _items: ['a', 'b', 'c'] }, turns };
  const unit = { workflow: {}, tasks: new Map([['loop', { type: 'DO_WHILE' }]]) };
  const root = rootOfRun(unit as never, { job: { id: '0' }, traces: new Map([['loop', trace]]) } as never);
  expect(resolve({ at: '${loop.output.iteration} ${loop.output.loopItem}' }, root)).toEqual({ at: '3 c' });
  expect(gathered).toBe(0);
  expect(resolve({ second: '${loop.output.2.t}' }, root)).toEqual({ second: 2 });
});

const awkward = '\'"`${1}\\\n*/ \u2028); throw 1; //\\(1)';

test.each([
  ['${v}', awkward],
  ["'<${v}>'", `<${awkward}>`],
  ['/\'/.test("") || "${v}"', awkward],
  ['`${v}`', awkward],
  ['/* ${v} */ ${n} - ${n} // ${v}', 0],
  ['${map}.a + $.${name}', 3],
])('a value stays data in the script %s', (script, expected) => {
  const code = codeWriter(piecesOf(script), 'javascript')(rootOf({ v: awkward, n: -1, map: { a: 1 }, name: 'two' }));
  expect(evaluateScript(code, { two: 2 }, scope)).toBe(expected);
});

test('a value stays data in a jq program, and cannot extend a name', async () => {
  const write = codeWriter(piecesOf('${v}, "<${v}\\(${n} + (1))${n}>" # ${v}'), 'jq');
  expect(await runJq(write(rootOf({ v: awkward, n: 1 })), {})).toEqual([awkward, `<${awkward}21>`]);
  expect(() => codeWriter(piecesOf('.${v}'), 'jq')(rootOf({ v: 'a, $ENV' }))).toThrow('only letters');
});

test("a script may use Java's methods on its input", () => {
  const script = "({ n: $.list.size() + $.map.get('a'), has: $.map.containsKey('b'), map: $.map })";
  expect(evaluateScript(script, { list: [1, 2], map: { a: 1 } }, scope)).toEqual({ n: 3, has: false, map: { a: 1 } });
});

test('jq reports a late error, survives programs without end, and runs any number of times', async () => {
  await expect(runJq('1, error("late")', {})).rejects.toThrow('late');
  await expect(runJq('until(false; .)', {})).rejects.toThrow('was stopped');
  await expect(runJq('def f: 1 + f; f', {})).rejects.toThrow();
  expect(await runJq('{a: .a // 1}, (.text | length)', { text: 'x'.repeat(1e6) })).toEqual([{ a: 1 }, 1e6]);
  for (let turn = 0; turn < 40; turn++) expect(await runJq(`.[]${' '.repeat(3000)}`, [[turn], 2])).toEqual([[turn], 2]);
});

test.each([
  [{ duration: '1d 2h 3m 4s' }, 93_784_000],
  [{ duration: '10 seconds' }, 10_000],
  [{ until: '2030-07-01 12:00 GMT+02:00' }, Date.UTC(2030, 6, 1, 10)],
  [{ until: '2030-07-01 12:00 Europe/London' }, Date.UTC(2030, 6, 1, 11)],
  [{ until: '2030-01-01 12:00 PST' }, Date.UTC(2030, 0, 1, 20)],
  [{ until: '2030-02-30' }, expect.stringContaining('until must be')],
  [{ duration: 'PT5S' }, expect.stringContaining('duration must be')],
  [{}, undefined],
])('a WAIT of %o', (input, end) => {
  expect(endOfWait(input, 0)).toEqual(end);
});
