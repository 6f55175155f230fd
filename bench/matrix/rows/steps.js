import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { countWords } from '../../workload/count-words.js';
import { documentOf } from '../../workload/documents.js';
import { annotate, postText, referenceSteps } from '../../workload/pipelines.js';

/** A row whose last step's output goes into the document. */
export function computing(label, count, step, resultOf, settings) {
  const work = async (doc, io) => ({ ...doc, result: await resultOf(doc, io) });
  return { label, count, steps: [{ id: 'only', ...step, into: 'result' }], work, ...settings };
}

export const reference = {
  count: 3000,
  steps: referenceSteps.map(annotate),
  async work(doc, io) {
    const result = { ...doc };
    for (const step of referenceSteps) result[step] = await io.post(`/${step}`, { text: doc.text });
    return result;
  },
};

const language = postText('language', '${doc.text}');
const languageOf = (text, io) => io.post('/language', { text });
const module = (name) => fileURLToPath(new URL(`../../workload/${name}`, import.meta.url));
const withItems = (id, size) => ({ id, items: Array.from({ length: size }, (_, at) => `item ${at} of ${id}`) });
const fanned = { size: 200, document: withItems, stepsEach: (size) => size };
const segmenter = new Intl.Segmenter('en', { granularity: 'sentence' });

/** Where chunks end is the product's choice; that they are several and give back the text is not. */
export function chunking(label, count, settings, rowSettings) {
  const squeeze = (text) => text.replace(/\s/g, '');
  const sentences = ({ text }) =>
    Array.from(text.matchAll(/.+/g)).flatMap((line) =>
      Array.from(segmenter.segment(line[0]), ({ segment, index }) => {
        const start = line.index + index;
        return { text: segment, start, end: start + segment.length };
      }),
    );
  function expected(doc, { result }) {
    const areSlices = result?.length > 1 && result.every(({ text, start, end }) => text === doc.text.slice(start, end));
    if (areSlices && squeeze(result.map(({ text }) => text).join('')) === squeeze(doc.text)) return { ...doc, result };
    throw new Error(`The chunks of document ${doc.id} do not make up its text`);
  }
  const step = { chunk: { text: '${doc.text}', ...settings } };
  return computing(label, count, step, sentences, { size: 1000, expected, ...rowSettings });
}

export const stepRows = {
  http: { ...reference, label: 'Three `http` calls' },
  'http-slow': {
    ...reference,
    ...{ label: 'Three calls of 50 ms', count: 1000, inFlight: 1024 },
    service: { kind: 'slow', serviceMs: 50, watchMs: 3_600_000 },
  },
  'http-batched': {
    ...computing(
      '`http` with `batch`, 32 a call',
      8000,
      {
        http: { service: 'stub', path: '/many', body: { texts: '${batch}' } },
        batch: { item: '${doc.text}', size: 32, wait: '20ms', results: '${result}' },
      },
      (doc, io) => io.postTogether(doc.text),
    ),
    callsEachMax: 1 / 4,
  },
  'http-cached': {
    ...computing('`http` with `cache`, nine in ten known', 6000, { ...language, cache: true }, ({ text }, io) =>
      io.once(text, () => languageOf(text, io)),
    ),
    document: (id) => ({ ...documentOf(id % 10 === 0 ? id : Math.floor(id / 20) * 10), id }),
    callsEachMax: 1 / 4,
  },
  library: { ...reference, label: "Three calls through the library's `run`", program: 'library.js' },
  function: computing('`function`', 8000, { function: `${module('count-words.js')}#countWords` }, countWords),
  script: computing('`script`', 4000, { script: "return doc.text.split(' ').length;" }, countWords, { size: 1000 }),
  'set-regex': computing(
    '`set` with a regular expression',
    4000,
    { set: "${doc.text.replace(/\\s+/g, ' ')}" },
    ({ text }) => text.replace(/\s+/g, ' '),
    { size: 1000 },
  ),
  'set-sandbox': computing(
    '`set` that needs the sandbox',
    2000,
    { set: "${doc.text.split(' ').sort()[0]}" },
    ({ text }) => text.split(' ').sort()[0],
  ),
  switch: computing(
    'A call in a `switch`',
    5000,
    { switch: [{ when: '${doc.id % 2 === 0}', steps: [language] }, { steps: [postText('topics', '${doc.text}')] }] },
    ({ id, text }, io) => io.post(id % 2 === 0 ? '/language' : '/topics', { text }),
  ),
  parallel: computing(
    'Three calls in `parallel`',
    2500,
    { parallel: Object.fromEntries(referenceSteps.map((id) => [id, [postText(id, '${doc.text}')]])) },
    async ({ text }, io) =>
      Object.fromEntries(await Promise.all(referenceSteps.map(async (id) => [id, await io.post(`/${id}`, { text })]))),
    { stepsEach: () => referenceSteps.length },
  ),
  forEach: computing(
    '`forEach`: a call for each of 200 items',
    30,
    { forEach: { in: '${doc.items}', steps: [postText('language', '${item}')] } },
    ({ items }, io) => Promise.all(items.map((item) => languageOf(item, io))),
    fanned,
  ),
  split: {
    ...{ ...fanned, label: '`split`: a call for each of 200 copies', count: 30, splits: true },
    steps: [{ id: 'copies', split: { in: '${doc.items}', as: 'item' } }, postText('language', '${item}')],
    output: { id: '${doc.id}', language: '${steps.language}' },
    work: ({ id, items }, io) => Promise.all(items.map(async (item) => ({ id, language: await languageOf(item, io) }))),
  },
  loop: computing(
    '`loop`: 20 turns of a call',
    300,
    { loop: { steps: [postText('language', 'turn ${index} of ${doc.id}')], until: '${index + 1 === doc.turns}' } },
    async ({ id, turns }, io) => {
      let last;
      for (let turn = 0; turn < turns; turn++) last = await languageOf(`turn ${turn} of ${id}`, io);
      return last;
    },
    { size: 20, document: (id, turns) => ({ id, turns }), stepsEach: (turns) => turns },
  ),
  call: computing(
    '`call` of a pipeline with one call',
    4000,
    { call: { pipeline: './called.yaml' } },
    ({ text }, io) => languageOf(text, io),
    { called: { steps: [language], output: '${steps.language}' } },
  ),
  wait: {
    ...{ label: '`wait` for 20 ms', count: 5000, inFlight: 1024 },
    steps: [{ id: 'pause', wait: { for: '20ms' } }],
    work: (doc) => sleep(20, doc),
    expected: (doc) => doc,
  },
  chunk: chunking('`chunk` by sentence', 4000, { by: 'sentence' }),
  catalog: computing(
    '`catalog`',
    2500,
    { catalog: { id: 'set-${doc.id}', title: '${doc.text.slice(0, 40)}', description: '${doc.text.slice(0, 200)}' } },
    ({ id }) => ({ id: `set-${id}` }),
  ),
};
