import { figure } from '../harness/report.js';
import { noFailures, runAgainst } from '../workload/run-against.js';

export const title = 'a service that serves one 50 ms call at a time and queues the rest silently; timeout 1 s';

const serviceMs = 50;
const timeoutMs = 1000;

export async function run({ scaled }) {
  const count = scaled(300);
  const result = await runAgainst({ kind: 'serial', serviceMs }, count, { timeout: `${timeoutMs}ms` });
  return [
    noFailures(result),
    figure('deepest queue', result.deepestQueue, '', { note: `calls time out from about ${timeoutMs / serviceMs}` }),
    figure('calls repeated', result.arrivalsMs.length - count),
    figure('wall time', result.seconds, 's', { note: `the work itself takes ${(count * serviceMs) / 1000} s` }),
  ];
}
