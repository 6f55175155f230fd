import { startMeasuredNode } from '../harness/measure.js';
import { runMillrace } from '../harness/millrace.js';
import { atMost, figure } from '../harness/report.js';
import { withScratch } from '../harness/scratch.js';
import { median } from '../harness/statistics.js';
import { verifyOutput } from '../harness/verify.js';
import { withStub } from '../stub/control.js';
import { documentOf } from '../workload/documents.js';
import { writeInput } from '../workload/input.js';
import { annotated, referencePipeline } from '../workload/pipelines.js';

export const title = 'one document on a fresh data folder, start to exit';

const repeats = 15;

export async function run({ folder }) {
  const input = await writeInput(folder, 1);
  const empty = [];
  const millrace = [];
  await withStub({}, async (stub) => {
    for (let repeat = 0; repeat < repeats; repeat++) {
      // Unprobed, since the probe would load the module loader into the empty process too.
      empty.push((await startMeasuredNode(['--eval', ''], { folder, probed: false }).measured).seconds);
      millrace.push(await timeOneDocument(stub, input));
    }
  });
  const note = `median of ${repeats}`;
  return [
    figure('empty Node.js process', median(empty), 's', { note }),
    figure('Millrace', median(millrace), 's', { note }),
    figure('difference', median(millrace) - median(empty), 's', { target: atMost(0.4) }),
  ];
}

function timeOneDocument(stub, input) {
  return withScratch(async (folder) => {
    const { output, seconds } = await runMillrace({ folder, input, pipeline: referencePipeline(stub), probed: false });
    await verifyOutput(output, 1, (id) => annotated(documentOf(id)));
    return seconds;
  });
}
