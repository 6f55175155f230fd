export const atLeast = (bound) => ({ words: 'at least', bound, isMet: (value) => value >= bound });
export const atMost = (bound) => ({ words: 'at most', bound, isMet: (value) => value <= bound });
export const under = (bound) => ({ words: 'under', bound, isMet: (value) => value < bound });

/** One row of a scenario's table. */
export function figure(label, value, unit = '', { target, note } = {}) {
  return { label, value, unit, target, note };
}

export function skipped(label, reason) {
  return { label, note: `skipped: ${reason}` };
}

export function usageFigures({ seconds, cpuSeconds, peakMegabytes }, memoryTarget) {
  return [
    figure('wall time', seconds, 's'),
    figure('CPU time', cpuSeconds, 's'),
    figure('peak memory', peakMegabytes, 'MB', { target: memoryTarget }),
  ];
}

export function quantity(value, unit = '') {
  const digits = Math.abs(value) >= 100 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 };
  const separator = ['', 'x', '%'].includes(unit) ? '' : ' ';
  return `${value.toLocaleString('en-US', digits)}${separator}${unit}`;
}

/** Progress goes to standard error, so that the tables can be saved alone. */
export function progress(text) {
  console.error(`  ... ${text}`);
}

export function printFigures(figures) {
  const rows = figures.map(cells);
  const widths = rows[0].map((_, column) => Math.max(...rows.map((row) => row[column].length)));
  for (const row of rows) {
    const padded = row.map((cell, column) => cell.padEnd(widths[column]));
    console.log(`  ${padded.filter(Boolean).join('  ')}`.trimEnd());
  }
}

function cells({ label, value, unit, target, note = '' }) {
  const measured = value === undefined ? '' : quantity(value, unit);
  if (!target) return [label, measured, '', '', note];
  return [
    label,
    measured,
    `${target.words} ${quantity(target.bound, unit)}`,
    target.isMet(value) ? 'met' : 'MISSED',
    note,
  ];
}

/** As Markdown. The first row is the head. */
export function printTable(rows) {
  const widths = rows[0].map((_, column) => Math.max(3, ...rows.map((row) => row[column].length)));
  const [head, ...body] = rows.map((row) => row.map((cell, column) => cell.padEnd(widths[column])));
  for (const row of [head, widths.map((width) => '-'.repeat(width)), ...body]) console.log(`| ${row.join(' | ')} |`);
}
