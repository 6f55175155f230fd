import { Queue, Worker } from 'bullmq';
import { referenceSteps } from '../../workload/pipelines.js';
import { annotator } from './client.js';
import { settings, timeFileToFile } from './file-to-file.js';

const bulkSize = 1000;
const lastStep = referenceSteps.at(-1);
const post = annotator(settings);
const connection = { host: '127.0.0.1', port: settings.redisPort };

async function annotate(job) {
  for (const step of referenceSteps.slice(0, -1)) {
    await job.updateData({ ...job.data, [step]: await post(`/${step}`, { text: job.data.text }) });
  }
  // Completing the job stores the last reply, which saves a write.
  return post(`/${lastStep}`, { text: job.data.text });
}

const queue = new Queue('documents', { connection });
const worker = new Worker('documents', annotate, { connection, concurrency: settings.inFlight });

function collect(count) {
  const results = new Array(count);
  let completed = 0;
  return new Promise((resolve, reject) => {
    worker.removeAllListeners('completed');
    worker.once('failed', (_job, error) => reject(error));
    worker.on('completed', (job, reply) => {
      results[job.data.id] = { ...job.data, [lastStep]: reply };
      if (++completed === count) resolve(results);
    });
  });
}

async function addAll(documents) {
  for (let start = 0; start < documents.length; start += bulkSize) {
    await queue.addBulk(documents.slice(start, start + bulkSize).map((data) => ({ name: 'annotate', data })));
  }
}

await timeFileToFile(async (documents) => {
  const [results] = await Promise.all([collect(documents.length), addAll(documents)]);
  return results;
});
