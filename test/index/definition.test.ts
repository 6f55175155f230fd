import { expect, test } from 'vitest';
import { definePipeline } from '../../src/pipeline/define.js';
import { indexing } from './opensearch.js';

const pipelineOf = (index, step = {}) => indexing('http://127.0.0.1:9200', { name: 'texts', ...index }, { step });

test.each([
  [{ document: {}, documents: [] }, {}, 'not both'],
  [{ service: 'serch' }, {}, 'unknown service "serch"'],
  [{ id: '${item.id}' }, {}, 'exists only in the steps of a forEach'],
  [{}, { cache: true }, 'never cached'],
  [{}, { batch: { item: 1 } }, 'bulk: {size, wait}'],
])('refuses an index step with %j and %j', async (index, step, message) => {
  await expect(definePipeline(pipelineOf(index, step))).rejects.toThrow(message);
});

test("refuses to give a forEach's items one id by default", async () => {
  const { services, steps } = pipelineOf({});
  const pipeline = { services, steps: [{ id: 'each', forEach: { in: '${doc.parts}', steps } }] };
  await expect(definePipeline(pipeline)).rejects.toThrow('needs an "id" for each item');
});

test("the bulk's size does not make another batch of a run, but the index's name does", async () => {
  const identity = async (index) => (await definePipeline(pipelineOf(index))).identity;
  expect(await identity({ bulk: { size: 7 } })).toBe(await identity({}));
  expect(await identity({ name: 'other' })).not.toBe(await identity({}));
});
