import { figure, progress, under } from '../harness/report.js';
import { median } from '../harness/statistics.js';
import { startMillraceServer } from '../peers/millrace-server.js';
import { fillStore, mixedPipeline } from '../workload/stored-jobs.js';

export const title = 'searches and a start with 1,000,000 jobs stored';

const repeats = 5;

export async function run({ folder, scaled }) {
  const filler = await startMillraceServer(folder, mixedPipeline);
  const filledFrom = performance.now();
  const count = await fillStore(filler.addresses.serverUrl, scaled(1_000_000));
  const figures = [
    figure('submitted as JSON Lines and run', count / ((performance.now() - filledFrom) / 1000), 'jobs/s'),
  ];
  await filler.stop();

  const startedAt = performance.now();
  const url = (await startMillraceServer(folder)).addresses.serverUrl;
  figures.push(
    figure('start after kill -9, until /healthz', (performance.now() - startedAt) / 1000, 's', { target: under(2) }),
  );
  const search = async (query) => (await fetch(`${url}/v1/jobs?${query}`)).json();
  const middle = await search('batch=5&limit=1');
  const { createdAt, id } = middle.jobs[0];
  // Each with the share of the jobs that it must find, where that is known.
  const searches = [
    ['nothing', '', 1],
    ['pipeline', 'pipeline=bench', 1],
    ['status', 'status=failed', 0.02],
    ['a page in the middle', `after=${middle.next}`, 1],
    ['step, waiting', 'step=review', 0.05],
    ['step, failed', 'step=read', 0.01],
    ['step, none', 'step=mark', 0],
    ['label', 'label=source:s0', 0.1],
    ['label on every job', 'label=all:yes', 1],
    ['label, none', 'label=source:other', 0],
    ['label and status', 'label=half:0&status=failed', 0.01],
    ['two labels', 'label=half:0&label=source:s0', 0.1],
    ['batch', 'batch=1', 0.1],
    ['batch and status', 'batch=1&status=failed', 0.002],
    ['time', `until=${createdAt}`],
    ['error', 'error=stop', 0.01],
    ['message', 'message=document 100 is', 1 / count],
    ['signal', 'signal=approval', 0.05],
    ['id', `id=${id}`, 1 / count],
  ];
  for (const [name, query, share] of searches) {
    progress(name);
    const times = [];
    for (let repeat = 0; repeat < repeats; repeat++) {
      const from = performance.now();
      const { total, totalIsExact, jobs } = await search(query);
      times.push(performance.now() - from);
      const expected = share === undefined ? total : Math.round(share * count);
      if ((totalIsExact ? total !== expected : total > expected) || jobs.length !== Math.min(50, expected)) {
        throw new Error(`"${query}" found ${total} jobs and listed ${jobs.length}, where there are ${expected}`);
      }
    }
    const note = `median of ${repeats}; the first took ${Math.round(times[0])} ms`;
    figures.push(figure(`search by ${name}`, median(times), 'ms', { target: under(100), note }));
  }
  return figures;
}
