import assert from 'node:assert/strict';
import { restoreJob } from '../../src/core/fold.js';
import { Room } from '../../src/engine/room.js';
import { countWaits } from '../../src/engine/waits.js';
import { stringify } from '../../src/value/stringify.js';
import { engineFor } from '../support/engine.js';

const ticksPerLifeMax = 200_000;

/** One process, from its start to its crash or its exit. */
export class Life {
  #over = false;
  #draining = false;
  #error;
  #unreported = new Set();
  #seen = new Set();
  #onRoom;

  constructor(world, origins) {
    const { plan, clock, roomSize } = world;
    Object.assign(this, { world, origins });
    const running = engineFor(plan, {
      ...{ clock, journal: this.#slowJournal(), roomFor: () => new Room(plan, roomSize) },
      nonce: `life${++world.lifeCount}-`,
      onEnded: ({ job, placement }) => this.#ended(job, placement.position),
      onRoom: () => this.#onRoom?.(),
      onNotice() {},
      onOutage() {},
      onCrash: (error) => this.#fail(error),
    });
    Object.assign(this, running);
    this.#watchCommands();
    world.line.send = (request, call) => this.#send(request, call);
  }

  /** Gives whether all the work is done. */
  async live(retry) {
    this.#feed(retry).catch((error) => this.#fail(error));
    await new Promise(setImmediate);
    for (let ticks = 0; !this.#over; ticks++) {
      if (this.#unreported.size === 0) await this.#drain();
      assert(ticks < ticksPerLifeMax, 'the work comes to an end');
      const moved = await this.world.clock.tick();
      assert(
        moved || this.#over,
        `the engine is stuck: ${JSON.stringify(countWaits(this.engine.residence.held.values()))}`,
      );
    }
    if (this.#error) throw this.#error;
    this.#compareWithStore();
    return this.#unreported.size === 0;
  }

  async #feed(retry) {
    const { world, engine } = this;
    const due = [undefined, 'running', ...(retry ? ['failed'] : [])];
    const positions = [...world.documents.keys()].filter((position) => due.includes(world.storedAt(position)?.status));
    this.#unreported = new Set(positions);
    for (const position of positions) {
      while (!this.hasRoom()) {
        await new Promise((resolve) => {
          this.#onRoom = resolve;
        });
      }
      const stored = world.storedAt(position);
      if (stored) await engine.resume(stored.id);
      else this.start(world.documents[position], position);
    }
  }

  #ended(job, position) {
    const { journal } = this.world;
    const stored = this.world.storedAt(position);
    assert.equal(stored?.status, job.end.status, 'an end is reported only once it is durable');
    assert.equal(journal.eventsOf(stored.id).length, job.eventCount, 'an end is reported only once it is durable');
    assert(this.#unreported.delete(position), 'an end is reported once');
  }

  async #send(request, call) {
    const { auditor, service } = this.world;
    const task = auditor.called(request, call, this);
    const outcome = await service.answer(request, call);
    if (task && outcome.type === 'output' && !call.signal.aborted) task.answeredIn = this;
    return outcome;
  }

  #slowJournal() {
    const { world } = this;
    const { clock, chance, auditor } = world;
    const journal = world.journal.reopen();
    const slowly =
      (name) =>
      async (...parameters) => {
        if (chance.oneIn(2)) await clock.sleep(chance.pick(0, 3, 30));
        return journal[name](...parameters);
      };
    const commit = async (written) => {
      const text = stringify(written);
      const fault = world.faultAt(world.commitCount++);
      if (fault === 'drain') void this.#drain();
      await clock.sleep(chance.pick(0, 1, 2, 10, 60));
      let bytes = [];
      if (fault !== 'before') {
        bytes = journal.land(text);
        auditor.committed(JSON.parse(text));
      }
      if (fault === 'before' || fault === 'after') this.#die();
      return bytes;
    };
    const reads = Object.fromEntries(['load', 'cached', 'spare', 'usage'].map((name) => [name, slowly(name)]));
    return { secret: journal.secret, firstJobId: journal.firstJobId, commit, ...reads };
  }

  /** Notes each job in memory, and delivers some results a second time. */
  #watchCommands() {
    const { engine, origins } = this;
    const { chance, clock } = this.world;
    const apply = engine.driver.apply.bind(engine.driver);
    engine.driver.apply = (held, command) => {
      const { key, input, item, view, root } = held.job;
      const { index, error, lane } = root;
      if (!origins.has(key)) origins.set(key, { input, item, index, error, errors: view.errors, ...lane });
      this.#seen.add(held);
      if (['settle', 'accept', 'reportItem'].includes(command.type) && chance.oneIn(5)) {
        clock.after(chance.pick(0, 5, 50, 6000), () => apply(held, command));
      }
      return apply(held, command);
    };
  }

  #compareWithStore() {
    const { journal } = this.world;
    const spell = (job) =>
      JSON.parse(JSON.stringify(job, (_, part) => (part instanceof Set || part instanceof Map ? [...part] : part)));
    for (const { id, job } of this.#seen) {
      const events = journal.jobs.has(id) ? journal.eventsOf(id) : [];
      if (events.length !== job.eventCount) continue;
      const folded = restoreJob(events, this.origins.get(job.key));
      assert.deepEqual(spell(folded), spell(job), 'folding the stored events gives the live state');
    }
  }

  /** Resolves once the drain has begun. */
  async #drain() {
    if (this.#draining) return;
    this.#draining = true;
    this.engine.drain().then(() => this.#die());
    await new Promise(setImmediate);
  }

  #fail(error) {
    this.#error ??= error;
    this.#die();
  }

  #die() {
    this.#over = true;
    this.engine.stop();
  }
}
