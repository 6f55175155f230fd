import { atMost, figure, usageFigures } from '../harness/report.js';
import { runReference } from '../workload/run-reference.js';

export const title = '1,000 documents of 5 MB, three POSTs each (needs about 20 GB of disk)';

const documentMegabytes = 5;

export async function run({ scaled }) {
  const count = scaled(1000);
  const result = await runReference(count, documentMegabytes * 1e6);
  return [
    ...usageFigures(result, atMost(500)),
    figure('input read', (count * documentMegabytes) / result.seconds, 'MB/s'),
  ];
}
