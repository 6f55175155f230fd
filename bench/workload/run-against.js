import { runMillrace } from '../harness/millrace.js';
import { atMost, figure } from '../harness/report.js';
import { withScratch } from '../harness/scratch.js';
import { verifyAndCountMissing } from '../harness/verify.js';
import { withStub } from '../stub/control.js';
import { documentOf } from './documents.js';
import { writeInput } from './input.js';
import { annotate, annotated, pipelineOf } from './pipelines.js';

/** Takes `count` documents through one call to a difficult stub. Returns the run, the stub's report and the failures. */
export function runAgainst(behaviour, count, serviceSettings) {
  return withScratch((folder) =>
    withStub(behaviour, async (stub) => {
      const input = await writeInput(folder, count);
      const pipeline = pipelineOf(stub, [annotate('language')], serviceSettings);
      const run = await runMillrace({ folder, input, pipeline, mayFail: true });
      const failed = await verifyAndCountMissing(run.output, count, (id) => annotated(documentOf(id), ['language']));
      if (failed > 0 && run.status === 0) throw new Error(`${failed} documents are missing, yet the run succeeded`);
      return { ...run, ...(await stub.report()), failed };
    }),
  );
}

export function noFailures({ failed }, label = 'documents failed') {
  return figure(label, failed, '', { target: atMost(0) });
}
