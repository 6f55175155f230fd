// A fault breaks something while jobs run, mends it, and gives how long the nodes took to recover.
import { setTimeout as sleep } from 'node:timers/promises';
import { killServer, restartServer } from '../services/servers.js';

async function kill(world) {
  const { node, recoveryMs } = await silence(world, 'SIGKILL');
  await node.child.ended;
  await node.start();
  node.frozen = false;
  return recoveryMs;
}

/** Past its lease, so that it wakes to find its jobs gone. */
async function freeze(world) {
  const { node, recoveryMs } = await silence(world, 'SIGSTOP');
  // Time for some of them to end elsewhere.
  await sleep(1000);
  world.thawing = true;
  node.child.process.kill('SIGCONT');
  await world.until('the thawed node to join again', () => numberOf(world, node));
  await sleep(1000);
  node.frozen = world.thawing = false;
  return recoveryMs;
}

/** A crash, and an outage of some seconds. Recovery counts from when the database is back. */
async function postgres(world) {
  await killServer(world.servers.postgres);
  await sleep(1000 + world.random() * 4000);
  await restartServer(world.servers.postgres);
  const backAt = performance.now();
  const works = (node) =>
    node.call('POST', '/v1/pipelines/probe/jobs?wait=30s', {}).then(
      ({ status }) => status === 'completed',
      () => false,
    );
  await Promise.all(world.nodes.map((node) => world.until('a node to work again', () => works(node))));
  return performance.now() - backAt;
}

export const faults = { kill, freeze, postgres };

async function numberOf(world, { child }) {
  const [row] = await world.query('SELECT id FROM nodes WHERE holder LIKE $1', [`process ${child.process.pid} %`]);
  return row?.id;
}

/** Signals a node that has jobs, and waits until others have taken up every one of them. */
async function silence(world, signal) {
  const heldBy = async (number) =>
    (await world.query('SELECT id FROM jobs WHERE owner = $1', [number])).map(({ id }) => id);
  let node;
  let number;
  await world.until('a node with jobs', async () => {
    node = world.pick(world.nodes.filter(({ spared }) => !spared));
    number = await numberOf(world, node);
    return (await heldBy(number)).length > 0;
  });
  node.frozen = true;
  node.child.process.kill(signal);
  const silentAt = performance.now();
  let left = await heldBy(number);
  await world.until('its jobs to be taken up', async () => {
    const waiting = 'SELECT id FROM jobs WHERE id = ANY($1) AND (owner = $2 OR wake_at = 0)';
    left = (await world.query(waiting, [left, number])).map(({ id }) => id);
    return left.length === 0 && (await numberOf(world, node)) === undefined;
  });
  return { node, recoveryMs: performance.now() - silentAt };
}
