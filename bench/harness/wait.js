import { setTimeout as sleep } from 'node:timers/promises';
import { endedBadly } from './children.js';

const pollMs = 25;

/** Polls `isReady` for as long as `child` lives. */
export async function waitUntil(isReady, { name, child, timeoutMs = 60_000 }) {
  const deadline = performance.now() + timeoutMs;
  while (!(await isReady())) {
    if (!child.isRunning()) throw endedBadly(name, await child.ended);
    if (performance.now() > deadline) throw new Error(`Gave up waiting for ${name} after ${timeoutMs / 1000} s`);
    await sleep(pollMs);
  }
}
