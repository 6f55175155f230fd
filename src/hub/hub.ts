import { randomUUID } from 'node:crypto';
import { EventEmitter } from 'node:events';
import type { Cause } from '../core/events.js';
import { nonceFrom } from '../core/key.js';
import { StoredAgenda } from '../engine/agenda.js';
import { Stopped } from '../engine/committer.js';
import { Engine, type Submission } from '../engine/engine.js';
import { Inbox } from '../engine/inbox.js';
import type { Answer, Message } from '../engine/message.js';
import type { Observer } from '../engine/observer.js';
import { Room } from '../engine/room.js';
import { systemClock } from '../services/clock.js';
import type { Database } from '../store/database.js';
import { markOf } from '../store/journal.js';
import { Roster } from '../store/roster.js';
import { SqlJournal } from '../store/sql-journal.js';
import { isStoreTrouble } from '../store/store-error.js';
import { Strays } from '../store/strays.js';
import { Backlog } from './backlog.js';
import { Endings } from './endings.js';
import type { Log } from './log.js';
import { Pipelines, type Version } from './pipelines.js';
import { Problem } from './problem.js';
import { Queues } from './queues.js';
import { Reader } from './reader.js';

const restartMs = { first: 200, max: 10_000 };
/** How often a node of a cluster looks for work that others have left, in case a bell was lost. */
const clusterPollMs = 500;

export interface JobRequest extends Omit<Submission, 'names'> {
  /** A second request with the same key, for the same pipeline, gives the first one's job. */
  idempotencyKey?: string | undefined;
}

export interface Accepted {
  key: string;
  /** An earlier job has its external id or idempotency key, and `key` is that job's. */
  repeat: boolean;
}

/** The engine as a server has it: every pipeline, tenant and way in. The API and the edges work through this. */
export class Hub {
  readonly journal: SqlJournal;
  readonly roster: Roster;
  readonly pipelines: Pipelines;
  readonly reader: Reader;
  readonly endings: Endings;
  readonly queues: Queues;
  readonly strays: Strays;
  readonly backlog: Backlog;
  readonly observers: Observer[] = [];
  /** Emits each bell that is rung, on this node or another, with whatever follows a line break in it. */
  readonly bells = new EventEmitter<Record<string, [detail?: string | undefined]>>();
  #life: { engine: Engine; inbox: Inbox } | undefined;
  #restart: NodeJS.Timeout | undefined;
  #starting: Promise<void> | undefined;
  #stopping = false;

  /** Until it is started it only reads. */
  constructor(
    readonly database: Database,
    readonly log: Log,
  ) {
    this.journal = new SqlJournal(database);
    this.roster = new Roster(database);
    this.strays = new Strays(database);
    this.pipelines = new Pipelines(database, log);
    this.backlog = new Backlog(this.roster, this.pipelines.definitions, database.shared);
    this.reader = new Reader(this.journal, this.pipelines);
    this.queues = new Queues(this);
    this.endings = new Endings(this.roster, this.reader, (id) => {
      const held = this.engine?.residence.held.get(id);
      return held !== undefined && !held.parent && !held.job.end;
    });
  }

  /** None while it is not running. After a failure there is a new one. */
  get engine(): Engine | undefined {
    return this.#life?.engine;
  }

  /** Add dialects and observers first. */
  start(): Promise<void> {
    this.#starting = this.#begin(restartMs.first);
    return this.#starting;
  }

