import { expect, test } from 'vitest';
import { definePipeline } from '../../src/index.js';

const env = { NLP_URL: 'http://127.0.0.1:1', EMPTY: '' };

const mistakesIn = (text) =>
  definePipeline(text, { env }).then(
    () => [],
    ({ mistakes }) => mistakes.map(({ line, column, message }) => `${line}:${column} ${message}`),
  );

/** `‸` marks where the one mistake must be reported. */
async function expectMistake(marked, advice) {
  const before = marked.slice(0, marked.indexOf('‸')).split('\n');
  const [mistake, ...others] = await mistakesIn(marked.replace('‸', ''));
  expect(mistake).toMatch(new RegExp(`^${before.length}:${before.at(-1).length + 1} `));
  expect(mistake).toContain(advice);
  expect(others).toEqual([]);
}

const withStep = (step) => `services:
  nlp: { url: "\${env.NLP_URL}" }
steps:
  - { id: first, set: 1 }
  - { id: two-words, set: 2 }
  - id: middle
    ${step.replaceAll('\n', '\n    ')}
  - { id: last, set: 3 }
`;

test.each([
  ['set: { text: ‸${doc.text} }', 'as in "${doc.text}"'],
  ['set: [‸${doc.a}, ${doc.b}]', 'as in "${doc.a}"'],
  ['set: { text: Hello ‸${doc.text}, n: 1 }', 'as in "Hello ${doc.text}"'],
  ['http: { service: "nlp", path: /x/‸${doc.id}/text }', 'as in "/x/${doc.id}/text"'],
  ["set: ‸${doc.a ? 'x' : 'y'}", `as in "\${doc.a ? 'x' : 'y'}"`],
  ['set: ‸${doc.a ? "x" : "y"}', `as in '\${doc.a ? "x" : "y"}'`],
  ['set:\n  - ‸${doc.a ? 1 : 2}', 'in quotes'],
  ['set: ‸${{ a: 1 }}', 'as in "${{ a: 1 }}"'],
  ["set: ${doc.a + ' ‸#' + doc.b}", 'comment'],
  ['set: Issue ‸#${doc.id}', 'comment'],
  ['set: ‸#${doc.id}', 'comment'],
  ['set: 1\nwhen: ‸!${doc.a}', '"${!doc.a}"'],
  ['set: 1\nwhen: ‸! ${doc.a}', '"${!doc.a}"'],
  ['set: 1\nwhen: ‸!doc.a', '"${!doc.a}"'],
  ['set: "${doc.lang === "‸en"}"', 'the other kind inside'],
  ["set: { a: '${doc['‸x']}' }", 'the other kind inside'],
  ['set: "${doc.a}" ‸and more', 'put the whole value in quotes'],
  ['set: "${doc.text.split(/‸\\s+/)}"', 'single quotes'],
  ['set: ‸"${/a{2}\\b/.test(doc.text)}"', 'single quotes'],
  ['set: ‸"${doc.text.split(\'\\n\')}"', 'single quotes'],
  ['set: {‸{ doc.text }}', '"${...}"'],
  ['set: ‸${doc.a', 'no closing brace'],
])('YAML misreads %j', (step, advice) => expectMistake(withStep(step), advice));

