import { atLeast, figure, progress, quantity, skipped } from '../harness/report.js';
import { fastest } from '../harness/statistics.js';
import { peers } from '../peers/catalog.js';
import { runPeer } from '../peers/run-peer.js';
import { runReference } from '../workload/run-reference.js';

export const title = 'documents of 1 KB, three POSTs each, file to file';

const millraceCount = 60_000;
const peerRunSeconds = 10;
const ratioTargets = { bullmq: atLeast(2), restate: atLeast(4) };

export async function run(options) {
  const skips = [];
  const runners = [];
  for (const name of options.runners) {
    const obstacle = peers[name]?.obstacle();
    if (obstacle) skips.push(skipped(peers[name].label, obstacle));
    else runners.push(name === 'millrace' ? await prepareMillrace(options) : await preparePeer(name, options));
  }

  // Interleaved, so that a busy spell on the machine does not fall on one runner alone.
  for (let round = 1; round <= options.rounds; round++) {
    for (const runner of runners) {
      const result = await runner.runOnce();
      runner.results.push(result);
      progress(`round ${round}, ${runner.label}: ${describe(result)}`);
    }
  }
  return [...runners.map(speedFigure), ...skips, ...millraceFigures(runners)];
}

async function prepareMillrace({ scaled }) {
  const count = scaled(millraceCount);
  progress(`warm-up, Millrace: ${describe(await runReference(Math.ceil(count / 10)))}`);
  const runOnce = () => runReference(count);
  return { name: 'millrace', label: 'Millrace', count, setting: 'default settings', runOnce, results: [] };
}

/** The warm-up finds the peer's best setting, and how many documents keep it busy for long enough. */
async function preparePeer(name, { scaled, inFlightSettings }) {
  const peer = peers[name];
  const trialCount = scaled(peer.trialCount);
  const trials = [];
  for (const inFlight of inFlightSettings) {
    trials.push(await runPeer(peer, trialCount, inFlight));
    progress(`warm-up, ${peer.label}, ${inFlight} in flight: ${describe(trials.at(-1))}`);
  }
  const { inFlight, seconds } = fastest(trials);
  const count = scaled((trialCount / seconds) * peerRunSeconds);
  const runOnce = () => runPeer(peer, count, inFlight);
  return { name, label: peer.label, count, setting: `${inFlight} in flight`, runOnce, results: [] };
}

function describe({ stepsPerSecond, seconds }) {
  return `${quantity(stepsPerSecond, 'steps/s')} for ${quantity(seconds, 's')}`;
}

function speedFigure({ label, count, setting, results }) {
  const rounds = results.map((result) => quantity(result.stepsPerSecond)).join(' / ');
  const note = `${quantity(count, 'documents')}, ${setting}; rounds: ${rounds}`;
  return figure(label, fastest(results).stepsPerSecond, 'steps/s', { note });
}

function millraceFigures(runners) {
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
  ];
}
