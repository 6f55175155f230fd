import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { describeWith } from '../support/servers.js';

// It starts a server of its own, to crash. Asking for one here has it installed, or the suite skipped.
describeWith('postgres', 'the chaos run', () => {
  test('loses nothing through a kill, a freeze and a crash of the database', { timeout: 400_000 }, async ({
    signal,
  }) => {
    const flags = '--faults kill,freeze,postgres --jobs 600 --rounds 1 --seed 1 --lease 3s'.split(' ');
    const { stdout } = await promisify(execFile)(process.execPath, ['scripts/chaos.js', ...flags], { signal });
    for (const fault of ['kill', 'freeze']) expect(stdout).toMatch(new RegExp(`${fault}: most nodes given up +[1-3]`));
    expect(stdout).toContain('No job was lost, applied twice or stuck.');
  });
});
