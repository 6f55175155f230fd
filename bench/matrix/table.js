import { progress, quantity } from '../harness/report.js';

/** What is left of a tiny run without its start-up may be less than nothing. */
export const cell = (value, unit) => (value >= 0 && Number.isFinite(value) ? quantity(value, unit) : '-');

/** Gives the head, and a line for each row. A row that fails does not keep the others from running. */
export async function tabulate(head, rows, cellsOf) {
  const table = [['Row', 'What', ...head]];
  for (const row of rows) {
    const startedAt = performance.now();
    try {
      const cells = await cellsOf(row);
      table.push([`\`${row.name}\``, row.label, ...cells]);
      progress(`${row.name}, in ${quantity((performance.now() - startedAt) / 1000, 's')}: ${cells.join(' | ')}`);
    } catch (error) {
      console.error(`${row.name} FAILED: ${error.message}`);
      process.exitCode = 1;
    }
  }
  return table;
}
