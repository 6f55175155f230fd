import { figure, progress, quantity, skipped } from '../harness/report.js';
import { fastest } from '../harness/statistics.js';
import { runPeer } from './run-peer.js';

const runSeconds = 10;

export function describe({ stepsPerSecond, seconds }) {
  return `${quantity(stepsPerSecond, 'steps/s')} for ${quantity(seconds, 's')}`;
}

/** The warm-up finds the peer's best setting, and how many documents keep it busy for long enough. */
export async function preparePeer(peer, { scaled, inFlightSettings }, workload) {
  const trialCount = scaled(peer.trialCount);
  const trials = [];
  for (const inFlight of inFlightSettings) {
    trials.push(await runPeer(peer, trialCount, inFlight, workload));
    progress(`warm-up, ${peer.label}, ${inFlight} in flight: ${describe(trials.at(-1))}`);
  }
  const { inFlight, seconds } = fastest(trials);
  const count = scaled((trialCount / seconds) * runSeconds);
  const runOnce = () => runPeer(peer, count, inFlight, workload);
  return { label: peer.label, count, setting: `${inFlight} in flight`, runOnce, results: [] };
}

/** Interleaved, so that a busy spell on the machine does not fall on one runner alone. */
export async function runRounds(runners, rounds) {
  for (let round = 1; round <= rounds; round++) {
    for (const runner of runners) {
      const result = await runner.runOnce();
      runner.results.push(result);
      progress(`round ${round}, ${runner.label}: ${describe(result)}`);
    }
  }
}

export function speedFigure({ label, count, setting, results }) {
  const rounds = results.map((result) => quantity(result.stepsPerSecond)).join(' / ');
  const note = `${quantity(count, 'documents')}, ${setting}; rounds: ${rounds}`;
  return figure(label, fastest(results).stepsPerSecond, 'steps/s', { note });
}

/** Runs a Millrace server and a rival through one harness. `runners` lacks the rival if that cannot run. */
export async function contest(ours, rival, options, { target, workload }) {
  const obstacle = options.runners.includes(rival.name) ? rival.obstacle() : 'it is not among --runners';
  const runners = [];
  for (const peer of obstacle ? [ours] : [ours, rival]) runners.push(await preparePeer(peer, options, workload));
  await runRounds(runners, options.rounds);
  const [our, their] = runners.map(({ results }) => fastest(results).stepsPerSecond);
  const verdict = obstacle
    ? skipped(rival.label, obstacle)
    : figure(`${ours.label} / ${rival.label}`, our / their, 'x', { target });
  return { runners, figures: [...runners.map(speedFigure), verdict, ...runners.map(cpuFigure)] };
}

function cpuFigure({ label, results }) {
  const { server, program } = fastest(results).cpuPerStep;
  const note = `server ${quantity(server, 'µs')}, client and handlers ${quantity(program, 'µs')}`;
  return figure(`${label}, CPU per step`, server + program, 'µs', { note });
}
