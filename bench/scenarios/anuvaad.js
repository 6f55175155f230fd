import { atLeast, figure, progress, quantity, skipped } from '../harness/report.js';
import { withScratch } from '../harness/scratch.js';
import { figuresWith } from '../harness/servers.js';
import { median } from '../harness/statistics.js';
import { python, withRig } from '../workload/anuvaad/rig.js';
import { runTrial } from '../workload/anuvaad/trial.js';

export const title = 'Anuvaad jobs of three steps with Python workers: under faults, and beside the kafka step';

export function run({ scaled, folder, rounds }) {
  try {
    python();
  } catch {
    return [skipped('kafka-python', 'it could not be installed. Try this scenario alone.')];
  }
  return figuresWith('kafka', async (address) => {
    const count = scaled(10_000);
    // This warms the broker too.
    const tally = await runTrial({ address, folder }, count);
    const note = Object.entries(tally)
      .map(([status, jobs]) => `${jobs} ${status}`)
      .join(', ');
    const runs = { native: [], edge: [] };
    for (let round = 1; round <= rounds; round++) {
      progress(`round ${round}`);
      for (const [way, all] of Object.entries(runs)) all.push(await measure(address, count, way === 'native'));
    }
    const [native, edge] = Object.values(runs).map((all) => ({
      seconds: median(all.map(({ seconds }) => seconds)),
      cpuSeconds: median(all.map(({ cpuSeconds }) => cpuSeconds)),
    }));
    const rate = (label, { seconds, cpuSeconds }) =>
      figure(label, count / seconds, 'jobs/s', {
        note: `${quantity((cpuSeconds / count) * 1e6, 'µs')} of the server's CPU each`,
      });
    return [
      figure('right under repeats, reordering, interrupts and kill -9', count, 'jobs', { note }),
      rate('the kafka step', native),
      rate('the Anuvaad edge', edge),
      figure('edge / kafka step', (native.seconds / edge.seconds) * 100, '%', { target: atLeast(80) }),
    ];
  });
}

/** Times from the first request to the last job's end, once one job has shown that every group has formed. */
function measure(address, count, native) {
  return withScratch((folder) =>
    withRig({ address, folder, manner: 'calm', native }, async (rig) => {
      await rig.initiate(0, 1);
      await rig.untilEnded(1);
      const startedAt = performance.now();
      await rig.initiate(1, count + 1);
      await rig.untilEnded(count + 1);
      const seconds = (performance.now() - startedAt) / 1000;
      const { total } = await rig.get('/v1/jobs?limit=1&status=completed');
      if (total !== count + 1) throw new Error(`${total} of ${count + 1} jobs completed`);
      rig.server.process.kill('SIGTERM');
      return { ...(await rig.server.measured), seconds };
    }),
  );
}
