import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { restoreJob } from '../../src/core/fold.js';
import { idOfKey, nonceFrom } from '../../src/core/key.js';
import { StoredAgenda } from '../../src/engine/agenda.js';
import { Stopped } from '../../src/engine/committer.js';
import { Engine } from '../../src/engine/engine.js';
import { Inbox } from '../../src/engine/inbox.js';
import { Room } from '../../src/engine/room.js';
import { definePipeline } from '../../src/pipeline/define.js';
import { systemClock } from '../../src/services/clock.js';
import { Offers } from '../../src/store/offers.js';
import { Roster } from '../../src/store/roster.js';
import { sql } from '../../src/store/sql.js';
import { Chance } from '../simulation/chance.js';
import { openStore } from '../store/support.js';
import { numbered } from '../support/project.js';

const work = (id, input) => ({
  id,
  worker: { queue: 'q', input, lease: '400ms' },
  retry: { attempts: 1000, delay: '1ms', maxDelay: '5ms' },
});
const double = (id, input) => ({ id, function: { use: async (n) => (await sleep(2)) ?? n * 2, input } });
const steps = [
  work('first', '${doc.n}'),
  {
    id: 'both',
    parallel: {
      items: [
        {
          id: 'each',
          into: 'each',
          forEach: { in: [1, 2, 3], steps: [double('call', '${item}'), work('inner', '${steps.call}')] },
        },
      ],
      approval: [{ id: 'ok', wait: { signal: 'go' }, into: 'ok' }],
    },
  },
  { ...double('last', '${steps.first}'), into: 'last' },
];
const jobCount = 24;

// Room for two jobs, and none stays in memory for a message: every way in and out of memory is taken all the time.
test.each(numbered(Number(process.env.SIMULATION_SEEDS ?? 3)).map(({ id }) => id))(
  'jobs end right under random messages, pauses, cancels, reruns and crashes (seed %i)',
  async (seed) => {
    const chance = new Chance(Number(process.env.SIMULATION_SEED ?? 0) + seed);
    const journal = await openStore();
    const { database } = journal;
    const [roster, offers] = [new Roster(database), new Offers(database)];
    const program = { id: 1, tenant: 'default', plan: (await definePipeline({ steps })).plan };
    const crashes = [];
    const life = {};
    async function restart() {
      life.engine?.stop();
      await database.join();
      life.engine = new Engine({
        ...{ journal, clock: systemClock, nonce: nonceFrom(randomUUID()), stayMs: chance.pick(0, 20) },
        agenda: new StoredAgenda(roster, systemClock, Number.POSITIVE_INFINITY, () => {}),
        programOf: async () => program,
        roomFor: ({ plan }) => new Room(plan, 2),
        onEnded() {},
        onCrash: (error) => crashes.push(error),
      });
      life.inbox = new Inbox(life.engine, roster, database);
    }
    await restart();
    onTestFinished(() => life.engine.stop());
    const unlessStopped = (error) => (error instanceof Stopped ? {} : Promise.reject(error));
    const tell = (job, message) => life.inbox.tell({ job, message }).catch(unlessStopped);
    const line = life.engine.lineOf(program);
    const jobs = Array.from({ length: jobCount }, (_, n) => life.engine.submit(line, { input: { n }, bytes: 10 }));
    await Promise.all(jobs.map(({ stored }) => stored));
    const keys = jobs.map(({ key }) => key);

    const applied = new Set();
    async function serve({ job, task }, faulty) {
      const { claim } = await tell(job, { type: 'claim', to: { task } });
      if (!claim || (faulty && chance.oneIn(10))) return;
      const result = { type: 'result', to: { task }, verdict: { type: 'output', result: claim.input + 1 } };
      for (const answer of await Promise.all([tell(job, result), tell(job, result)])) {
        if (answer.refusal || !answer.status) continue;
        expect(applied.has(`${job}.${task}`), 'a result is applied once').toBe(false);
        applied.add(`${job}.${task}`);
      }
    }
    const serveSome = async (faulty) =>
      Promise.all((await offers.take('default', 'q', 8, Date.now())).map((offer) => serve(offer, faulty)));
    const meddling = [
      ...['pause', 'unpause', 'unpause', 'cancel', 'retry', 'retry'].map((type) => ({ type })),
      ...['first', 'inner', 'last', undefined].map((step) => ({ type: 'rerun', step })),
      { type: 'signal', name: 'go', body: true },
      { type: 'label', labels: { seen: 'yes' } },
    ];
    const pending = [];
    for (let round = 0; round < 300; round++) {
      pending.push(serveSome(true));
      const key = chance.pick(...keys);
      for (let more = true; more; more = chance.oneIn(2)) pending.push(tell(key, chance.pick(...meddling)));
      await (chance.oneIn(60) ? restart() : sleep(chance.pick(0, 0, 3)));
    }
    await Promise.all(pending);

    for (const type of ['retry', 'unpause']) await Promise.all(keys.map((key) => tell(key, { type })));
    await Promise.all(keys.map((key) => tell(key, { type: 'signal', name: 'go', body: true })));
    const left = async () => {
      await serveSome(false);
      return [
        ...crashes,
        ...(await database.all(
          sql`SELECT * FROM jobs WHERE status <> 'completed' AND (child = 0 OR ended_at IS NULL) OR owner IS NOT NULL`,
        )),
      ];
    };
    await expect.poll(left, { timeout: 60_000, interval: 5 }).toEqual([]);
    for (let n = 0; n < jobCount; n++) {
      const { lane } = restoreJob((await journal.load(idOfKey(keys[n]))).events).root;
      expect(lane.document).toEqual({ n, each: [3, 5, 7], ok: true, last: 2 * (n + 1) });
    }
    const counted = sql`SELECT child, status, sum(jobs) AS jobs FROM counts GROUP BY 1, 2 HAVING sum(jobs) <> 0 ORDER BY 1, 2`;
    expect(await database.all(counted)).toEqual(
      await database.all(sql`SELECT child, status, count(*) AS jobs FROM jobs GROUP BY 1, 2 ORDER BY 1, 2`),
    );
    expect(
      await database.all(
        sql`SELECT job_id FROM offers UNION ALL SELECT job_id FROM marks WHERE mark NOT LIKE '%label%'`,
      ),
    ).toEqual([]);
    await life.engine.committer.committed();
    const { room } = life.engine.lineOf(program);
    expect([life.engine.residence.held.size, room.vacancy.jobs, room.forChildren]).toEqual([0, 2, 2]);
  },
);
