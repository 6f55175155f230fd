// Variations on the reference workload. Each changes one thing, so its speed beside the baseline is that thing's cost.
import { createReadStream } from 'node:fs';
import { countWords } from './count-words.js';
import { annotate, annotated, referenceSteps } from './pipelines.js';

const calls = referenceSteps.map(annotate);
const [firstCall, secondCall, thirdCall] = calls;

export const baseline = {
  label: 'JSON Lines (baseline)',
  count: 20_000,
  steps: calls,
  expected: (document) => annotated(document),
};

function withExtraStep(label, step, resultOf) {
  return {
    label,
    steps: [...calls, { id: 'extra', ...step, into: 'extra' }],
    expected: (document, found) => ({ ...annotated(document), extra: resultOf(document, found.extra) }),
  };
}

async function* readCsv(file) {
  const { parse } = await import('csv-parse');
  for await (const { error, ...row } of createReadStream(file).pipe(parse({ columns: true, bom: true }))) {
    yield error ? { error } : row;
  }
}

const columnPerStep = (cellOf) => Object.fromEntries(referenceSteps.map((step) => [step, cellOf(step)]));

/** Where sentences end is the product's choice; that they are several and give back the text is not. */
function checkedSentences({ id, text }, chunks) {
  const squeeze = (value) => value.replace(/\s/g, '');
  const areSlices = chunks?.length > 1 && chunks.every((chunk) => chunk.text === text.slice(chunk.start, chunk.end));
  if (areSlices && squeeze(chunks.map((chunk) => chunk.text).join('')) === squeeze(text)) return chunks;
  throw new Error(`The sentences of document ${id} do not make up its text`);
}

export const features = {
  csv: {
    label: 'CSV in and out',
    format: 'csv',
    outputName: 'out.csv',
    output: { id: '${doc.id}', text: '${doc.text}', ...columnPerStep((step) => `\${doc.${step}.head}`) },
    read: readCsv,
    expected(document) {
      const result = annotated(document);
      return { id: String(document.id), text: document.text, ...columnPerStep((step) => result[step].head) };
    },
  },
  array: { label: 'JSON array in', format: 'json' },
  gzip: { label: 'gzip in', format: 'jsonl.gz' },
  pipes: { label: 'stdin to stdout', piped: true },
  expression: withExtraStep('plus a regex replace', { set: "${doc.text.replace(/\\s+/g, ' ')}" }, ({ text }) =>
    text.replace(/\s+/g, ' '),
  ),
  script: withExtraStep('plus a script step', { script: "return doc.text.split(' ').length;" }, (doc) =>
    countWords(doc),
  ),
  function: {
    ...withExtraStep('plus a function step', { function: './count-words.mjs#countWords' }, (doc) => countWords(doc)),
    modules: { 'count-words.mjs': new URL('./count-words.js', import.meta.url) },
  },
  chunk: withExtraStep('plus chunk by sentence', { chunk: { text: '${doc.text}', by: 'sentence' } }, checkedSentences),
  parallel: {
    label: 'the calls in parallel',
    steps: [{ id: 'all', parallel: Object.fromEntries(calls.map((call, at) => [`branch${at}`, [call]])) }],
  },
  switch: {
    label: 'a call inside a switch',
    steps: [
      firstCall,
      { id: 'route', switch: [{ when: '${doc.id < 1000}', steps: [secondCall] }, { steps: [annotate('topics')] }] },
      thirdCall,
    ],
    expected: (document) =>
      annotated(document, [firstCall.id, document.id < 1000 ? secondCall.id : 'topics', thirdCall.id]),
  },
  '100kb': { label: 'documents of 100 KB', count: 2000, textLength: 100_000 },
};
