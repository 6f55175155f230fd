import { existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { startChild } from './children.js';

const probe = new URL('./usage-probe.js', import.meta.url).href;
const runTimeoutMs = 30 * 60_000;

/** Starts Node.js in `folder`. `measured` gives how it ended, its wall time, its CPU time and its peak memory. */
export function startMeasuredNode(args, { folder, stdio = ['ignore', 'ignore', 'pipe'], probed = true }) {
  const usageFile = join(folder, 'usage.json');
  rmSync(usageFile, { force: true });
  const startedAt = performance.now();
  const child = startChild(process.execPath, probed ? ['--import', probe, ...args] : args, {
    cwd: folder,
    stdio,
    env: { MILLRACE_BENCH_USAGE_FILE: usageFile },
    timeout: runTimeoutMs,
    killSignal: 'SIGKILL',
  });
  const measured = child.ended.then((ending) => ({
    ...ending,
    seconds: (performance.now() - startedAt) / 1000,
    ...(existsSync(usageFile) ? JSON.parse(readFileSync(usageFile, 'utf8')) : {}),
  }));
  return { ...child, measured };
}
