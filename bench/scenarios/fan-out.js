import { runMillrace, startMillrace } from '../harness/millrace.js';
import { atMost, figure, quantity } from '../harness/report.js';
import { withScratch } from '../harness/scratch.js';
import { median } from '../harness/statistics.js';
import { verifyOutput } from '../harness/verify.js';
import { waitUntil } from '../harness/wait.js';
import { withStub } from '../stub/control.js';
import { writeInput } from '../workload/input.js';
import { pipelineOf, postText } from '../workload/pipelines.js';
import { annotationOf } from '../workload/replies.js';

export const title = 'one document fanned out with forEach, one POST per item';

const narrowWidth = 1000;
const shortRunRepeats = 5;
const steps = [
  { id: 'each', forEach: { in: '${doc.items}', steps: [postText('language', '${item}')] }, into: 'results' },
];

export async function run({ scaled }) {
  const wideWidth = scaled(100_000);
  const startupSeconds = await medianSeconds(0);
  const microsecondsPerItem = (seconds, width) => ((seconds - startupSeconds) / width) * 1e6;
  const narrowCost = microsecondsPerItem(await medianSeconds(narrowWidth), narrowWidth);
  const wide = await fanOut(wideWidth);
  const wideCost = microsecondsPerItem(wide.seconds, wideWidth);
  const resumed = await fanOut(wideWidth, killMidway);
  return [
    figure('start-up (no items)', startupSeconds, 's'),
    figure(`time per item of ${quantity(narrowWidth)}`, narrowCost, 'µs'),
    figure(`time per item of ${quantity(wideWidth)}`, wideCost, 'µs'),
    figure('wide / narrow', wideCost / narrowCost, 'x', { target: atMost(1.5) }),
    figure('peak memory', wide.peakMegabytes, 'MB', { target: atMost(400) }),
    figure('killed and resumed: calls repeated', resumed.calls - wideWidth, '', { note: 'joined once and in order' }),
    figure('killed and resumed: time to finish', resumed.seconds, 's'),
    figure('killed and resumed: peak memory', resumed.peakMegabytes, 'MB', { target: atMost(400) }),
  ];
}

async function medianSeconds(width) {
  const seconds = [];
  for (let repeat = 0; repeat < shortRunRepeats; repeat++) seconds.push((await fanOut(width)).seconds);
  return median(seconds);
}

function fanOut(width, beforeRun) {
  const document = { id: 0, items: Array.from({ length: width }, (_, index) => `Item ${index}`) };
  const expected = { ...document, results: document.items.map((item) => annotationOf('language', item)) };
  return withScratch((folder) =>
    withStub({}, async (stub) => {
      const input = await writeInput(folder, 1, { document: () => document });
      const settings = { folder, input, pipeline: pipelineOf(stub, steps) };
      await beforeRun?.(settings, stub, width);
      const result = await runMillrace(settings);
      await verifyOutput(result.output, 1, () => expected);
      return { ...result, calls: await stub.calls() };
    }),
  );
}

async function killMidway(settings, stub, width) {
  const child = startMillrace(settings);
  await waitUntil(async () => (await stub.calls()) >= width / 2, { name: 'millrace', child, timeoutMs: 600_000 });
  const { signal } = await child.stop();
  if (signal !== 'SIGKILL') throw new Error('The run ended before it could be killed; raise --scale');
}
