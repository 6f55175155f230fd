import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { startNodes } from '../../bench/harness/nodes.js';
import { progress, quantity } from '../../bench/harness/report.js';
import { createScratch } from '../../bench/harness/scratch.js';
import { faults as nodeFaults } from '../chaos/faults.js';
import { startListener } from '../chaos/listener.js';
import { begin, parts } from '../chaos/parts.js';
import { World } from '../chaos/world.js';
import { pipelines, startDesk, startReceiver } from './desk.js';
import { errands, round, standing } from './errands.js';
import { faults as serviceFaults } from './faults.js';
import { readProcess, readStore } from './sample.js';
import { Visit } from './visit.js';

const sampleMs = 20_000;
const calmMs = 20_000;
/** Clients wait for each other past this, so that a slow machine gets less load and not an endless backlog. */
const openErrandsMax = 30;
/** Once retention has had its time after the last job, only these may have rows. */
const lasting = /^(meta|pipelines|counts|activity|records|service_terms|service_shares|outbox_leases|nodes|receipts),/;

const count = (counts, name) => counts.set(name, (counts.get(name) ?? 0) + 1);

export async function runSoak({ store, minutes, rate, keepSeconds, seed }) {
  const world = await setUp(store, keepSeconds, seed);
  const before = await readProcess(world);
  const startedAt = performance.now();
  const minute = () => (performance.now() - startedAt) / 60_000;
  const [done, strikes, samples] = [new Map(), new Map(), []];
  const open = new Set();
  const wrong = (what) => (error) => {
    progress(`WRONG: ${what}: ${error.message}`);
    world.wrongs.push(`${what}: ${error.message}`);
  };

  async function load() {
    for (let n = 1, dueAt = startedAt; minute() < minutes; n++) {
      const name = round[n % round.length];
      const errand = errands[name](new Visit(world, n), n).then(() => count(done, name), wrong(`${name} ${n}`));
      open.add(errand);
      void errand.then(() => open.delete(errand));
      dueAt = Math.max(dueAt + 1000 / rate, performance.now() - 1000);
      await sleep(Math.max(0, dueAt - performance.now()));
      while (open.size >= openErrandsMax) await sleep(100);
    }
    await Promise.all(open);
  }

  async function strike() {
    const { kill, postgres } = nodeFaults;
    const faults = Object.entries({
      ...serviceFaults,
      ...(store === 'postgres' && { kill, 'database crash': postgres }),
    });
    for (let turn = 0; minute() + (2 * calmMs) / 60_000 < minutes; turn++) {
      const [name, fault] = faults[turn % faults.length];
      await sleep(calmMs);
      if (open.size > openErrandsMax / 2) await sleep(calmMs);
      if (minute() >= minutes) return;
      await fault(world).then(() => count(strikes, name), wrong(name));
    }
  }

  async function sample() {
    while (minute() < minutes) {
      const { measures } = await readProcess(world);
      samples.push({ minute: minute(), measures: { ...measures, ...(await storeOnceUp(world)) } });
      const shown = Object.entries(measures).map(([name, value]) => `${name} ${quantity(value)}`);
      if (samples.length % 3 === 1)
        progress(
          `minute ${Math.round(minute())}: ${open.size} errands open, ${[...done.values()].reduce((sum, each) => sum + each, 0)} done; ${shown.join('; ')}`,
        );
      await sleep(sampleMs);
    }
  }

  await Promise.all([load(), strike(), sample()]);
  const cores = ((await readProcess(world)).cpuSeconds - before.cpuSeconds) / (60 * minute());
  await world.call('POST', `/v1/jobs/${world.standingJob}/cancel`, {});
  await checkRemains(world, keepSeconds);
  world.over = true;
  return { samples, done, strikes, cores, wrongs: world.wrongs };
}

async function setUp(store, keepSeconds, seed) {
  const world = Object.assign(new World(seed), {
    folder: createScratch(),
    ends: new Map(),
    told: new Map(),
    parts: [],
  });
  // No node is frozen here. On a busy machine a client that gave up early would only queue again, behind its own request.
  Object.assign(world, { callMs: 120_000, stuckMs: 240_000 });
  const db = store === 'postgres' ? (await world.server('postgres')).url : '';
  // No fault may use up a document's attempts, as every job is to end in one known way.
  world.serviceSettings = { timeout: '20s', retry: { attempts: 100, delay: '100ms', maxDelay: '2s' } };
  for (const part of parts) world.parts.push(await part(world));
  world.listeners.desk = await startDesk(world);
  world.listeners.receiver = await startReceiver(world.told);
  world.listeners.nobody = await startListener((request) => request.socket.destroy());
  const subscription = {
    name: 'soak',
    url: world.listeners.receiver.url,
    events: ['job.*', 'task.failed'],
    timeout: '20s',
  };
  const config = { retention: { jobs: `${keepSeconds}s`, blobs: `${keepSeconds}s` }, webhooks: [subscription] };
  world.nodes = await startNodes(db ? 2 : 1, { folder: world.folder, db, config });
  world.nodes[0].spared = true;
  watch(world, world.nodes[0].child);
  const services = { desk: { url: world.listeners.desk.url, ...world.serviceSettings } };
  for (const [name, steps] of Object.entries(pipelines))
    await world.call('PUT', `/v1/pipelines/${name}`, { services, steps });
  await begin(world, world.parts);
  world.standingJob = (await world.call('POST', standing.path, {}, standing.headers)).id;
  return world;
}

/** Node.js prints its warnings, such as one of too many listeners, among the log's lines of JSON. */
function watch(world, child) {
  createInterface(child.process.stderr).on('line', (line) => {
    if (!line.startsWith('{')) world.wrongs.push(`the first node printed: ${line}`);
    else if (/"level":(50|60|"error"|"fatal")/.test(line)) progress(`logged: ${line.slice(0, 400)}`);
  });
  void child.ended.then(({ errorTail }) => {
    console.error(`WRONG: the first node ended\n${errorTail}`);
    process.exit(1);
  });
}

async function storeOnceUp(world) {
  let measures;
  await world.until('the store to answer', async () => {
    // Only PostgreSQL is ever away, and only it is read asynchronously.
    measures = await Promise.resolve(readStore(world)).catch(() => undefined);
    return measures;
  });
  return measures;
}

/** With the load gone, every end must be told, and retention must then empty the store. */
async function checkRemains(world, keepSeconds) {
  let left = [];
  const emptyBy = Date.now() + 2000 * keepSeconds;
  const isEmpty = async () => {
    const measures = Object.entries(await storeOnceUp(world));
    left = measures.filter(([name, rows]) => name.endsWith('rows') && rows > 0 && !lasting.test(name));
    return left.length === 0 || (await sleep(1000));
  };
  await world
    .until('retention', isEmpty, () => Math.min(Date.now(), emptyBy))
    .catch(() => world.wrongs.push(`left behind: ${left.map((each) => each.join(' ')).join('; ')}`));
  for (const [id, status] of world.ends)
    if (world.told.get(id) !== status)
      world.wrongs.push(`job ${id} is ${status}, and its receiver heard ${world.told.get(id)}`);
}
