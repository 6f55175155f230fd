import { expect, test } from 'vitest';
import { startStub } from '../support/stub.js';
import { confProject, runModule, service } from './conf.js';
// A pattern, a text, and group 1 as OpenJDK 17 finds it.
import cases from './regex-cases.json' with { type: 'json' };

const parsing = (pattern) => ({ 'response.string.parse': pattern });

test('patterns find what they find in Java', async () => {
  const stub = await startStub(({ query }) => cases[query.n][1]);
  const modules = cases.map(([pattern], n) => [
    `rest_${n}`,
    service(stub, { ...parsing(pattern), requestUrl: `?n=${n}`, outputField: `${n}` }),
  ]);
  const { output, failures } = await confProject(Object.fromEntries(modules)).run();
  expect(failures).toEqual([]);
  expect(cases.map(([pattern, text], n) => [pattern, text, output[0][n] ?? null])).toEqual(cases);
});

test.each([
  ['a(?:b)', /needs a group/],
  ['(a', /never closed/],
  ['([a)', /never closed/],
  ['a)', /closes nothing/],
  ['{(a)}', /nothing to repeat/],
  ['(a{3,1})', /cannot be used/],
  ['(\\y)', /not a known escape/],
  ['(a)\\2', /no earlier group/],
  ['(\\p{InGreek})', /not supported/],
  ['(?U)(a)', /not supported/],
])('%s is a mistake', async (pattern, message) => {
  const project = confProject({ rest_a: service({ port: 1 }, parsing(pattern)) });
  expect(await project.mistakes()).toEqual([expect.stringMatching(message)]);
});

test('a pattern that would backtrack for ever gives its answer', async () => {
  const stub = await startStub(() => `${'a'.repeat(20_000)}!`);
  expect(await runModule(stub, parsing('^(a+)+$'))).toMatchObject({ output: [{ id: 1 }], failed: 0 });
});

test('with a lookahead it fails that record alone, and the call is not repeated', async () => {
  const stub = await startStub(({ query }) => query.t);
  const records = [{ t: `${'a'.repeat(60)}!` }, { t: 'ab' }];
  const result = await runModule(stub, { ...parsing('^(a+)+(?=b)'), requestUrl: '?t=${t}' }, records);
  expect(result).toMatchObject({ output: [{ out: 'a' }], failures: [{ line: 1, code: 'limit.regex' }] });
  expect(stub.calls).toHaveLength(2);
});
