import { atLeast } from '../harness/report.js';
import { peers } from '../peers/catalog.js';
import { contest } from '../peers/contest.js';
import { startMillraceServer } from '../peers/millrace-server.js';
import { referenceSteps } from '../workload/pipelines.js';

export const title =
  'the reference workload with its three POSTs made by a worker, and with handlers that call nothing';

const steps = referenceSteps.map((id) => ({
  id,
  worker: { queue: 'annotate', input: { text: '${doc.text}' } },
  into: id,
}));

const millrace = {
  label: 'Millrace',
  program: 'millrace-pull.js',
  trialCount: 6000,
  startServer: (folder) => startMillraceServer(folder, { name: 'bench', steps }),
};

export async function run(options) {
  const figures = [];
  for (const callsNothing of [false, true]) {
    const rules = { target: atLeast(1.5), workload: { callsNothing } };
    const outcome = await contest(millrace, { name: 'bullmq', ...peers.bullmq }, options, rules);
    const prefix = callsNothing ? 'no calls' : 'three POSTs';
    figures.push(...outcome.figures.map((each) => ({ ...each, label: `${prefix}: ${each.label}` })));
  }
  return figures;
}
