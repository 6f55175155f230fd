import { atLeast, figure, progress, skipped } from '../harness/report.js';
import { fastest } from '../harness/statistics.js';
import { peers } from '../peers/catalog.js';
import { describe, preparePeer, runRounds, speedFigure } from '../peers/contest.js';
import { runReference } from '../workload/run-reference.js';

export const title = 'documents of 1 KB, three POSTs each, file to file';

const millraceCount = 60_000;

export function run(options) {
  const names = options.runners.filter((name) => name !== 'dbos');
  return race(options, {
    names,
    peers,
    runOurs: runReference,
    ratioTargets: { bullmq: atLeast(2), restate: atLeast(4) },
  });
}

/** Runs Millrace and its peers in turn. `moreFigures` is given Millrace's best run. */
export async function race(options, { names, peers, runOurs, ratioTargets, moreFigures = (_best) => [] }) {
  const skips = [];
  const runners = [];
  for (const name of names) {
    const obstacle = peers[name]?.obstacle();
    if (obstacle) skips.push(skipped(peers[name].label, obstacle));
    else
      runners.push(
        name === 'millrace'
          ? await prepareMillrace(runOurs, options)
          : { name, ...(await preparePeer(peers[name], options)) },
      );
  }

  await runRounds(runners, options.rounds);
  return [...runners.map(speedFigure), ...skips, ...millraceFigures(runners, ratioTargets, moreFigures)];
}

async function prepareMillrace(runOurs, { scaled }) {
  const count = scaled(millraceCount);
  progress(`warm-up, Millrace: ${describe(await runOurs(Math.ceil(count / 10)))}`);
  const runOnce = () => runOurs(count);
  return { name: 'millrace', label: 'Millrace', count, setting: 'default settings', runOnce, results: [] };
}

function millraceFigures(runners, ratioTargets, moreFigures) {
  const millrace = runners.find(({ name }) => name === 'millrace');
  if (!millrace) return [];
  const best = fastest(millrace.results);
  const ratio = ({ name, label, results }) =>
    figure(`Millrace / ${label}`, best.stepsPerSecond / fastest(results).stepsPerSecond, 'x', {
      target: ratioTargets[name],
    });
  return [
    ...runners.filter((runner) => runner !== millrace).map(ratio),
    figure('Millrace, CPU per step', (best.cpuSeconds / best.steps) * 1e6, 'µs'),
    figure('Millrace, peak memory', best.peakMegabytes, 'MB'),
    ...moreFigures(best),
  ];
}
