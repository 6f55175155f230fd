import { quantity } from '../../bench/harness/report.js';
import { median } from '../../bench/harness/statistics.js';

/** How much a measure may grow: this share of where it started, or this amount if that is more. */
const allowances = { 'heap, MB': [0.05, 2], MB: [0.15, 3], handles: [0.15, 10], rows: [0.25, 50] };

/** Statistics are kept by the ten seconds for two hours, and the receipts of connections for longer than any soak. */
const filling = ['statistics, MB', 'activity, rows', 'receipts, rows'];

/** Compares the medians of the first and last third of the samples, so that the backlog of one fault does not count. */
export function judge(samples) {
  const third = Math.floor(samples.length / 3);
  const ends = [samples.slice(0, third), samples.slice(-third)];
  const [from, to] = ends.map((some) => median(some.map(({ minute }) => minute)));
  return Object.keys(samples[0].measures).map((name) => {
    const [start, end] = ends.map((some) => median(some.map(({ measures }) => measures[name])));
    const [share, amount] = allowances[name] ?? allowances[name.split(', ')[1]];
    const level = filling.includes(name) ? undefined : end - start <= Math.max(share * start, amount);
    const peak = Math.max(...samples.map(({ measures }) => measures[name]));
    return { name, start, end, peak, perHour: (60 * (end - start)) / (to - from), level };
  });
}

export function printLevels(levels) {
  const verdicts = { true: 'level', false: 'GROWS', undefined: 'fills by design' };
  const line = (name, ...cells) =>
    console.log(`  ${name.padEnd(32)}${cells.map((cell) => cell.padStart(16)).join('')}`);
  line('', 'start', 'end', 'peak', 'per hour');
  for (const { name, start, end, peak, perHour, level } of levels.filter(({ peak }) => peak > 0))
    line(name, ...[start, end, peak, perHour].map((value) => quantity(value)), verdicts[level]);
}
