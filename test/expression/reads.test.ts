import { expect, test } from 'vitest';
import { globalNames } from '../../src/expression/globals.js';
import { inputEncoder } from '../../src/expression/sandbox/input.js';
import { compileScript } from '../../src/expression/script.js';
import { compileTemplate } from '../../src/expression/template.js';
import { scopeNames } from '../../src/value/scope.js';
import { evaluate, optionsWith, scopeOf } from './helpers.js';

const pathsOf = ({ reads }) => reads.map(({ path }) => path.join('.'));

test.each([
  ['doc.text.trim().length', ['doc.text']],
  ['doc.a?.[0]["b c"] + doc.a?.[0]["b c"]', ['doc.a.0.b c']],
  ['steps[doc.which].text', ['steps', 'doc.which']],
  ['doc.list.map((item) => item.a + index)', ['doc.list', 'index']],
  ['{ doc, key: env.TOKEN, [job.id]: Math.PI }', ['doc', 'env.TOKEN', 'job.id']],
  ['dco.text + process.env.HOME + lower(1)', ['dco.text', 'process.env.HOME', 'lower']],
  ['(({ a = input.a, [input.k]: b }, ...c) => a + b + c)()', ['input.a', 'input.k']],
])('${%s} reads %j', (expression, expected) => {
  expect(pathsOf(compileTemplate(`\${${expression}}`, optionsWith()))).toEqual(expected);
});

test.each([
  ['{ const doc = 1; doc.a; } return doc.b;', ['doc.b']],
  ['if (input.a) { var item = 1; } return item + later(); function later() { return arguments; }', ['input.a']],
  ['top: for (const item of doc.list) { item.a; break top; } return item.b;', ['doc.list', 'item.b']],
  ['try {} catch (error) { error.a; } return error.b;', ['error.b']],
  ['typeof lib; lib.a; try { other(env.a); } catch { dco.a; }', ['env.a', 'dco.a']],
  ['class A { field = job.id; method() { return new.target ?? A; } }', ['job.id']],
  ['switch (item.a) { case 1: let item; item.b; }', ['item.a']],
])('the script %j reads %j', (body, expected) => {
  expect(pathsOf(compileScript(body, ''))).toEqual(expected);
});

test('a read says where it is', () => {
  expect(compileTemplate({ a: ['x ${ doc.n }'] }, optionsWith()).reads).toEqual([
    { path: ['doc', 'n'], expression: ' doc.n ', at: ['a', 0] },
  ]);
});

test('the sandbox is sent only what is read', () => {
  const encode = inputEncoder([['doc', 'a', 'b'], ['doc', 'list', 0], ['doc', 'absent'], ['seed']]);
  const scope = scopeOf({ a: { b: 1, c: 2 }, list: [1, 2], large: 'x' }, { env: { TOKEN: 'secret' } });
  expect(JSON.parse(encode(scope)).variables).toEqual({ doc: { a: { b: 1 }, list: [1, 2] } });
});

test("the list of globals is the sandbox's", () => {
  expect(new Set(evaluate('${Object.getOwnPropertyNames(globalThis)}'))).toEqual(
    new Set([...globalNames, ...scopeNames]),
  );
});
