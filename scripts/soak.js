// Keeps a server with retention on under load and faults, and checks that memory, disk and handles stay level.
import { writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';

const usage =
  'Usage: npm run soak -- [--store sqlite|postgres] [--minutes 30] [--rate 8] [--keep 60] [--seed N] [--samples FILE]';

const text = (fallback) => ({ type: 'string', default: `${fallback}` });
const { values } = parseArgs({
  options: {
    ...{ store: text('sqlite'), minutes: text(30), rate: text(8), keep: text(60), seed: text(Date.now() % 100_000) },
    samples: { type: 'string' },
  },
});
const { store } = values;
const [minutes, rate, keepSeconds, seed] = [values.minutes, values.rate, values.keep, values.seed].map(Number);
if (![minutes, rate, keepSeconds, seed + 1].every((n) => n > 0) || !['sqlite', 'postgres'].includes(store)) {
  console.error(usage);
  process.exit(2);
}

// The harness reads this as it loads.
process.env.MILLRACE_MAIN = fileURLToPath(new URL('soak/probed-main.js', import.meta.url));
const { runSoak } = await import('./soak/run.js');
const { judge, printLevels } = await import('./soak/level.js');

// Exiting by hand lets the exit handlers stop the servers.
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(130));
console.log(`${minutes} minutes on ${store}, ${rate} errands a second, jobs kept for ${keepSeconds} s, seed ${seed}`);
const { samples, done, strikes, cores, wrongs } = await runSoak({ store, minutes, rate, keepSeconds, seed });
if (values.samples) writeFileSync(values.samples, samples.map((sample) => `${JSON.stringify(sample)}\n`).join(''));

const listed = (counts) => Array.from(counts, ([name, count]) => `${count} ${name}`).join(', ');
console.log(`Errands: ${listed(done)}\nFaults: ${listed(strikes)}\nThe first node used ${cores.toFixed(2)} of a core.`);
// Before that, the store is still filling and the code is still being compiled.
const settledMinute = Math.max(5, (3 * keepSeconds) / 60);
if (minutes >= 3 * settledMinute) {
  const levels = judge(samples.filter(({ minute }) => minute >= settledMinute));
  printLevels(levels);
  for (const { name } of levels.filter(({ level }) => level === false)) wrongs.push(`${name} did not stay level`);
} else console.log(`Levels were not judged: that takes ${3 * settledMinute} minutes.`);
for (const wrong of wrongs.slice(0, 20)) console.error(`WRONG: ${wrong}`);
console.log(
  wrongs.length === 0 ? 'Every result was right, and nothing was left behind.' : `${wrongs.length} things went wrong.`,
);
process.exit(wrongs.length === 0 ? 0 : 1);
