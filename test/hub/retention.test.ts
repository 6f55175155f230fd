import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { Batches } from '../../src/store/batches.js';
import { Retention } from '../../src/store/retention.js';
import { openHub } from './support.js';

test("a batch's jobs are kept from when its last one ended, so its output stays whole", async () => {
  const { hub, register, submit, ended, parked } = await openHub();
  const version = await register({ steps: [{ id: 'hold', when: '${doc.hold}', wait: { signal: 'go' } }] });
  const batches = new Batches(hub.database);
  const { id: batchId } = await batches.open(version.id, undefined, Date.now());
  const slow = await submit(version, { hold: true }, { batchId, position: 0 });
  await submit(version, { hold: false }, { batchId, position: 1 });
  await submit(version, { hold: false });
  await batches.close(batchId, 2);
  await sleep(5);
  const between = Date.now();
  await hub.tell(slow, { type: 'signal', name: 'go', body: null });
  await ended(slow);
  await parked();
  const drop = async (before) => {
    let dropped = 0;
    const cell = { pipelineId: version.id, status: 'completed' };
    for await (const count of new Retention(hub.database).dropJobs(cell, before)) dropped += count;
    return dropped;
  };
  expect([await drop(between), await drop(Date.now() + 1)]).toEqual([1, 2]);
});
