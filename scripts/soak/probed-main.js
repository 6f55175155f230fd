// The command, with a probe in it: on SIGUSR2 it collects its garbage and writes what it holds into probe-PID.json.
import { readdirSync, renameSync, writeFileSync } from 'node:fs';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';

setFlagsFromString('--expose-gc');
const collectGarbage = runInNewContext('gc');

process.on('SIGUSR2', async () => {
  // Finalizers run after the first pass, and let go of more.
  collectGarbage();
  await new Promise(setImmediate);
  collectGarbage();
  const { heapUsed, external, rss } = process.memoryUsage();
  const { user, system } = process.cpuUsage();
  const reading = {
    heapUsed,
    external,
    rss,
    descriptors: readdirSync('/dev/fd').length,
    timers: process.getActiveResourcesInfo().filter((type) => type === 'Timeout').length,
    cpuSeconds: (user + system) / 1e6,
  };
  writeFileSync(`probe-${process.pid}.tmp`, JSON.stringify(reading));
  renameSync(`probe-${process.pid}.tmp`, `probe-${process.pid}.json`);
});

// The harness always names a database, and an empty name stands for SQLite.
if (process.argv.at(-1) === '') process.argv.length -= 2;
await import('../../dist/cli/main.js');
