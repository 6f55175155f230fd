import { expect, test } from 'vitest';
import { compileScript } from '../../src/expression/script.js';
import { parse } from '../../src/value/parse.js';
import { stringify } from '../../src/value/stringify.js';
import { scopeOf } from './helpers.js';

const limits = { timeMs: 30_000, memoryBytes: 32 * 1024 * 1024, documentBytes: 1e6 };
const run = (body, doc = {}, options = {}) => compileScript(body, 'salt').run(scopeOf(doc), { ...limits, ...options });
const stuckInBuiltin = 'return "a".repeat(4e6).indexOf("a".repeat(1e6) + "b")';

test.each([
  ['const result = doc.n * 2; console.log(result); return { result, gone: undefined };', { result: 4 }],
  ['doc.n++; doc.constructor = "x"; return doc; // done', { n: 3, constructor: 'x' }],
  ['const e = new Error("x"); e.name = "Mine"; const o = {}; o.toString = () => "o"; return `${e} ${o}`', 'Mine: x o'],
  ['return [Date.now(), typeof item, new Uint8Array([1])]', [scopeOf().clock, 'undefined', [1]]],
  ['doc.n', undefined],
])('%j gives %j', async (body, expected) => {
  expect(await run(body, { n: 2 })).toStrictEqual(expected);
});

test('odd values survive being copied', async () => {
  const json = '{"__proto__":{"id":9007199254740993},"text":"\\u0000\\udfff"}';
  expect(stringify(await run('return Object.assign({}, doc)', parse(json)))).toBe(json);
});

test('chance repeats', async () => {
  expect(await run('return Math.random()')).toBe(await run('return Math.random()'));
});

test.each([
  ['const a = 1;\nreturn a +;', 'Unexpected token on line 2 of the script'],
  ['}); (function () {', 'line 1'],
  ['\n\nreturn await doc.a', 'cannot use async, await or import() on line 3'],
  ['return (async () => 1)()', 'cannot use async'],
])('%j does not compile', (body, words) => {
  const mistake = { name: 'TemplateError', kind: 'syntax', message: expect.stringContaining(words) };
  expect(() => compileScript(body, '')).toThrow(expect.objectContaining(mistake));
});

test.each([
  ['throw new Error("no title")', 'no title'],
  ['throw "no title"', 'no title'],
  ['\nreturn doc.a.b', 'doc.a is undefined, so doc.a.b cannot be read (line 2)'],
  ['\n\nreturn doc.a()', 'TypeError: not a function (line 3)'],
  ['return Promise.resolve(1)', 'the script gives a Promise, which JSON cannot hold'],
])('%j fails with %j', async (body, message) => {
  await expect(run(body)).rejects.toMatchObject({ name: 'Fault', code: 'script', message });
});

test('runaway scripts fail only themselves', async () => {
  const runaways = [
    run('for (;;);', {}, { timeMs: 100 }),
    run(stuckInBuiltin, {}, { timeMs: 100 }),
    run('const all = []; for (;;) all.push(new Float64Array(1e5));'),
  ].map((running) => running.catch((fault) => fault.code));
  const numbers = Array.from({ length: 200 }, (_, index) => index);
  expect(await Promise.all(numbers.map((n) => run('return doc.n', { n })))).toEqual(numbers);
  expect(await Promise.all(runaways)).toEqual(['limit.scriptTime', 'limit.scriptTime', 'limit.scriptMemory']);
});

test('waiting for a thread does not count toward the time limit', async () => {
  const slow = Array.from({ length: 4 }, () => run('for (;;);', {}, { timeMs: 1500 }).catch((fault) => fault.code));
  expect(await run('return 1', {}, { timeMs: 1000 })).toBe(1);
  expect(new Set(await Promise.all(slow))).toEqual(new Set(['limit.scriptTime']));
});

test('a signal ends running and waiting scripts, and frees their threads', async () => {
  const controller = new AbortController();
  const options = { timeMs: 600_000, signal: controller.signal };
  const aborted = Array.from({ length: 9 }, () => run('for (;;);', {}, options).catch((reason) => reason));
  const after = run('return 1');
  controller.abort('cancelled');
  expect(new Set(await Promise.all(aborted))).toEqual(new Set(['cancelled']));
  expect(await after).toBe(1);
  await expect(run('return 1', {}, options)).rejects.toBe('cancelled');
});
