// A part sets up one kind of work, and gives its `services`, its `steps`, and a `check` of each ended job.
// Each answer carries a serial number of its own, so the document tells which of several was applied.
import { setTimeout as sleep } from 'node:timers/promises';
import { sendJson, startListener } from './listener.js';

const workers = 4;

/** Calls before and within a fan-out, under a ceiling that the nodes share. */
async function calls(world) {
  const keys = new Set();
  const callsByJob = new Map();
  let serial = 0;
  world.listeners.stub = await startListener(async (request, body, response) => {
    const { n, after } = JSON.parse(body);
    const key = request.headers['idempotency-key'];
    if (keys.has(key)) world.repeated++;
    keys.add(key);
    // A call that has timed out may still be on its way, too.
    const mayBeLate = world.thawing || world.serviceSettings.timeout;
    const call = { path: request.url, after, key, serial: ++serial, at: mayBeLate ? 0 : Date.now() };
    callsByJob.set(n, [...(callsByJob.get(n) ?? []), call]);
    await sleep(world.random() * 30);
    sendJson(response, call.serial);
  });
  const call = (id, path, more = {}) => ({
    id,
    http: { service: 'stub', path, body: { n: '${doc.n}', after: '${doc.first ?? null}' } },
    ...more,
  });
  const items = { in: '${doc.n % 10 === 0 ? [0, 1] : []}', steps: [call('item', '/item/${item}')] };
  return {
    services: { stub: { url: world.listeners.stub.url, concurrency: 192, ...world.serviceSettings } },
    steps: [
      call('first', '/first', { into: 'first' }),
      { id: 'each', forEach: items, into: 'each' },
      { id: 'nap', when: '${doc.n % 50 === 1}', wait: { for: '3500ms' } },
      call('second', '/second', { into: 'second' }),
    ],
    *check({ document: { n, first, each, second }, endedAt }) {
      const made = callsByJob.get(n) ?? [];
      const results = [['/first', first], ['/second', second], ...each.map((value, at) => [`/item/${at}`, value])];
      if (each.length !== (n % 10 === 0 ? 2 : 0)) yield `it has ${each.length} items`;
      for (const [path, value] of results) {
        const own = made.filter((call) => call.path === path);
        if (!own.some((call) => call.serial === value)) yield `${path} never answered it with ${value}`;
        if (new Set(own.map(({ key }) => key)).size > 1) yield `${path} was called under several keys`;
      }
      if (made.some(({ path, after }) => path !== '/first' && after !== first)) yield 'two results of /first were used';
      if (made.some(({ at }) => at > Date.parse(endedAt))) yield 'a call was made after it had ended';
    },
  };
}

/** Workers that reach any node, and report some results twice, or late and out of order. */
function queue(world) {
  const taken = new Map();
  let serial = 0;
  async function complete({ id, input: { n } }) {
    if (world.workersSilent) return;
    const output = ++serial;
    const report = () => world.call('POST', `/v1/tasks/${id}/complete`, { output });
    if (world.random() < 0.05) await sleep(world.random() * 500);
    try {
      await Promise.all(world.random() < 0.1 ? [report(), report()] : [report()]);
      taken.set(n, [...(taken.get(n) ?? []), output]);
    } catch (error) {
      if (error.status !== 409) world.wrongs.push(error.message);
    }
  }
  async function work() {
    while (!world.over) {
      const { tasks } = await world.call('POST', '/v1/queues/chaos/claim', { max: 50, wait: '1s' });
      for (const task of tasks) void complete(task);
    }
  }
  return {
    steps: [
      {
        ...{ id: 'work', when: '${doc.n % 4 === 0}', retry: { attempts: 50, delay: '10ms' }, into: 'work' },
        worker: { queue: 'chaos', input: { n: '${doc.n}' }, lease: '5s' },
      },
    ],
    begin() {
      for (let count = 0; count < workers; count++) work().catch((error) => world.wrongs.push(error.message));
    },
    async *check({ document: { n, work } }) {
      if (n % 4 !== 0) return;
      // The worker may not have heard yet that its result was taken.
      await world.until(`word of job ${n}'s task`, () => taken.has(n));
      if (`${taken.get(n)}` !== `${work}`) yield `the results ${taken.get(n)} were taken, and it has ${work}`;
    },
  };
}

/** Registers the pipeline that the parts make together, and the one with which faults probe a node. */
export async function begin(world, working) {
  await world.call('PUT', '/v1/pipelines/probe', { steps: [{ id: 'nothing', set: 1 }] });
  await world.call('PUT', '/v1/pipelines/chaos', {
    services: Object.assign({}, ...working.map(({ services }) => services)),
    steps: working.flatMap(({ steps }) => steps),
  });
  for (const part of working) await part.begin?.();
}

/** What is wrong with the ended job that was given the number `n`. */
export async function* wrongsOf(working, job, n) {
  if (job.status !== 'completed' || job.document.n !== n) return yield `it is ${job.status} (${job.error?.message})`;
  const done = job.tasks.filter(({ status }) => status === 'completed').map(({ step }) => step);
  if (new Set(done).size < done.length) yield `its completed steps are ${done}`;
  for (const part of working) yield* part.check(job);
}

/** In the order of their steps. */
export const parts = [queue, calls];
