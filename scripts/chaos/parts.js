// A part sets up one kind of work, and gives its `services`, its `steps`, and a `check` of each ended job.
// Each answer carries a serial number of its own, so the document tells which of several was applied.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';

const workers = 4;

/** Calls before and within a fan-out, under a ceiling that the nodes share. */
async function calls(world) {
  const keys = new Set();
  const callsByJob = new Map();
  let serial = 0;
  const server = createServer(async (request, response) => {
    const chunks = await request.toArray().catch(() => undefined);
    if (!chunks) return;
    const { n, after } = JSON.parse(Buffer.concat(chunks));
    const key = request.headers['idempotency-key'];
    if (keys.has(key)) world.repeated++;
    keys.add(key);
    const call = { path: request.url, after, key, serial: ++serial, at: world.thawing ? 0 : Date.now() };
    callsByJob.set(n, [...(callsByJob.get(n) ?? []), call]);
    await sleep(world.random() * 30);
    response.writeHead(200, { 'content-type': 'application/json' }).end(`${call.serial}`);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const call = (id, path, more = {}) => ({
    id,
    http: { service: 'stub', path, body: { n: '${doc.n}', after: '${doc.first ?? null}' } },
    ...more,
  });
  const items = { in: '${doc.n % 10 === 0 ? [0, 1] : []}', steps: [call('item', '/item/${item}')] };
  return {
    services: { stub: { url: `http://127.0.0.1:${server.address().port}`, concurrency: 192 } },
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

/** In the order of their steps. */
export const parts = [queue, calls];
