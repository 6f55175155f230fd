import { atLeast, figure } from '../harness/report.js';
import { noFailures, runAgainst } from '../workload/run-against.js';

export const title = 'a service that takes 1 s per call and has no limit';

const serviceMs = 1000;
const watchMs = 10_000;
// Not scaled: the documents must outlast the watch, however high concurrency climbs.
const count = 30_000;

export async function run() {
  const result = await runAgainst({ kind: 'slow', serviceMs, watchMs }, count);
  const { arrivalsMs } = result;
  const inFlightAt = (elapsedMs) => {
    const momentMs = arrivalsMs[0] + elapsedMs;
    return arrivalsMs.filter((arrivalMs) => arrivalMs <= momentMs && momentMs < arrivalMs + serviceMs).length;
  };
  return [
    figure('calls in flight at 5 s', inFlightAt(watchMs / 2)),
    figure('calls in flight at 10 s', inFlightAt(watchMs), '', { target: atLeast(200) }),
    figure('most in flight until then', result.mostInFlight),
    noFailures(result),
  ];
}
