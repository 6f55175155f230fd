import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { beforeAll, expect, test } from 'vitest';
import { python } from '../../bench/workload/anuvaad/rig.js';
import { runTrial } from '../../bench/workload/anuvaad/trial.js';
import { createProject } from '../support/project.js';
import { describeWith } from '../support/servers.js';
import { databaseFor } from '../support/store.js';

describeWith('kafka', 'with Python workers', (address) => {
  beforeAll(() => void python(), 300_000);

  test('every job ends as it should, under repeated and reordered replies, interrupts and kill -9', async () => {
    const { folder } = createProject();
    const db = await databaseFor(folder);
    const tally = await runTrial({ address, folder, flags: db ? ['--db', db] : [] }, 120);
    expect([tally.FAILED, tally.COMPLETED + tally.INTERRUPTED]).toEqual([12, 108]);
  }, 400_000);

  test('the example aligns a text with its translation', async () => {
    const program = fileURLToPath(new URL('../../examples/anuvaad/run.js', import.meta.url));
    const env = { ...process.env, KAFKA_BOOTSTRAP_SERVER_HOST: address };
    const [summary, ...pairs] = (await promisify(execFile)(process.execPath, [program], { env })).stdout
      .trim()
      .split('\n');
    expect(summary).toMatch(/COMPLETED: INGESTED, PARAGRAPH-EXTRACTED, SENTENCE-TOKENISED, SENTENCES-ALIGNED$/);
    expect(pairs).toHaveLength(5);
    expect(pairs[2]).toMatch(/^The miller .* race\.\tDer Müller .* Tor\. Das Wasser .* hinab\.$/);
  }, 200_000);
});