test.each([
  ['‸htp: { service: nlp }', 'did you mean "http"?'],
  ['http: { service: nlp, ‸pth: /x }', 'did you mean "path"?'],
  ['http: { service: nlp, ‸into: x }', 'belongs to the step, beside "http"'],
  ['http: { service: nlp }\n‸body: { a: 1 }', 'belongs within "http"'],
  ['http: { service: ‸npl }', 'did you mean "nlp"?'],
  ['set: ${‸steps.frist}', 'did you mean "first"?'],
  ['set: ${‸steps.last}', 'comes later'],
  ['set: ${‸steps.two-words}', "steps['two-words']"],
  ['set: ${‸first.x}', 'did you mean steps.first?'],
  ['set: ${‸env.NLP_URL}', 'only in "services"'],
  ['set: ${‸result.x}', 'only in "pick"'],
  ['set: 1\nwhen: ‸doc.ok', '"${doc.ok}"'],
  ['set: 1\nwhen: ‸${doc.a} && ${doc.b}', '"${doc.a && doc.b}"'],
  ["set: 1\nwhen: ${doc.lang ‸= 'en'}", '"==="'],
  ['set: 1\n‸set: 2', 'stands twice'],
  ['http: { service: nlp }\ntimeout: ‸30', 'such as 250ms'],
  ['http: { service: nlp }\nretry: ‸3', 'must be a mapping, not a number'],
  ['http: { service: nlp }\nonError: ‸skip', 'fail or continue'],
  ['http: { service: nlp }\ncache: ‸yes', 'true or false'],
  ['http: { service: nlp }\npick: ‸result.x', '"${result.x}"'],
  ['http: { service: nlp, query: ‸"a=${doc.a}" }', 'as a mapping'],
  ['http: { service: nlp, body: ‸\'{"a": "${doc.a}"}\' }', 'as a mapping'],
  ['http: { service: nlp, headers: { proxy-authorization: ‸x } }', 'go in its URL'],
  ['http: { service: nlp, ‸poll: { path: /y } }', '"until" is missing'],
  ['http: { url: ‸"localhost:80/x" }', 'http://'],
])('a step has %j', (step, advice) => expectMistake(withStep(step), advice));

test.each([
  ['url: ${‸env.NLP_ULR}', 'NLP_ULR is not set; export NLP_ULR=... first, or did you mean NLP_URL?'],
  ['url: ${‸env.EMPTY}', 'EMPTY is empty'],
  ['url: ${‸env.NONE?.trim()}', 'NONE is not set'],
  ["url: http://127.0.0.1/${‸env.NONE + '?a'}", 'NONE is not set'],
  ['url: ${‸NLP_URL}', 'did you mean env.NLP_URL?'],
  ['url: ‸$NLP_URL', 'write ${env.NLP_URL}'],
  ['url: ‸${env.NLP_URL:-x}', '??'],
  ['url: ‸127.0.0.1:80', 'http://'],
  ['url: ${env.NLP_URL}\n    rate: ‸200', 'such as 200/s'],
  ['url: ${env.NLP_URL}\n    tls: { ca: ‸none.pem }', 'neither PEM text nor a file'],
])('a service has %j', (service, advice) =>
  expectMistake(`services:\n  nlp:\n    ${service}\nsteps: [{ id: a, http: { service: nlp } }]`, advice),
);

test.each([
  ['name:‸\u00a0sample\nsteps: []', 'no-break space'],
  ['‸```yaml\nsteps: []\n```', 'remove the ```'],
])('a pasted file is %j', expectMistake);

test('a slip in JSON is not blamed on an expression in quotes', async () => {
  expect(await mistakesIn('{"steps": [{"id": "a" "set": "${doc.a}"}]}')).toEqual([expect.stringContaining('bad YAML')]);
});

test.each([
  'set: ${doc.a} # not ${doc.b}',
  'set: 1 #was: ${doc.b}',
  '# set: { a: ${doc.b} }\nset: "# ${doc.a}"',
  "set: ${doc.a ?? 'x'} and $${literal}",
  'set: |\n  Say: ${doc.a ? "x" : \'y\'} #1\n  ! {"a": 1}',
  'set: 1\nwhen: >\n  ${doc.a > 1 &&\n    [1].some((each) => each === doc.b)}',
  'set: \'${doc.text.split(/\\b\\s+/).join("\\n")}\'',
  'set: !!str 007',
  'http: &call { service: nlp, path: /a }\n',
  'set: { a: &shared { x: 1 }, b: *shared, c: { <<: *shared, y: "${doc.y}" } }',
  'http: { service: nlp, query: "${doc.filters}", body: "[draft] ${doc.text}" }',
])('no false alarm for %j', async (step) => {
  expect(await mistakesIn(withStep(step))).toEqual([]);
  expect(await mistakesIn(withStep(step).replaceAll('\n', '\r\n'))).toEqual([]);
});

test('an id is no longer than an index of PostgreSQL takes', () =>
  expectMistake(`steps: [{ id: ‸${'a'.repeat(201)}, set: 1 }]`, '200'));
