// What a process and its children, living or ended, have spent. Linux only: elsewhere it is all 0.
import { readFileSync } from 'node:fs';

const ticksPerSecond = 100;

function read(path) {
  try {
    return readFileSync(path, 'utf8');
  } catch {
    // It has just ended, and is counted with its parent.
    return '';
  }
}

function sumOver(pid, numbersOf) {
  const children = read(`/proc/${pid}/task/${pid}/children`).split(' ').filter(Boolean);
  return [...children, pid].flatMap((each) => numbersOf(each) ?? []).reduce((sum, each) => sum + Number(each), 0);
}

export const cpuSecondsOf = (pid) =>
  sumOver(pid, (each) => read(`/proc/${each}/stat`).split(') ')[1]?.split(' ').slice(11, 15)) / ticksPerSecond;

export const usageOf = (pid) => ({
  cpuSeconds: cpuSecondsOf(pid),
  diskBytes: sumOver(pid, (each) => /^write_bytes: (\d+)/m.exec(read(`/proc/${each}/io`))?.[1]),
});

export const difference = (after, before) =>
  Object.fromEntries(Object.entries(after).map(([name, amount]) => [name, amount - before[name]]));

/** Gives the `result` of `act`, and by how much the time and each of the `meter`'s readings grew meanwhile. */
export async function spentOn(act, meter) {
  const before = { ...(await meter()), seconds: performance.now() / 1000 };
  const result = await act();
  return { result, spent: difference({ seconds: performance.now() / 1000, ...(await meter()) }, before) };
}
