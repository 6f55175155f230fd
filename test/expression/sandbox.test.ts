import { execFileSync } from 'node:child_process';
import { describe, expect, test } from 'vitest';
import { evaluate, faultOf, sandboxed } from './helpers.js';

const megabyte = 1024 * 1024;
const run = (body) => `\${(() => { ${body} })()}`;

describe('limits', () => {
  const time = ['limit.expressionTime', { expressionMs: 100 }, 'time limit of 100 ms (limits.expressionTime)'];
  const memory = [
    'limit.expressionMemory',
    { expressionMemoryBytes: 32 * megabyte },
    '32 MB (limits.expressionMemory)',
  ];
  const nesting = ['limit.nesting', {}, 'nesting limit'];
  const size = ['limit.documentSize', { documentBytes: 10_000 }, '(limits.documentSize)'];
  const doc = { list: Array.from({ length: 2000 }, (_, index) => index), text: 'é'.repeat(3000) };

  test.each([
    [run('for (;;) try { for (;;); } catch {}'), ...time],
    ['${/(a+)+$/.test("a".repeat(60) + "b")}', ...time],
    ['${"a".repeat(4e6).indexOf("a".repeat(1e6) + "b")}', ...time],
    ['${Array(2e5).fill("a".repeat(1e6)).sort().length}', ...time],
    ['${doc.list.some((a) => doc.list.some((b) => doc.list.some((c) => a + b + c < 0)))}', ...time],
    [run('const all = []; for (;;) all.push(new Uint8Array(1e6));'), ...memory],
    [run('const all = []; for (;;) try { all.push({ all }); } catch {}'), ...memory],
    ['${new ArrayBuffer(2 ** 31 - 1).byteLength}', ...memory],
    ['${"x".repeat(2 ** 30).length}', ...memory],
    ['${doc.list.map(() => doc.list.map(() => doc.text).join()).length}', ...memory],
    [run('const deeper = () => deeper() + 1; return deeper();'), ...nesting],
    ['${JSON.parse("[".repeat(1e6))}', ...nesting],
    ['${JSON.parse("[".repeat(501) + "]".repeat(501))}', ...nesting],
    [run('const loop = {}; loop.loop = loop; return loop;'), ...nesting],
    ['${doc.list.slice(0, 100).map(() => doc)}', ...size],
    ['${doc.text + doc.text}', ...size],
    ['${doc.text}${doc.text}', ...size],
    ['${doc.text.repeat(2)}', ...size],
    ['${Array(1e9)}', ...size],
  ])('%s fails with %s, and the next evaluation works', (template, code, limits, words) => {
    expect(faultOf(() => evaluate(template, doc, limits))).toEqual({ code, message: expect.stringContaining(words) });
    expect(evaluate(sandboxed('doc.list.length'), doc)).toBe(2000);
  });

  test('each evaluation has its own memory limit, whatever ran before', () => {
    const allocate = (limit) =>
      evaluate('${new Uint8Array(4e7).length}', {}, { expressionMemoryBytes: limit * megabyte });
    expect(allocate(64)).toBe(4e7);
    expect(faultOf(() => allocate(32)).code).toBe('limit.expressionMemory');
    expect(allocate(64)).toBe(4e7);
  });

  test('an input past the memory limit fails by name', () => {
    const large = () =>
      evaluate('${/b/.test(doc.text)}', { text: 'a'.repeat(3e6) }, { expressionMemoryBytes: megabyte });
    expect(faultOf(large).code).toBe('limit.expressionMemory');
    expect(evaluate(sandboxed('1'))).toBe(1);
  });

  test('a value at the nesting limit passes, and one level more does not', () => {
    const deep = JSON.parse(`${'['.repeat(500)}${']'.repeat(500)}`);
    expect(evaluate(sandboxed('doc'), deep)).toEqual(deep);
    expect(faultOf(() => evaluate('${[doc]}', deep)).code).toBe('limit.nesting');
  });
});

describe('isolation', () => {
  test('no evaluation sees what another left', () => {
    const look = '[typeof counter, [].extra ?? null, "a".trim(), typeof JSON.parse]';
    const meddle = run(
      `const seen = ${look}; counter = 1; Array.prototype.extra = 2; String.prototype.trim = () => "x";
      delete JSON.parse; Promise.resolve().then(() => { counter = 2; }); return seen;`,
    );
    for (const template of [meddle, meddle, sandboxed(look)]) {
      expect(evaluate(template)).toEqual(['undefined', null, 'a', 'function']);
    }
  });

  test('more sources than are kept compiled all give their own value', () => {
    const numbers = Array.from({ length: 120 }, (_, index) => index);
    const template = numbers.map((number) => sandboxed(`${number} /* ${'x'.repeat(number * 500)} */`));
    expect([evaluate(template), evaluate(template)]).toEqual([numbers, numbers]);
  });

  test('the scope is not changed', () => {
    const doc = { list: [3, 1, 2] };
    expect(evaluate('${doc.list.sort()}', doc)).toEqual([1, 2, 3]);
    expect(doc).toEqual({ list: [3, 1, 2] });
  });

  test("constructors lead to the sandbox's own globals", () => {
    expect(evaluate('${doc.list.constructor.constructor("return typeof process")()}', { list: [] })).toBe('undefined');
  });
});

test("the threads ignore the parent's flags and time zone, and let it exit once scripts are done", () => {
  const program = `
    import { testPipeline } from '#dist/testing.js';
    const steps = [{ id: 'hour', set: '\${new Date(0).getHours()}' }, { id: 'seven', script: 'return 7', timeout: '10m' }];
    const { outputs } = await testPipeline({ steps, output: '\${steps.hour}\\n\${steps.seven}' }, { documents: [{}] });
    console.log(outputs[0]);`;
  const options = { encoding: 'utf8', timeout: 60_000, env: { TZ: 'Asia/Tokyo' } };
  expect(execFileSync(process.execPath, ['--input-type=module', '-e', program], options)).toBe('0\n7\n');
});
