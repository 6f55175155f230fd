import { statSync } from 'node:fs';
import { runMillrace } from '../harness/millrace.js';
import { atMost, figure, quantity } from '../harness/report.js';
import { folderBytes, withScratch } from '../harness/scratch.js';
import { verifyOutput } from '../harness/verify.js';
import { withStub } from '../stub/control.js';
import { writeInput } from '../workload/input.js';
import { pipelineOf } from '../workload/pipelines.js';
import { embeddingOf } from '../workload/replies.js';

export const title = '1,000 documents embedded in cached batches of 32, with replies of 1,536 floats';

const callsPerThousandItems = 40;
const sentencesPerDocument = 4;

// All sentences differ, or the cache would save calls that batching is credited with.
const sentencesOf = (id) =>
  Array.from({ length: sentencesPerDocument }, (_, at) => `This is part ${at} of report ${id}.`);
const documentOf = (id) => ({ id, text: sentencesOf(id).join(' ') });

const embed = (item) => ({
  id: 'embed',
  http: { service: 'stub', path: '/embed', body: { input: '${batch}' } },
  batch: { item, size: 32, wait: '20ms', results: '${result.vectors}' },
  cache: true,
});
const pair = { id: 'pair', set: { text: '${item.text}', vector: '${steps.embed}' } };

const shapes = [
  {
    name: 'flat',
    itemsPerDocument: 1,
    steps: [{ ...embed('${doc.text}'), into: 'vector' }],
    expected: (id) => ({ ...documentOf(id), vector: embeddingOf(documentOf(id).text) }),
  },
  {
    name: 'forEach',
    itemsPerDocument: sentencesPerDocument,
    steps: [
      { id: 'sentences', chunk: { text: '${doc.text}', by: 'sentence' } },
      { id: 'each', forEach: { in: '${steps.sentences}', steps: [embed('${item.text}'), pair] }, into: 'chunks' },
    ],
    expected(id, found) {
      const chunks = sentencesOf(id).map((sentence, at) => {
        // A chunk may keep the space beside its sentence.
        const text = found.chunks?.[at]?.text?.trim() === sentence ? found.chunks[at].text : sentence;
        return { text, vector: embeddingOf(text) };
      });
      return { ...documentOf(id), chunks };
    },
  },
];

export async function run({ folder, scaled }) {
  const count = scaled(1000);
  const input = await writeInput(folder, count, { document: documentOf });
  const figures = [];
  for (const shape of shapes) {
    const [first, rerun] = await runTwice(shape, input, count);
    const items = count * shape.itemsPerDocument;
    const callsMax = Math.ceil((items * callsPerThousandItems) / 1000);
    figures.push(
      figure(`${shape.name}: calls`, first.calls, '', { target: atMost(callsMax), note: quantity(items, 'items') }),
      figure(`${shape.name}: wall time`, first.seconds, 's'),
      figure(`${shape.name}: data folder / output`, first.dataRatio, 'x', { target: atMost(2) }),
      figure(`${shape.name}, cached rerun: calls`, rerun.calls, '', { target: atMost(0) }),
      figure(`${shape.name}, cached rerun: wall time`, rerun.seconds, 's'),
      figure(`${shape.name}, cached rerun: data folder / output`, rerun.dataRatio, 'x', { target: atMost(2) }),
    );
  }
  return figures;
}

function runTwice({ steps, expected }, input, count) {
  async function runOnce(folder, stub) {
    const callsBefore = await stub.calls();
    const { output, data, seconds } = await runMillrace({ folder, input, pipeline: pipelineOf(stub, steps) });
    await verifyOutput(output, count, expected);
    return { seconds, calls: (await stub.calls()) - callsBefore, dataRatio: folderBytes(data) / statSync(output).size };
  }
  return withScratch((folder) =>
    withStub({}, async (stub) => [await runOnce(folder, stub), await runOnce(folder, stub)]),
  );
}
