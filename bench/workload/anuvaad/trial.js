import { deepStrictEqual, ok } from 'node:assert';
import { tools, withRig } from './rig.js';

/** By a job's number modulo 20, as workers.py has it: each status that it may end in, with the steps then recorded. */
const fates = {
  3: { INTERRUPTED: 2 },
  5: { INTERRUPTED: 2 },
  7: { FAILED: 1 },
  9: { INTERRUPTED: 2, COMPLETED: 3 },
  13: { FAILED: 3 },
};
const kills = 3;

/** Runs jobs under rough workers and `kill -9`. Throws unless each ends as it should. Gives their number by status. */
export function runTrial(settings, count) {
  return withRig({ ...settings, manner: 'rough' }, async (rig) => {
    // Each kill comes with a share of the jobs newly sent, so there is always work in flight.
    const share = Math.ceil(count / kills);
    for (let sent = 0; sent < count; sent += share) {
      const to = Math.min(count, sent + share);
      await rig.initiate(sent, to - 1);
      await rig.untilEnded(sent + (to - sent) / 4);
      await rig.initiate(to - 1, to);
      await rig.server.stop();
      await rig.start();
    }
    await rig.untilEnded(count);
    await answerLate(rig, await search(rig, { statuses: ['INTERRUPTED'], limit: 1 }));

    const numbers = new Set();
    const tally = { COMPLETED: 0, FAILED: 0, INTERRUPTED: 0 };
    for (let offset = 0; offset < count; offset += 1000) {
      const page = await search(rig, { offset, limit: 1000, taskDetails: true });
      deepStrictEqual(page.count, count, `there are ${page.count} jobs for ${count} requests`);
      for (const job of page.jobs) {
        numbers.add(verify(job));
        tally[job.status]++;
      }
    }
    deepStrictEqual(numbers.size, count, 'some requests have no job');
    return tally;
  });
}

async function search(rig, criteria) {
  const response = await fetch(`${rig.url}/anuvaad-etl/wf-manager/v1/workflow/jobs/search/bulk`, {
    method: 'POST',
    headers: { 'x-user-id': 'bench', 'x-org-id': 'bench' },
    body: JSON.stringify(criteria),
  });
  return response.json();
}

/** A success after an interrupt must become a stray. */
async function answerLate(rig, { jobs: [job] }) {
  if (!job) return;
  await rig.publish('TOKENISER.out', { jobID: job.jobID, stepOrder: 2, taskID: 'LATE', status: 'SUCCESS', output: [] });
  const isKept = async () => {
    for (let after = ''; ; ) {
      const { strays, next } = await rig.get(`/v1/strays?limit=100${after}`);
      if (strays.some(({ text }) => text.includes('"LATE"'))) return true;
      if (next === null) return false;
      after = `&after=${next}`;
    }
  };
  await rig.until('the late reply', isKept);
}

function verify({ jobID, input, status, taskDetails, output, error }) {
  const { path } = input.files[0];
  const number = Number.parseInt(path, 10);
  const steps = (fates[number % 20] ?? { COMPLETED: 3 })[status];
  ok(steps, `job ${jobID}, for ${path}, is ${status}`);
  deepStrictEqual(
    taskDetails.map(({ stepOrder, tool }) => [stepOrder, tool]),
    [...tools.entries()].slice(0, steps),
  );
  if (status === 'COMPLETED') deepStrictEqual(output[0].outputFile, `${path}.FC.BM.TOK`);
  if (status === 'FAILED') deepStrictEqual([error.code, error.jobID], ['BROKEN', jobID]);
  return number;
}
