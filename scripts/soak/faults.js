// The faults of what the nodes call. Those of the nodes and the database are the chaos run's.
import { setTimeout as sleep } from 'node:timers/promises';

/** Longer than a worker's lease. A call that hangs meanwhile does so until its timeout. */
const faultMs = 7000;

const troubled = (names, trouble) => async (world) => {
  for (const name of names) world.listeners[name].trouble = (...call) => trouble(world, ...call);
  await sleep(faultMs);
  for (const name of names) world.listeners[name].trouble = undefined;
};

const down = (names) => async (world) => {
  for (const name of names) world.listeners[name].close();
  await sleep(faultMs);
  // Meanwhile an outgoing connection may have been given the port.
  const reopens = (name) => world.listeners[name].reopen().then(Boolean, () => false);
  for (const name of names) await world.until(`the port of ${name}`, () => reopens(name));
};

async function silentWorkers(world) {
  world.workersSilent = true;
  await sleep(faultMs);
  world.workersSilent = false;
}

const services = ['stub', 'desk'];
const everyone = [...services, 'receiver'];

export const faults = {
  outage: down(services),
  refusals: troubled(everyone, (world, _request, _body, response) =>
    response.writeHead(world.pick([429, 500, 503])).end(),
  ),
  resets: troubled(everyone, (_world, request) => request.socket.resetAndDestroy()),
  hangs: troubled(everyone, (world, _request, _body, response) => {
    if (world.random() < 0.5) response.writeHead(200, { 'content-length': 100 }).write('{');
  }),
  'dead receiver': down(['receiver']),
  'silent workers': silentWorkers,
};
