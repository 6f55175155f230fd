import { randomUUID } from 'node:crypto';
import { isUnfinished } from '../core/events.js';
import { idOfKey } from '../core/key.js';
import type { Database } from '../store/database.js';
import { MissingJob } from '../store/journal.js';
import type { Roster } from '../store/roster.js';
import type { Json } from '../value/json.js';
import { Stopped } from './committer.js';
import { deliver, refused } from './deliver.js';
import type { Engine } from './engine.js';
import type { Family } from './family.js';
import type { Answer, Message } from './message.js';

/** Before asking again where a job is changing hands, or its node has fallen silent. */
const askAgainMs = 20;

const unknown = refused('unknown', 'there is no such job');
const stale = refused('stale', 'the task is no longer open');

interface Letter {
  job: string;
  message: Message;
  /** Whose jobs the sender may reach; anyone's if absent. */
  tenants?: readonly string[] | undefined;
}

/** Another node may die between taking a letter and saying so, and it is then delivered again. */
function repeatable(letter: Letter): Letter {
  const { message } = letter;
  const adds = (message.type === 'signal' || message.type === 'note') && message.id === undefined;
  return adds ? { ...letter, message: { ...message, id: randomUUID() } } : letter;
}

/** Takes a message to its job, wherever that is: in memory, in the store or on another node. */
export class Inbox {
  constructor(
    private readonly engine: Engine,
    private readonly roster: Roster,
    private readonly database: Pick<Database, 'node' | 'ask'>,
  ) {}

  /** Answers once whatever it changed is on disk. Rejects with `Stopped` if the engine stops first. */
  async tell(given: Letter): Promise<Answer> {
    for (let letter = given; ; ) {
      const outcome = await this.#attempt(letter);
      if (typeof outcome === 'number') letter = repeatable(letter);
      const answer = (
        typeof outcome === 'number' ? await this.database.ask(outcome, letter as unknown as Json) : outcome
      ) as Answer | null | undefined;
      if (answer?.refusal?.code === 'repeat' && letter !== given) return { status: answer.status ?? 'running' };
      if (answer) return answer;
      await new Promise<void>((resolve) => this.engine.options.clock.after(askAgainMs, resolve));
    }
  }

  /** For a letter from another node. Gives null if the job is not here after all. */
  async answer(letter: Json): Promise<Json> {
    const outcome = await this.#attempt(letter as unknown as Letter).catch(() => null);
    return typeof outcome === 'number' ? null : (outcome as unknown as Json);
  }

  /** Gives the answer, or the node that has the job, or null if that is not known just now. */
  async #attempt(letter: Letter): Promise<Answer | number | null> {
    const { residence, committer, driver } = this.engine;
    const id = idOfKey(letter.job);
    if (id === undefined) return unknown;
    for (;;) {
      if (driver.state === 'stopped') throw new Stopped();
      const held = residence.held.get(id);
      if (held?.family.state === 'gone') await committer.committed();
      else if (held) {
        const { key, tenant } = held.placement;
        if (key !== letter.job || letter.tenants?.includes(tenant) === false) return unknown;
        held.family.pins++;
        return this.#hand(held.family, id, letter.message);
      } else {
        const outcome = await this.#fetch(id, letter);
        if (outcome !== undefined) return outcome;
      }
    }
  }

  /** Gives nothing if the job should be looked for in memory again. */
  async #fetch(id: number, { job, message, tenants }: Letter): Promise<Answer | number | null | undefined> {
    const { engine } = this;
    const found = await this.roster.find(job);
    if (!found) return unknown;
    const { program } = await engine.findLine(found.pipelineId);
    if (tenants?.includes(program.tenant) === false) return unknown;
    const { status, rootId } = found;
    if (program.ofRun) return refused('conflict', 'the job belongs to a run; run its command again', status);
    const open = isUnfinished(status);
    if (!open && 'to' in message) return { ...stale, status };
    if (!open && rootId !== id) return refused('conflict', `the job is a child, and has ended as ${status}`, status);

    let family = engine.residence.held.get(rootId)?.family;
    if (family?.state === 'gone') return engine.committer.committed().then(() => undefined);
    if (family) family.pins++;
    else {
      // The node may have a new engine by now, which would not know of the job.
      if (engine.driver.state === 'stopped') throw new Stopped();
      const owner = await this.roster.acquire(rootId).catch((error) => {
        engine.crash(error);
        throw new Stopped();
      });
      if (owner !== this.database.node) return owner === undefined ? unknown : owner;
      try {
        await engine.load(rootId, (root) => {
          family = root.family;
          family.pins++;
          if (!root.job.end) engine.driver.apply(root, { type: 'resume' });
        });
      } catch (error) {
        if (error instanceof MissingJob) return unknown;
        // The job is this node's now, and only a new start would let go of it.
        engine.crash(error);
        throw new Stopped();
      }
    }
    return family && this.#hand(family, id, message);
  }

  /** The family comes pinned. */
  async #hand(family: Family, id: number, message: Message): Promise<Answer> {
    const { engine } = this;
    let answer: Answer | Promise<Answer>;
    try {
      while (family.loading?.size) await Promise.all(family.loading.values());
      const held = engine.residence.held.get(id);
      answer = held
        ? deliver(engine, held, message)
        : refused('to' in message ? 'stale' : 'conflict', 'the job has ended');
      if (answer instanceof Promise) answer = await answer;
      engine.residence.unpin(family);
    } catch (error) {
      engine.crash(error);
      throw new Stopped();
    }
    await engine.committer.committed();
    return answer;
  }
}
