import { runMillrace } from '../harness/millrace.js';
import { withScratch } from '../harness/scratch.js';
import { expectEqual, verifyOutput } from '../harness/verify.js';
import { withStub } from '../stub/control.js';
import { documentOf } from './documents.js';
import { writeInput } from './input.js';
import { annotated, referencePipeline, referenceSteps } from './pipelines.js';

/** Takes `count` documents through the reference pipeline with the command, on a fresh data folder, and verifies them. */
export function runReference(count, textLength, pipelineFor = referencePipeline, flags = []) {
  const document = (id) => documentOf(id, textLength);
  return withScratch((folder) =>
    withStub({}, async (stub) => {
      const input = await writeInput(folder, count, { document });
      const run = await runMillrace({ folder, input, pipeline: pipelineFor(stub, folder), flags });
      await verifyOutput(run.output, count, (id) => annotated(document(id)));
      const { arrivalsMs } = await stub.report();
      const steps = count * referenceSteps.length;
      expectEqual('number of calls', arrivalsMs.length, steps);
      return { ...run, arrivalsMs, steps, stepsPerSecond: steps / run.seconds };
    }),
  );
}
