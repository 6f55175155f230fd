import { writeFileSync } from 'node:fs';
import { spentOn, usageOf } from '../../harness/usage.js';

export const settings = JSON.parse(process.argv[2]);

/** Tells the harness what `act` spent, and exits. */
export async function report(act) {
  const meter = () => {
    const { user, system } = process.cpuUsage();
    return { ...usageOf(process.pid), cpuSeconds: (user + system) / 1e6 };
  };
  writeFileSync(settings.report, JSON.stringify((await spentOn(act, meter)).spent));
  process.exit(0);
}
