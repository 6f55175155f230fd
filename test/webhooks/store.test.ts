import { expect, onTestFinished, test } from 'vitest';
import { OutboxLog } from '../../src/store/outbox/log.js';
import { OutboxQueue } from '../../src/store/outbox/queue.js';
import { Query, sql } from '../../src/store/sql.js';
import { openSqlite } from '../../src/store/sqlite/database.js';
import { scratchFolder } from '../store/support.js';

/** One message in each state, all of one job, and last tried at 1000. */
async function openFilled() {
  const database = await openSqlite(scratchFolder(), { purpose: 'a test' });
  onTestFinished(() => database.close());
  for (const state of ['delivered', 'dead', 'waiting', 'behind', 'ready']) {
    await database.run(sql`INSERT INTO outbox (subscription, job_id, message_id, type, created_at, state, tried_at, body)
      VALUES ('s', 1, ${state}, 't', 1000, ${state}, 1000, '{}')`);
  }
  return database;
}

test('pruning takes only what was delivered before the time, and the backlog counts the rest', async () => {
  const log = new OutboxLog(await openFilled());
  expect([await log.prune(1000), await log.prune(1001), await log.trim('s', 0)]).toEqual([0, 1, 0]);
  expect(await log.backlog()).toEqual([{ subscription: 's', pending: 3, dead: 1 }]);
});

test('no statement reads more of the outbox than it needs', async () => {
  const database = await openFilled();
  const queries = [];
  const noted = (query) => queries.push(query) && query;
  const spy = {
    all: (query) => database.all(noted(query)),
    run: (query) => database.run(noted(query)),
    transaction: (steps) =>
      database.transaction(function* () {
        const running = steps();
        let step = running.next([]);
        while (!step.done) step = running.next(yield noted(step.value));
        return step.value;
      }),
  };
  const [queue, log] = [new OutboxQueue(spy), new OutboxLog(spy)];
  await queue.busy();
  await queue.read([1]);
  await queue.turn('s', {
    ...{ now: 2000, settled: [{ id: 1, state: 'delivered', attempts: 1, triedAt: 1 }], held: [9], room: 5 },
    ...{ cleared: { jobIds: [1], count: 1 }, pardon: { from: 0, to: 1, triedBy: 1, count: 1 } },
    choose: () => ({ taken: [], behind: [5] }),
  });
  for (const selection of [{ subscription: 's' }, { subscription: 's', jobId: 1 }]) {
    await log.get(selection);
    await log.replay(selection);
    await log.discard(selection);
  }
  await log.backlog();
  await log.trim('s', 0);
  await log.prune(0);

  const reads = new Set();
  for (const query of queries) {
    const plan = await database.all(new Query(['EXPLAIN QUERY PLAN ', ''], [query]));
    for (const { detail } of plan) if (/^(SCAN|SEARCH) (outbox|earlier)\b/.test(detail)) reads.add(detail);
  }
  expect([...reads].filter((read) => read.startsWith('SCAN'))).toEqual([]);
  expect([...reads].join()).toMatch(/^(?=.*outbox_by_due)(?=.*outbox_by_failure)(?=.*outbox_logged)/);
});
