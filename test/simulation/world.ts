import assert from 'node:assert/strict';
import { restoreJob } from '../../src/core/fold.js';
import { outputsOf } from '../../src/core/job.js';
import { nodesOf } from '../../src/core/plan.js';
import { Auditor } from './auditor.js';
import { Chance } from './chance.js';
import { Life } from './life.js';
import { MemoryJournal } from './memory-journal.js';
import { SimulatedService, withoutWording } from './service.js';
import { VirtualClock } from './virtual-clock.js';

/** A store, a service and a clock, on which one engine after another lives and dies. */
export class World {
  journal = new MemoryJournal();
  auditor = new Auditor();
  commitCount = 0;
  lifeCount = 0;
  /** Given a commit's number: `before` or `after` to crash as it lands, `drain` to shut down in good order. */
  faultAt = () => undefined;
  #origins = new Map();

  constructor({ plan, line }, documents, seed, { troubled = true } = {}) {
    const chance = new Chance(`world ${seed}`);
    const clock = new VirtualClock(chance);
    Object.assign(this, { plan, line, documents, chance, clock });
    this.service = new SimulatedService(chance, clock, troubled);
    this.roomSize = chance.pick(undefined, undefined, 1, 2);
    const shared = {
      name: 'simulated',
      concurrency: chance.pick(1, 3, 100),
      rates: troubled && chance.oneIn(5) ? [{ limit: 3, windowMs: 100, of: 'calls' }] : [],
      care: chance.pick('spare', 'count', 'none'),
      outageMs: 86_400_000,
    };
    for (const { node } of nodesOf(plan)) if (node.kind === 'action') node.work.service = shared;
  }

  /** Starts engines until one sees every document to its end. With `retry`, each takes up the failed ones too. */
  async run({ retry = false } = {}) {
    while (!(await new Life(this, this.#origins).live(retry))) this.clock.restart(this.chance.pick(0, 50, 10_000));
    this.clock.restart(0);
    const running = [...this.journal.jobs.values()].filter(({ status }) => status === 'running');
    assert.deepEqual(
      running.map(({ id }) => id),
      [],
      'no job or child is left running',
    );
    this.auditor.finished();
    return this.documents.map((document, position) => {
      const job = restoreJob(this.journal.eventsOf(this.storedAt(position).id));
      assert.deepEqual(job.input, document, 'accepted work is kept as it came');
      const { status, error } = job.end;
      return {
        status,
        outputs: withoutWording(outputsOf(job)),
        error: error && { step: error.step, code: error.code, item: error.item },
      };
    });
  }

  storedAt(position) {
    return [...this.journal.jobs.values()].find((job) => job.position === position);
  }
}