  /** Lets the calls in flight finish, for at most `graceMs`, and leaves its jobs for the next engine. */
  async stop(graceMs: number): Promise<void> {
    this.#stopping = true;
    clearTimeout(this.#restart);
    this.queues.close();
    await this.#starting?.catch(() => {});
    const { engine } = this;
    const timeout = setTimeout(() => engine?.stop(), graceMs);
    await engine?.drain();
    clearTimeout(timeout);
    this.#life = undefined;
    this.endings.close();
    if (engine) await this.database.leave();
  }

  /** Resolves when the job is on disk. Throws a Problem with 429 if it would wait, and the backlog is full. */
  async submit(version: Version, request: JobRequest): Promise<Accepted> {
    const { engine } = this.#alive();
    const { tenant, definition, broken } = version;
    if (broken !== undefined) throw new Problem(503, 'unavailable', broken);
    const { idempotencyKey, particulars: { externalId } = {} } = request;
    const names: string[] = [];
    if (idempotencyKey !== undefined) names.push(markOf(tenant, 'idempotency', definition.name, idempotencyKey));
    if (externalId !== undefined) names.push(markOf(tenant, 'externalId', externalId));
    const line = engine.lineOf(version);
    const store = async () => {
      const { key, stored } = engine.submit(line, names.length > 0 ? { ...request, names } : request);
      const namesake = await stored.catch(unavailable);
      return { key: namesake ?? key, repeat: namesake !== undefined };
    };
    return engine.startsAtOnce(line) ? store() : this.backlog.admit(tenant, store);
  }

  /** Answers once whatever the message changed is on disk. @param tenants Whose jobs may be reached. */
  async tell(job: string, message: Message, tenants?: readonly string[]): Promise<Answer> {
    return this.#alive().inbox.tell({ job, message, tenants }).catch(unavailable);
  }

  keyOfExternalId(tenant: string, externalId: string): Promise<string | undefined> {
    return this.roster.named(markOf(tenant, 'externalId', externalId));
  }

  /** The jobs with a step that awaits a reply by this key, oldest first. */
  async awaiting(tenant: string, key: string): Promise<string[]> {
    return (await this.roster.awaiting(markOf(tenant, 'key', key))) ?? [];
  }

  /** Tells this node and the others that something has changed. */
  ring(bell: string): void {
    this.bells.emit(bell);
    this.database.ring(bell);
  }

  #alive(): { engine: Engine; inbox: Inbox } {
    return this.#life ?? unavailable(new Stopped());
  }

  async #begin(retryMs: number): Promise<void> {
    const { database, log, roster } = this;
    const pollMs = database.shared ? clusterPollMs : Number.POSITIVE_INFINITY;
    const agenda = new StoredAgenda(roster, systemClock, pollMs, () => database.ring('ready'));
    await database.join({
      answer: async (letter) => this.#life?.inbox.answer(letter) ?? null,
      heard: (bell) => {
        if (bell === 'ready') agenda.look();
        else if (bell === 'offered') this.queues.look();
        else this.bells.emit(...(bell.split('\n', 2) as [string, string?]));
      },
      expelled: (error) => this.engine?.crash(error),
    });
    for (const observer of this.observers) await observer.prepare?.();
    const startedAt = Date.now();
    const engine = new Engine({
      journal: this.journal,
      clock: systemClock,
      agenda,
      nonce: nonceFrom(randomUUID()),
      runningSince: 0,
      observers: this.observers,
      programOf: (id) => this.pipelines.get(id),
      roomFor: ({ plan }) => new Room(plan, undefined, () => !database.alone),
      onEnded: (held) => this.endings.ended(held),
      onOffered: (tenant, queue) => {
        this.queues.offered(tenant, queue);
        database.ring('offered');
      },
      excuse: (error) => this.#excuse(error),
      onNotice: (message) => log.warn({}, message),
      // A server waits for as long as it takes.
      onOutage() {},
      onCrash: (error) => this.#recover(error, Date.now() - startedAt > restartMs.max ? restartMs.first : retryMs),
    });
    this.#life = { engine, inbox: new Inbox(engine, roster, database) };
  }

  #excuse(error: unknown): Cause {
    if (isStoreTrouble(error)) throw error;
    this.log.error({ err: error }, 'a job met an error that is not its doing');
    return { code: 'internal', message: 'something went wrong in the server; see its log, and then retry the job' };
  }

  /** Memory may be ahead of the store, so the only safe way on is a new engine. */
  #recover(error: unknown, afterMs: number): void {
    this.#life = undefined;
    this.log.error({ err: error }, 'the engine has stopped, and will start again from the store');
    if (this.#stopping) return;
    const nextMs = Math.min(restartMs.max, afterMs * 2);
    this.#restart = setTimeout(() => {
      this.#starting = this.#begin(nextMs).catch((failure) => this.#recover(failure, nextMs));
    }, afterMs);
  }
}

function unavailable(error: unknown): never {
  throw error instanceof Stopped ? new Problem(503, 'unavailable', 'the engine is not running; try again') : error;
}
