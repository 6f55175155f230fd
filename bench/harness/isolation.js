// Restate's server looks for a newer release at start, so it runs only where nothing but loopback exists.
// The whole harness moves there, so that every runner meets the same network.
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { networkInterfaces } from 'node:os';

const marker = 'MILLRACE_BENCH_ISOLATED';

export function isIsolated() {
  const addresses = Object.values(networkInterfaces()).flat();
  return process.env[marker] === '1' && addresses.every((address) => address.internal);
}

export function canIsolate() {
  const alreadyTried = process.env[marker] !== undefined;
  return !alreadyTried && spawnSync('unshare', unshareArguments(['true'])).status === 0;
}

/** Runs this same command again in a new network namespace, and returns its exit status. */
export async function rerunIsolated() {
  const child = spawn('unshare', unshareArguments(process.argv), {
    stdio: 'inherit',
    env: { ...process.env, [marker]: '1' },
  });
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => child.kill(signal));
  const [status] = await once(child, 'exit');
  return status ?? 1;
}

function unshareArguments(command) {
  const asRoot = process.getuid?.() === 0 ? [] : ['--map-root-user'];
  return ['--net', ...asRoot, 'sh', '-c', 'ip link set lo up && exec "$@"', 'sh', ...command];
}
