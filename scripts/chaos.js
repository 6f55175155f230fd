// Runs jobs on three nodes while things break, and checks that none is lost, applied twice or stuck.
import { parseArgs } from 'node:util';
import { atMost, figure, printFigures } from '../bench/harness/report.js';
import { brokerFaults, brokerParts } from './chaos/brokers.js';
import { faults as nodeFaults } from './chaos/faults.js';
import { parts as plainParts } from './chaos/parts.js';
import { runChaos } from './chaos/run.js';

const recoverySecondsMax = 15;
const faults = { ...nodeFaults, ...brokerFaults };
const names = Object.keys(faults);
const usage = `Usage: npm run chaos -- [--jobs N] [--rounds N] [--seed N] [--lease 10s] [--faults ${names}]`;

const text = (fallback) => ({ type: 'string', default: `${fallback}` });
const { values } = parseArgs({
  options: {
    ...{ jobs: text(100_000), rounds: text(3), seed: text(Date.now() % 100_000) },
    ...{ lease: { type: 'string' }, faults: text(names) },
  },
});
const [jobs, rounds, seed] = [values.jobs, values.rounds, values.seed].map(Number);
const chosen = values.faults.split(',');
if (
  ![jobs, rounds, seed + 1].every((n) => Number.isInteger(n) && n > 0) ||
  chosen.some((name) => !names.includes(name))
) {
  console.error(usage);
  process.exit(2);
}

// Exiting by hand lets the exit handlers stop the servers.
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(130));
console.log(`${jobs} jobs, seed ${seed}`);
// The brokers are started only for a run that breaks one.
const parts = [...(chosen.some((name) => name in brokerFaults) ? brokerParts : []), ...plainParts];
const plan = Array.from({ length: rounds }, () => chosen.map((name) => ({ name, strike: faults[name] }))).flat();
const { strikes, wrongs, seconds } = await runChaos({ jobs, seed, lease: values.lease, plan, parts });

printFigures([
  figure('wall time', seconds, 's'),
  ...chosen.flatMap((name) => {
    const own = strikes.filter((strike) => strike.name === name);
    if (own.length === 0) return [];
    const most = (key) => Math.max(...own.map((strike) => strike[key]));
    const all = (key) => `each: ${own.map((strike) => strike[key]).join(', ')}`;
    return [
      figure(`${name}: longest time to recover`, most('recoveryMs') / 1000, 's', {
        target: atMost(recoverySecondsMax),
      }),
      figure(`${name}: most calls repeated`, most('repeated'), '', { note: all('repeated') }),
      figure(`${name}: most nodes given up`, most('givenUp')),
    ];
  }),
]);
for (const wrong of wrongs.slice(0, 20)) console.error(`WRONG: ${wrong}`);
console.log(wrongs.length === 0 ? 'No job was lost, applied twice or stuck.' : `${wrongs.length} things went wrong.`);
process.exit(wrongs.length === 0 ? 0 : 1);
