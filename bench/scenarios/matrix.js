import { withBench } from '../matrix/bench.js';
import { chooseRows, rows } from '../matrix/rows.js';
import { cell, tabulate } from '../matrix/table.js';

export { printTable as print } from '../harness/report.js';

export const title = 'documents a second, and CPU and disk per step, beside the same I/O with nothing stored';

export function run({ scaled, stores, rows: names = Object.keys(rows) }) {
  const chosen = chooseRows(names);
  return withBench(stores, (labels, measure) => {
    const head = ['Bare/s', 'CPU µs', ...labels.flatMap((label) => [`${label}/s`, 'Ratio', 'CPU µs', 'Disk KB'])];
    return tabulate(head, chosen, async (row) => {
      const count = scaled(row.count);
      const steps = count * row.stepsEach(row.size);
      const [bare, ...ours] = await measure(row, count, row.size);
      const speed = ({ seconds }) => cell(count / seconds);
      const cpu = ({ cpuSeconds }) => cell((cpuSeconds * 1e6) / steps);
      const ratio = ({ seconds }) => cell(Number((bare.seconds / seconds).toPrecision(2)), 'x');
      const disk = ({ diskBytes }) => cell(diskBytes / 1000 / steps);
      return [speed(bare), cpu(bare), ...ours.flatMap((spent) => [speed, ratio, cpu, disk].map((of) => of(spent)))];
    });
  });
}
