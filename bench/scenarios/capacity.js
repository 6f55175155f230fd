import { atLeast, figure, under } from '../harness/report.js';
import { noFailures, runAgainst } from '../workload/run-against.js';

export const title = 'a service that serves 20 calls at a time and answers 429 beyond that';

const slots = 20;
const workMs = 15_000;

export async function run({ scaled }) {
  const figures = [];
  for (const serviceMs of [20, 200]) {
    const result = await runAgainst({ kind: 'capacity', slots, serviceMs }, scaled((slots * workMs) / serviceMs));
    const { arrivalsMs, lastAnswerMs, busyMs, refused } = result;
    // From the first call to the last answer, so that ramping up counts against the run.
    const availableMs = slots * (lastAnswerMs - arrivalsMs[0]);
    figures.push(
      figure(`${serviceMs} ms calls: capacity used`, (busyMs / availableMs) * 100, '%', { target: atLeast(90) }),
      figure(`${serviceMs} ms calls: refused`, (refused / arrivalsMs.length) * 100, '%', { target: under(5) }),
      noFailures(result, `${serviceMs} ms calls: documents failed`),
    );
  }
  return figures;
}
