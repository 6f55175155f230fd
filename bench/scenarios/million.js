import { atLeast, atMost, figure, usageFigures } from '../harness/report.js';
import { runReference } from '../workload/run-reference.js';

export const title = '1,000,000 documents of the reference workload';

export async function run({ scaled }) {
  const result = await runReference(scaled(1_000_000));
  const tenth = Math.floor(result.steps / 10);
  const first = callsPerSecond(result.arrivalsMs.subarray(0, tenth));
  const last = callsPerSecond(result.arrivalsMs.subarray(-tenth));
  return [
    ...usageFigures(result, atMost(300)),
    figure('start to exit', result.stepsPerSecond, 'steps/s'),
    figure('first tenth', first, 'steps/s'),
    figure('last tenth', last, 'steps/s'),
    figure('last / first', (last / first) * 100, '%', { target: atLeast(80) }),
  ];
}

function callsPerSecond(arrivalsMs) {
  return ((arrivalsMs.length - 1) / (arrivalsMs.at(-1) - arrivalsMs[0])) * 1000;
}
