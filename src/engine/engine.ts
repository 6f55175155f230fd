import type { Particulars } from '../core/events.js';
import { createJob, ownOrigin } from '../core/fold.js';
import type { JsonObject } from '../value/json.js';
import type { Agenda, Vacancy } from './agenda.js';
import { Committer } from './committer.js';
import { Driver, type DriverOptions, placementOf } from './driver.js';
import { Family } from './family.js';
import { Gates } from './gates.js';
import type { HeldJob } from './held-job.js';
import { Line, type Program } from './line.js';
import { Residence } from './residence.js';
import type { Room } from './room.js';

const stayMsDefault = 2000;

export interface EngineOptions extends DriverOptions {
  agenda: Agenda;
  programOf(id: number): Promise<Program>;
  roomFor?(program: Program): Room;
  /** How long a job that awaits a message stays in memory for it. */
  stayMs?: number | undefined;
  /** There may be room to submit or resume another job. */
  onRoom?(): void;
  onNotice(message: string): void;
  /** A service has been away for longer than its stated time. */
  onOutage(message: string): void;
  /** The store failed, or there is a bug. The engine has stopped; all that it acknowledged is on disk. */
  onCrash(error: unknown): void;
}

export interface Submission {
  input: JsonObject;
  bytes: number;
  batchId?: number | undefined;
  position?: number | undefined;
  particulars?: Particulars | undefined;
  /** Made by `markOf`. A job that has one of them already stands in for this one. */
  names?: readonly string[] | undefined;
  /** Keep its events in memory, for a submitter who waits to be shown them. */
  logged?: boolean | undefined;
}

/** Lets jobs in, from submitters and from the store, as far as there is room. */
export class Engine {
  readonly gates: Gates;
  readonly committer: Committer;
  readonly residence: Residence;
  readonly driver: Driver;
  readonly #lines = new Map<number, Line>();
  /** Submitted jobs on their way from the store. */
  readonly #loading = new Map<number, Promise<void>>();
  #filling: 'no' | 'yes' | 'again' = 'no';
  #onStopped: (() => void) | undefined;

