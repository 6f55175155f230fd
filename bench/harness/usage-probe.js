// Preloaded into a measured process, which alone can tell its usage at the moment of exit.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { isMainThread } from 'node:worker_threads';
import { usageOf } from './usage.js';

function peakKibibytes() {
  // On Linux maxRSS starts from the size of the parent that forked us; VmHWM is ours alone.
  if (!existsSync('/proc/self/status')) return process.resourceUsage().maxRSS;
  return Number(/VmHWM:\s*(\d+)/.exec(readFileSync('/proc/self/status', 'utf8'))[1]);
}

if (isMainThread) {
  process.on('exit', () => {
    const { user, system } = process.cpuUsage();
    const usage = {
      cpuSeconds: (user + system) / 1e6,
      peakMegabytes: (peakKibibytes() * 1024) / 1e6,
      withChildren: usageOf(process.pid),
    };
    writeFileSync(process.env.MILLRACE_BENCH_USAGE_FILE, JSON.stringify(usage));
  });
}
