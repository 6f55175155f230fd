import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { openStore as open } from '../../src/store/open.js';
import { RunStore } from '../../src/store/runs.js';
import { databaseFor } from '../support/store.js';

export function scratchFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'millrace-store-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export async function openDatabase(folder, settings = {}, lock = {}) {
  return open({ data: folder, db: await databaseFor(folder), ...settings }, { purpose: 'a test', ...lock });
}

export async function openStore(folder = scratchFolder(), lock = {}) {
  const store = new RunStore(await openDatabase(folder, {}, lock));
  store.blobs = await store.database.blobsOf('default');
  store.close = () => store.database.close();
  onTestFinished(() => store.close());
  return store;
}

export const commitOf = (parts) => ({
  at: 1000,
  jobs: [],
  cached: [],
  sparesUsed: [],
  usage: [],
  outbox: [],
  ...parts,
});

/** One job's share of a commit: a single step that gave `result`. */
export function writeOf(id, version, result, { batchId = 1, ...more } = {}) {
  return {
    ...{
      id,
      version,
      step: 'one',
      standing: version === 1 ? { pipelineId: 1, status: 'running', held: true, bytes: 0 } : undefined,
    },
    placement: {
      key: `job-${id}`,
      tenant: 'default',
      batchId,
      position: id - 1,
      rootId: id,
      rootCreatedAt: 1000,
      createdAt: 1000,
      priority: 0,
    },
    events: [{ type: 'completed', step: 'one', at: 1000, result }],
    ...more,
  };
}

export async function resultsOf(journal, id) {
  return (await journal.load(id)).events.map(({ result }) => result);
}
