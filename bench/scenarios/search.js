import { figure, under } from '../harness/report.js';
import { median } from '../harness/statistics.js';
import { figuresOnEach } from '../harness/stores.js';
import { startMillraceServer } from '../peers/millrace-server.js';
import { fillStore } from '../workload/stored-jobs.js';

export const title = 'searches and a start with 1,000,000 jobs stored';

const repeats = 5;

export function run({ scaled, stores }) {
  return figuresOnEach(stores, async (folder, database) => {
    const count = await fillStore(folder, scaled(1_000_000), database);
    const startedAt = performance.now();
    const { addresses, stop } = await startMillraceServer(folder, undefined, database.flags);
    const seconds = (performance.now() - startedAt) / 1000;
    const start = figure('start after kill -9, until /healthz', seconds, 's', { target: under(2) });
    return [start, ...(await timeSearches(addresses.serverUrl, count).finally(stop))];
  });
}

async function timeSearches(url, count) {
  const figures = [];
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
