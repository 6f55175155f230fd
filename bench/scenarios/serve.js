import { atLeast, atMost, figure } from '../harness/report.js';
import { median } from '../harness/statistics.js';
import { peers } from '../peers/catalog.js';
import { contest } from '../peers/contest.js';
import { startMillraceServer } from '../peers/millrace-server.js';
import { referencePipeline } from '../workload/pipelines.js';

export const title = 'the reference workload, one document per HTTP request that waits for its result';

const millrace = {
  label: 'Millrace',
  program: 'millrace-wait.js',
  trialCount: 9000,
  startServer: (folder, stub) => startMillraceServer(folder, referencePipeline(stub)),
};

export async function run(options) {
  const rules = { target: atLeast(3), workload: { loneCount: options.scaled(300) } };
  const { runners, figures } = await contest(millrace, { name: 'restate', ...peers.restate }, options, rules);
  const latencies = runners.map(({ label, results }) =>
    figure(`${label}, one idle document`, Math.min(...results.map(({ loneMs }) => median(loneMs))), 'ms', {
      note: 'the median of the best round',
    }),
  );
  const [ours, theirs] = latencies;
  const ratio =
    theirs && figure('Millrace / Restate, latency', ours.value / theirs.value, 'x', { target: atMost(0.5) });
  return [...figures, ...latencies, ...(ratio ? [ratio] : [])];
}
