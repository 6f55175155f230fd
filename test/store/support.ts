import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { openSqliteStore } from '../../src/store/sqlite/store.js';

export function scratchFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'millrace-store-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export async function openStore(folder = scratchFolder(), lock = {}) {
  const store = await openSqliteStore(folder, { purpose: 'a test', ...lock });
  onTestFinished(() => store.close());
  return store;
}

export const commitOf = (parts) => ({ at: 1000, jobs: [], cached: [], sparesUsed: [], usage: [], ...parts });

/** One job's share of a commit: a single step that gave `result`. */
export function writeOf(id, version, result, { batchId = 1, ...more } = {}) {
  return {
    ...{ id, version, step: 'one', status: version === 1 ? 'running' : undefined },
    placement: { pipelineId: 1, batchId, position: id - 1, parentId: undefined },
    events: [{ type: 'completed', step: 'one', at: 1000, result }],
    ...more,
  };
}

export async function resultsOf(journal, id) {
  return (await journal.load(id)).events.map(({ result }) => result);
}
