import { onTestFinished, vi } from 'vitest';
import { Hub } from '../../src/hub/hub.js';
import { jobView } from '../../src/hub/views.js';
import { definePipeline } from '../../src/pipeline/define.js';
import { sql } from '../../src/store/sql.js';
import { openDatabase, scratchFolder } from '../store/support.js';

/** A started hub with no HTTP around it. `errors` has what it logged as such. */
export async function openHub(folder = scratchFolder(), open = () => openDatabase(folder, { beside: true })) {
  const errors = [];
  const log = { debug() {}, info() {}, warn() {}, error: ({ err }, message) => errors.push(err ?? message) };
  const hub = new Hub(await open(), log);
  hub.pipelines.dialects.set('millrace', ({ source }) => definePipeline(source));
  await hub.start();
  let closed = undefined as Promise<void> | undefined;
  const close = () => {
    closed ??= hub.stop(0).then(() => hub.database.close());
    return closed;
  };
  onTestFinished(close);
  const view = async (key) => jobView(await hub.reader.read(key));
  return {
    ...{ hub, errors, view },
    async register(definition, name = 'p', tenant = 'default') {
      const written = { name, dialect: 'millrace', source: JSON.stringify({ name, ...definition }), context: null };
      return (await hub.pipelines.register(tenant, written)).version;
    },
    submit: async (version, input = {}, more = {}) => (await hub.submit(version, { input, bytes: 100, ...more })).key,
    claim: (queue, max = 1, waitMs = 20_000) => hub.queues.claim('default', queue, { max, waitMs }),
    complete: ({ job, task }, result) =>
      hub.queues.report(`${job}.${task.id}`, { type: 'result', verdict: { type: 'output', result } }),
    ended: async (key) => jobView(await hub.endings.wait(key, 30_000)),
    tasks: async (key) => (await hub.reader.read(key)).tasks.map(({ task }) => `${task.step} ${task.status}`),
    /** Resolves when no job is in memory. */
    parked: () => vi.waitUntil(() => hub.engine.residence.held.size === 0, { timeout: 30_000 }),
    /** As a kill would: nothing more is written. */
    async restart() {
      hub.engine.stop();
      // On PostgreSQL, as if its lease had ended too.
      const { database } = hub;
      database.leave = async () => database.shared && database.run(sql`DELETE FROM nodes WHERE id = ${database.node}`);
      await close();
      return openHub(folder, open);
    },
  };
}
