import { launchChromium, noChromium } from '../../scripts/chromium.js';
import { figure, progress, skipped, under } from '../harness/report.js';
import { median } from '../harness/statistics.js';
import { startMillraceServer } from '../peers/millrace-server.js';
import { fillStore } from '../workload/stored-jobs.js';

export const title = "the console's pages with 1,000,000 jobs, a job with 100,000 children and a 5 MB document";

const repeats = 3;

export async function run({ folder, scaled }) {
  if (noChromium) return [skipped('Chromium', noChromium)];
  await fillStore(folder, scaled(1_000_000));
  const url = (await startMillraceServer(folder)).addresses.serverUrl;
  const fan = { id: 'each', forEach: { in: '${doc.items}', steps: [{ id: 'item', set: '${item}' }] }, into: 'seen' };
  const wide = await finishedJob(url, 'wide', fan, { items: Array.from({ length: scaled(100_000) }, (_, at) => at) });
  const copy = { id: 'copy', set: '${doc.text}', into: 'copy' };
  const large = await finishedJob(url, 'large', copy, { text: 'word '.repeat(scaled(1_000_000)) });
  // Each with what must be on the screen for it to count as drawn.
  const pages = [
    ['overview', '', ['.chart', 'text=is empty', 'text=no worker has a task', '.progress']],
    ['pipeline', 'pipelines/bench', ['.chart', '.step .here', 'text=is empty']],
    ['jobs', 'jobs', ['tbody tr']],
    ['failed jobs', 'jobs?status=failed', ['td .status.failed', 'td.failed']],
    ['batch', 'batches/1', ['td .status', 'td.failed']],
    ['approvals', 'approvals', ['tbody tr']],
    ['job with many children', `jobs/${wide}`, ['.row', 'text=by each', 'ins']],
    ['its children', `jobs?parent=${wide}`, ['tbody tr']],
    ['large document', `jobs/${large}`, ['.row', 'text=by copy', 'ins .text']],
  ];
  const browser = await launchChromium();
  try {
    const page = await browser.newPage();
    const figures = [];
    for (const [name, place, marks] of pages) {
      progress(name);
      const times = [];
      for (let repeat = 0; repeat < repeats; repeat++) {
        await page.goto('about:blank');
        const from = performance.now();
        await page.goto(`${url}/#/${place}`);
        await Promise.all(marks.map((mark) => page.waitForSelector(mark, { timeout: 120_000 })));
        times.push(performance.now() - from);
      }
      figures.push(figure(name, median(times), 'ms', { target: under(2000), note: `median of ${repeats} full loads` }));
    }
    return figures;
  } finally {
    await browser.close();
  }
}

async function finishedJob(url, name, step, document) {
  const send = async (method, path, body) =>
    (await fetch(`${url}/v1/pipelines/${name}${path}`, { method, body: JSON.stringify(body) })).json();
  await send('PUT', '', { steps: [step] });
  const job = await send('POST', '/jobs?wait=4m&tasks=0', document);
  if (job.status !== 'completed') throw new Error(`the ${name} job: ${job.error?.message ?? job.detail ?? job.status}`);
  return job.id;
}
