import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { runMillrace } from '../harness/millrace.js';
import { atLeast, atMost, figure } from '../harness/report.js';
import { withScratch } from '../harness/scratch.js';
import { median } from '../harness/statistics.js';
import { verifyOutput } from '../harness/verify.js';
import { familyOf, scripts, seen, small } from '../workload/families.js';
import { writeInput } from '../workload/input.js';

export const title = 'CAF Document Workers: small documents with a script, and wide families';

const hashing = fileURLToPath(new URL('../../examples/document-worker/family-hashing.js', import.meta.url));

export async function run({ scaled, folder, rounds }) {
  const count = scaled(30_000);
  const input = await writeInput(folder, count, { document: small });
  const pipeline = { steps: [{ id: 'seen', documentWorker: { scripts } }] };
  const { output, seconds } = await runMillrace({ folder, input, pipeline });
  await verifyOutput(output, count, (id) => seen(small(id)));
  const figures = [
    figure('small documents with a script, file to file', count / seconds, 'docs/s', { target: atLeast(1000) }),
  ];

  const ways = { 'a worker': { module: hashing }, 'a script': { scripts } };
  for (const [way, documentWorker] of Object.entries(ways)) {
    const times = [];
    for (const width of [scaled(1000), scaled(10_000)]) {
      const each = [];
      for (let round = 0; round < rounds; round++) each.push(await timeFamilies(documentWorker, width));
      times.push(median(each));
      figures.push(figure(`${way}, ${width} subdocuments`, times.at(-1) * 1000, 'ms', { note: 'per family' }));
    }
    figures.push(figure(`${way}, ten times the subdocuments`, times[1] / times[0], 'x', { target: atMost(13) }));
  }
  return figures;
}

/** The time that one more family adds to a run, so that the start-up does not flatter the ratio. */
async function timeFamilies(documentWorker, width) {
  const more = Math.min(100, Math.ceil(100_000 / width));
  const time = (count) =>
    withScratch(async (folder) => {
      const input = await writeInput(folder, count, { document: () => familyOf(width) });
      const { output, seconds } = await runMillrace({
        folder,
        input,
        pipeline: { steps: [{ id: 'work', documentWorker }] },
      });
      const families = readFileSync(output, 'utf8').trimEnd().split('\n');
      const isDone = ({ fields }) => fields.SEEN ?? fields.COMPARISON_HASH;
      if (
        families.length !== count ||
        families.some((line) => JSON.parse(line).subdocuments.filter(isDone).length !== width)
      )
        throw new Error('some subdocuments were not processed');
      return seconds;
    });
  return ((await time(2 + more)) - (await time(2))) / more;
}
