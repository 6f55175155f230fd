import { copyFileSync } from 'node:fs';
import { join } from 'node:path';
import { runMillrace } from '../harness/millrace.js';
import { chosen } from '../harness/options.js';
import { figure, progress, quantity } from '../harness/report.js';
import { withScratch } from '../harness/scratch.js';
import { verifyOutput } from '../harness/verify.js';
import { withStub } from '../stub/control.js';
import { documentOf } from '../workload/documents.js';
import { baseline, features } from '../workload/features.js';
import { writeInput } from '../workload/input.js';
import { pipelineOf } from '../workload/pipelines.js';

export const title = 'the reference workload with one thing changed at a time';

export async function run({ scaled, features: names = Object.keys(features) }) {
  const variants = chosen('feature', names, Object.keys(features)).map((name) => ({ ...baseline, ...features[name] }));
  const results = [];
  for (const variant of [baseline, ...variants]) {
    progress(variant.label);
    results.push(await measure(variant, scaled(variant.count)));
  }
  return results.map(({ label, documentsPerSecond, peakMegabytes }) => {
    const ratio = documentsPerSecond / results[0].documentsPerSecond;
    const note = `${ratio.toFixed(2)}x the baseline, ${quantity(peakMegabytes, 'MB')}`;
    return figure(label, documentsPerSecond, 'documents/s', { note });
  });
}

function measure({ label, steps, output, modules = {}, format, textLength, outputName, piped, expected, read }, count) {
  const document = (id) => documentOf(id, textLength);
  return withScratch((folder) =>
    withStub({}, async (stub) => {
      for (const [name, source] of Object.entries(modules)) copyFileSync(source, join(folder, name));
      const input = await writeInput(folder, count, { format, document });
      const pipeline = { ...pipelineOf(stub, steps), output };
      const result = await runMillrace({ folder, input, pipeline, outputName, piped });
      await verifyOutput(result.output, count, (id, found) => expected(document(id), found), read);
      return { label, documentsPerSecond: count / result.seconds, peakMegabytes: result.peakMegabytes };
    }),
  );
}