  constructor(readonly options: EngineOptions) {
    const { journal, clock, agenda, onNotice: notice, onOutage: hopeless, stayMs = stayMsDefault } = options;
    const { crash } = this;
    const committer = new Committer(journal, clock, () => this.#afterCommit(), crash);
    this.committer = committer;
    this.gates = new Gates({ journal, clock, committer, notice, hopeless, crash });
    this.residence = new Residence(clock, committer, agenda, stayMs);
    this.driver = new Driver(options, committer, this.residence, crash);
    agenda.open(() => this.#fill());
  }

  get running(): boolean {
    return this.driver.state === 'running';
  }

  get lines(): Iterable<Line> {
    return this.#lines.values();
  }

  lineOf(program: Program): Line {
    let line = this.#lines.get(program.id);
    if (!line) {
      const { journal, clock, roomFor, excuse } = this.options;
      const { committer, gates, crash } = this;
      line = new Line(program, { journal, clock, committer, gates, crash, excuse }, roomFor?.(program));
      this.#lines.set(program.id, line);
    }
    return line;
  }

  async findLine(pipelineId: number): Promise<Line> {
    return this.#lines.get(pipelineId) ?? this.lineOf(await this.options.programOf(pipelineId));
  }

  hasRoom(line: Line): boolean {
    return this.running && line.room.admitsJob;
  }

  /** Whether a job that is submitted now would begin, and not wait its turn in the store. */
  startsAtOnce(line: Line): boolean {
    if (line.beginsAtQueue) return this.running;
    return this.hasRoom(line) && !this.options.agenda.hasBacklog(line.program.id);
  }

  /** Starts a job now. Ask `hasRoom` first. */
  start(line: Line, submission: Submission): void {
    const held = this.#create(line, submission);
    this.residence.seat(held.family);
    this.driver.apply(held, { type: 'wake' });
  }

  /**
   * Starts a job if there is room, and else leaves it in the store to wait its turn.
   * `stored` resolves when it is on disk, with the key of its namesake if there is one.
   */
  submit(line: Line, submission: Submission): { key: string; stored: Promise<string | undefined> } {
    const { residence, driver, committer } = this;
    const held = this.#create(line, submission);
    const { family } = held;
    if (submission.names) {
      family.unconfirmed = true;
      // Ahead of all that the job causes, which is thus never let out if its name was taken.
      committer.firstAfterCommit(() => {
        family.unconfirmed = false;
        if (family.namesake !== undefined) residence.drop(family);
      });
    }
    if (!this.startsAtOnce(line)) residence.leave(family, 0);
    else {
      if (!line.beginsAtQueue) residence.seat(family);
      driver.apply(held, { type: 'wake' });
    }
    return { key: held.job.key, stored: committer.committed().then(() => family.namesake) };
  }

  /** Takes up a stored job, whether or not there is room. One that failed is retried from the step that failed. */
  resume(id: number): Promise<void> {
    const loaded = this.load(id, (held) => {
      this.residence.seat(held.family);
      this.driver.apply(held, { type: 'resume' });
    });
    // Jobs that are resumed one after another start together, so that those with open handles get their slots first.
    const pause = () => new Promise<void>((resolve) => this.options.clock.soon(resolve));
    this.committer.waitFor(loaded.then(pause, pause));
    return loaded;
  }

  /** Brings a job that this node has acquired into memory, unless it is there. `onLoad` decides what becomes of it. */
  load(id: number, onLoad: (held: HeldJob) => void): Promise<void> {
    const loading = this.#loading.get(id) ?? this.#load(id, onLoad).finally(() => this.#loading.delete(id));
    this.#loading.set(id, loading);
    return loading;
  }

  /** Starts nothing new, waits for the calls in flight and commits their results. */
  async drain(): Promise<void> {
    if (this.driver.state === 'stopped') return;
    this.driver.state = 'draining';
    await new Promise<void>((resolve) => {
      this.#onStopped = resolve;
      void this.gates.close().then(() => this.committer.afterCommit(resolve));
    });
    this.stop();
  }

  /** At once. Whatever is not yet committed is as if the process had died. */
  stop(): void {
    if (this.driver.state === 'stopped') return;
    this.driver.state = 'stopped';
    this.committer.halt();
    this.options.agenda.close();
    void this.gates.close();
    this.residence.close();
    this.#onStopped?.();
  }

  readonly crash = (error: unknown): void => {
    if (this.driver.state === 'stopped') return;
    this.stop();
    this.options.onCrash(error);
  };

  #create(line: Line, submission: Submission): HeldJob {
    const { input, particulars, names } = submission;
    const { plan } = line.program;
    const id = this.driver.takeJobId();
    const created = this.driver.begin(id, plan);
    created.input = input;
    if (particulars) Object.assign(created, particulars);
    const family = new Family(line);
    const placement = placementOf(id, created, family, undefined, submission);
    const held = this.residence.hold(id, createJob(created, ownOrigin(input)), plan, placement, family);
    held.names = names;
    if (submission.logged) held.log = [];
    held.weigh(submission.bytes);
    this.driver.announce(held, created);
    return held;
  }

  async #load(id: number, onLoad: (held: HeldJob) => void): Promise<void> {
    // The store may show it as free a moment before it has left memory.
    if (this.residence.held.get(id)?.family.state === 'gone') await this.committer.committed();
    if (this.residence.held.has(id)) return;
    const stored = await this.options.journal.load(id);
    const line = await this.findLine(stored.pipelineId);
    if (stored.elsewhere || this.driver.state === 'stopped') return;
    onLoad(this.driver.restore(stored, line.program.plan, new Family(line)));
    // Whoever fills the room waits for a commit, which a job that only waits would not cause.
    this.committer.request();
  }

  #afterCommit(): void {
    const { stirring } = this.residence;
    for (const line of stirring) {
      const { room, dispatcher, cramped } = line;
      room.resize(dispatcher.gates);
      if (room.dormant && cramped.size === 0) stirring.delete(line);
      if (cramped.size === 0 || room.forChildren <= 0) continue;
      const [next] = cramped;
      cramped.delete(next as HeldJob);
      this.driver.wakeAfterCommit(next as HeldJob);
    }
    this.#fill();
  }

  /** Jobs that are due come before new ones. */
  #fill(): void {
    if (this.#filling !== 'no') this.#filling = 'again';
    else if (this.running && this.options.agenda.pending) this.#takeDue().catch(this.crash);
    else this.options.onRoom?.();
  }

  async #takeDue(): Promise<void> {
    const vacancyOf = async (pipelineId: number): Promise<Vacancy> => {
      const { room, program } = await this.findLine(pipelineId);
      return this.running && program.broken === undefined ? room.vacancy : { jobs: 0, bytes: 0 };
    };
    const takeUp = (held: HeldJob) => {
      this.residence.seat(held.family);
      // A message may have ended it since it was taken.
      this.driver.apply(held, { type: held.job.end ? 'wake' : 'resume' });
    };
    for (let more = true; more && this.running; ) {
      this.#filling = 'yes';
      const ids = await this.options.agenda.takeDue(vacancyOf);
      await Promise.all(ids.map((id) => this.load(id, takeUp)));
      more = ids.length > 0 || (this.#filling as string) === 'again';
    }
    this.#filling = 'no';
    this.options.onRoom?.();
  }
}
