import { withBench } from '../matrix/bench.js';
import { chooseRows } from '../matrix/rows.js';
import { cell, tabulate } from '../matrix/table.js';

export { printTable as print } from '../harness/report.js';

export const title = 'what ten times the size costs, as a multiple; 10x is in proportion';

const factor = 10;
const usual = [
  ...['script', 'set-regex', 'forEach', 'split', 'loop', 'inspect', 'extract-pdf', 'large-100kb', 'large-chunks'],
  ...['shape', 'numbers-spelled', 'api-bulk', 'caf-family-module', 'caf-family-script'],
];

/**
 * A row that has a size runs a tenth as many documents of ten times that, so that both runs warm up alike.
 * Any other runs a third of its documents, and then ten times those.
 */
export function run({ scaled, stores, rows: names = usual }) {
  const chosen = chooseRows(names);
  return withBench(stores, (labels, measure) => {
    const head = ['Grown', 'Bare, CPU', ...labels.flatMap((label) => [`${label}, time`, 'CPU', 'Disk'])];
    return tabulate(head, chosen, async (row) => {
      const { size } = row;
      const few = scaled(row.count / (size ? factor : 3));
      const small = await measure(row, size ? few * factor : few, size);
      const large = await measure(row, size ? few : few * factor, size && size * factor);
      const growth = (side, of) => cell(((size ? factor : 1) * large[side][of]) / small[side][of], 'x');
      const ofStores = labels.flatMap((_, at) =>
        ['seconds', 'cpuSeconds', 'diskBytes'].map((of) => growth(at + 1, of)),
      );
      return [size ? 'Each document' : 'Their number', growth(0, 'cpuSeconds'), ...ofStores];
    });
  });
}
