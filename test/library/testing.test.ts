import { fileURLToPath } from 'node:url';
import { testPipeline } from 'millrace/testing';
import { expect, test } from 'vitest';
import { createProject } from '../support/project.js';
import { startStub } from '../support/stub.js';

const example = (name) => fileURLToPath(new URL(`../../examples/${name}/pipeline.yaml`, import.meta.url));

test('replies are values or functions, and the calls are recorded', async () => {
  const { outputs, calls } = await testPipeline(example('reviews'), {
    documents: [{ text: 'It leaks.', stars: 3 }],
    replies: {
      language: { language: 'en' },
      sentiment: ({ doc }) => ({ label: doc.stars < 4 ? 'negative' : 'positive' }),
    },
  });
  expect(outputs).toMatchObject([{ route: 'support' }]);
  expect(calls[1]).toMatchObject({
    step: 'sentiment',
    request: { method: 'POST', path: '/sentiment', body: { language: 'en' } },
  });
});

test('batched and polled steps take a reply too', async () => {
  const embedded = await testPipeline(example('embeddings'), {
    documents: [
      { id: 1, text: 'Rye.' },
      { id: 2, text: 'Spelt.' },
    ],
    replies: { embed: ({ batch }) => ({ data: batch.map((text) => ({ embedding: [text.length] })) }) },
  });
  expect(embedded.outputs.map(({ passages }) => passages[0].vector)).toEqual([[4], [6]]);
  const converted = await testPipeline(example('conversion'), {
    documents: [{ name: 'a.html', html: '<h1>A</h1>' }],
    replies: { convert: { document: { md_content: '# A' } } },
  });
  expect(converted.outputs).toEqual([{ name: 'a.html', markdown: '# A' }]);
});

test('needs no variables, and skips waits, delays and rates', async () => {
  const api = { url: '${env.API}', headers: { 'x-api-key': '${env.KEY}' }, rate: '1/d', retry: { delay: '1d' } };
  const steps = [
    { id: 'pause', wait: { for: '1d' } },
    { id: 'ask', http: { service: 'api' }, expect: '${output > 2}', into: 'n' },
  ];
  let n = 0;
  const ask = () => (++n === 1 ? Promise.reject(new Error('down')) : n);
  const { outputs } = await testPipeline({ services: { api }, steps }, { documents: [{}], replies: { ask } });
  expect(outputs).toEqual([{ n: 3 }]);
});

test('a request with no reply fails its document and is not sent, in a called pipeline too', async () => {
  const stub = await startStub(() => ({}));
  const { folder } = createProject({ 'inner.yaml': { steps: [{ id: 'ask', http: { url: stub.url }, into: 'ask' }] } });
  const definition = { steps: [{ id: 'a', call: { pipeline: 'inner' }, into: '.' }] };
  const { results } = await testPipeline(definition, { folder, documents: [{}] });
  expect(results).toMatchObject([{ status: 'failed', error: { code: 'canned' } }]);
  const { outputs } = await testPipeline(definition, { folder, documents: [{}], replies: { 'inner.ask': 1 } });
  expect(outputs).toEqual([{ ask: 1 }]);
  expect(stub.calls).toEqual([]);
});

test('a function runs unless it has a reply, and a reply for no step is refused', async () => {
  const definition = { steps: [{ id: 'work', function: () => 'real', into: 'work' }] };
  const outputsWith = async (replies) => (await testPipeline(definition, { documents: [{}], replies })).outputs;
  expect(await outputsWith({})).toEqual([{ work: 'real' }]);
  expect(await outputsWith({ work: 'canned' })).toEqual([{ work: 'canned' }]);
  await expect(outputsWith({ wrok: 1 })).rejects.toThrow(/"wrok".*work/);
});
