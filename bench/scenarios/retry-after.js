import { atLeast, atMost, figure } from '../harness/report.js';
import { noFailures, runAgainst } from '../workload/run-against.js';

export const title = 'one 429 with "Retry-After: 2" in the middle of a run';

const seconds = 2;
const serviceMs = 100;
// Calls sent before the refusal was read still arrive. Shorter than a call, so a second wave cannot hide in it.
const transitMs = 50;

export async function run({ scaled }) {
  const count = scaled(3000);
  const result = await runAgainst({ kind: 'retryAfter', refusedCall: Math.ceil(count / 3), seconds, serviceMs }, count);
  const delaysMs = result.arrivalsMs.map((arrivalMs) => arrivalMs - result.refusalMs).filter((delayMs) => delayMs > 0);
  const newCallsMs = delaysMs.filter((delayMs) => delayMs > transitMs);
  const duringPause = newCallsMs.filter((delayMs) => delayMs < seconds * 1000).length;
  return [
    figure('calls already on their way', delaysMs.length - newCallsMs.length, '', { note: `first ${transitMs} ms` }),
    figure('new calls during the pause', duringPause, '', { target: atMost(0) }),
    figure('first new call after', newCallsMs[0] / 1000, 's', { target: atLeast(seconds) }),
    noFailures(result),
  ];
}
