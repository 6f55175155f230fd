import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { describeWith } from '../support/servers.js';

// It starts servers of its own, to crash. Asking for them here has them installed, or the suite skipped.
describeWith(['postgres', 'kafka', 'rabbitmq'], 'the chaos run with brokers', () => {
  test('loses nothing through their crashes and a rebalance', { timeout: 400_000 }, async ({ signal }) => {
    const flags = ['--faults', 'kafka,rabbitmq,rebalance', '--jobs', '600', '--rounds', '1', '--seed', '2'];
    const { stdout } = await promisify(execFile)(process.execPath, ['scripts/chaos.js', ...flags], { signal });
    expect(stdout).toContain('No job was lost, applied twice or stuck.');
  });
});
