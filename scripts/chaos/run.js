import { setTimeout as sleep } from 'node:timers/promises';
import { asClients } from '../../bench/harness/clients.js';
import { startNodes } from '../../bench/harness/nodes.js';
import { progress } from '../../bench/harness/report.js';
import { createScratch } from '../../bench/harness/scratch.js';
import { begin, wrongsOf } from './parts.js';
import { World } from './world.js';

const clients = 32;
/** Submitted and not ended, so that each fault meets a stream and not only a backlog. */
const openJobsMax = 3000;

/** Each fault of the `plan` gets an equal part of the jobs, and strikes while those run. */
export async function runChaos({ jobs, seed, lease, plan, parts }) {
  const world = new World(seed);
  const working = await setUp(world, parts, lease);
  const startedAt = performance.now();
  const ids = [];
  const strikes = [];
  let ended = 0;
  const countEnded = async () => {
    const [{ count }] = await world.query(`SELECT coalesce(sum(jobs), 0)::int AS count FROM counts
      JOIN pipelines ON id = pipeline_id WHERE name = 'chaos' AND child = 0 AND status NOT IN ('running', 'paused')`);
    ended = count;
  };
  setInterval(() => countEnded().catch(() => {}), 250).unref();
  const endOf = (count) =>
    world.until(
      `${count} jobs to end`,
      () => ended >= count,
      () => ended,
    );
  async function submit(n) {
    while (n - ended > openJobsMax) await sleep(50);
    ids[n] = (await world.call('POST', '/v1/pipelines/chaos/jobs', { n }, { 'idempotency-key': `${n}` })).id;
  }

  try {
    const shuffled = plan.map((fault) => [world.random(), fault]).sort(([one], [other]) => one - other);
    for (const [index, [, { name, strike }]] of shuffled.entries()) {
      const [from, to] = [index, index + 1].map((part) => Math.round((jobs * part) / plan.length));
      const before = { repeated: world.repeated, nodes: await world.query('SELECT id FROM nodes') };
      const submitted = asClients(clients, from, to, submit).catch((error) => world.wrongs.push(error.message));
      const strikeAt = from + (to - from) * (0.2 + 0.4 * world.random());
      await world.until(
        'jobs to be accepted',
        () => ids.length >= strikeAt,
        () => ids.length,
      );
      const recoveryMs = await strike(world);
      await endOf(to);
      await submitted;
      const kept = await world.query('SELECT id FROM nodes WHERE id = ANY($1)', [before.nodes.map(({ id }) => id)]);
      const givenUp = before.nodes.length - kept.length;
      strikes.push({ name, recoveryMs, givenUp, repeated: world.repeated - before.repeated });
      progress(`${name}: recovered in ${Math.round(recoveryMs)} ms; ${ended} jobs have ended`);
    }
  } catch (error) {
    const open = await world.query('SELECT key, step, owner, wake_at FROM jobs WHERE ended_at IS NULL LIMIT 5');
    world.wrongs.push(`${error.message}; open jobs: ${JSON.stringify(open)}`);
  }
  const seconds = (performance.now() - startedAt) / 1000;
  if (world.wrongs.length === 0) await audit(world, working, ids);
  world.over = true;
  return { strikes, wrongs: world.wrongs, seconds };
}

async function setUp(world, parts, lease) {
  const { url } = await world.server('postgres');
  world.config.cluster = { lease };
  const working = [];
  for (const part of parts) working.push(await part(world));
  world.nodes = await startNodes(3, { folder: createScratch(), db: url, config: world.config });
  await begin(world, working);
  return working;
}

async function audit(world, working, ids) {
  await asClients(clients, 0, ids.length, async (n) => {
    const job = await world.call('GET', `/v1/jobs/${ids[n]}`);
    for await (const what of wrongsOf(working, job, n)) world.wrongs.push(`job ${n} (${job.id}): ${what}`);
  });
  const chaos = "pipeline_id = (SELECT id FROM pipelines WHERE name = 'chaos')";
  const leftovers = {
    'jobs beyond those submitted': `SELECT FROM jobs WHERE child = 0 AND ${chaos} OFFSET ${ids.length}`,
    'jobs are still open or held': `SELECT FROM jobs WHERE ${chaos} AND (ended_at IS NULL OR owner IS NOT NULL)`,
    'tasks are still on a queue': 'SELECT FROM offers',
    'jobs ended more than once': `SELECT FROM journal WHERE body LIKE '%"type":"ended"%' GROUP BY job_id HAVING count(*) > 1`,
    'counts are wrong': `SELECT child, status, sum(jobs) FROM counts GROUP BY 1, 2 HAVING sum(jobs) <> 0
      EXCEPT SELECT child, status, count(*) FROM jobs GROUP BY 1, 2`,
  };
  for (const [what, query] of Object.entries(leftovers)) {
    const { length } = await world.query(query);
    if (length > 0) world.wrongs.push(`${length} ${what}`);
  }
}
