import { runMillrace } from '../harness/millrace.js';
import { atMost, figure, quantity, usageFigures } from '../harness/report.js';
import { median } from '../harness/statistics.js';
import { expectEqual, verifyOutput } from '../harness/verify.js';
import { withStub } from '../stub/control.js';
import { writeInput } from '../workload/input.js';
import { pipelineOf, postText } from '../workload/pipelines.js';
import { annotationOf } from '../workload/replies.js';

export const title = 'one document in a loop of 100,000 turns, one POST per turn';

const earlyTurn = 100;
const windowTurns = 100;

export async function run({ folder, scaled }) {
  const lateTurn = Math.max(scaled(100_000), 10 * earlyTurn);
  const turns = lateTurn + windowTurns;
  const lastText = `Turn ${turns - 1}`;
  const loop = {
    steps: [{ ...postText('turn', 'Turn ${index}'), into: 'latest' }],
    until: `\${doc.latest.head === '${lastText}'}`,
    max: turns + 1,
  };
  const input = await writeInput(folder, 1, { document: (id) => ({ id, latest: { head: '' } }) });

  return withStub({}, async (stub) => {
    const result = await runMillrace({ folder, input, pipeline: pipelineOf(stub, [{ id: 'turns', loop }]) });
    await verifyOutput(result.output, 1, (id) => ({ id, latest: annotationOf('turn', lastText) }));
    const { arrivalsMs } = await stub.report();
    expectEqual('number of turns', arrivalsMs.length, turns);

    // The early turns run on code that is not yet optimised, so a warm point is shown too.
    const warmTurn = Math.round(lateTurn / 10);
    const cost = (turn) => microsecondsNear(arrivalsMs, turn);
    return [
      ...[earlyTurn, warmTurn, lateTurn].map((turn) => figure(`a turn near ${quantity(turn)}`, cost(turn), 'µs')),
      figure('late / early', cost(lateTurn) / cost(earlyTurn), 'x', { target: atMost(1.2) }),
      ...usageFigures(result),
    ];
  });
}

function microsecondsNear(arrivalsMs, turn) {
  const first = turn - windowTurns / 2;
  const gapsMs = Array.from({ length: windowTurns }, (_, at) => arrivalsMs[first + at + 1] - arrivalsMs[first + at]);
  return median(gapsMs) * 1000;
}
