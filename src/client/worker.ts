import { hostname } from 'node:os';
import { messageOf } from '../value/fault.js';
import { Assignment, type Letter } from './assignment.js';
import { ApiError, type Connection, encode, pathOf } from './connection.js';
import type { Handler } from './handler.js';
import type { Receipt, Task } from './tasks.js';

const defaults = { concurrency: 8, graceMs: 20_000 };
const pollMs = 30_000;
const tickMs = 50;
const restMs = { first: 100, max: 2000 };
const perCall = { tasks: 1000, characters: 1024 * 1024 };
/** While two calls are out, what gathers goes together in the next. */
const callsMax = 2;
/** For the last reports, once the grace is over. */
const farewellMs = 5000;

export interface WorkOptions {
  /** How many tasks run at once. Default: 8. */
  concurrency?: number | undefined;
  /** Shown with its tasks. Default: the host's name and the process id. */
  name?: string | undefined;
  /** Hears of failed tasks, refused reports and a server that is away or back. */
  onNotice?: ((message: string) => void) | undefined;
}

/** Claims a queue's tasks and runs a handler on each, until it is stopped. It outlasts the server's restarts. */
export class Worker {
  /** Resolves once it has stopped. Rejects if the server refuses it, as for a bad token. */
  readonly done: Promise<void>;
  readonly #running = new Set<Assignment>();
  readonly #letters: Letter[] = [];
  /** Those that the server could not take just now. */
  readonly #deferred: Letter[] = [];
  readonly #timers: NodeJS.Timeout[] = [setInterval(() => this.#tick(), tickMs)];
  readonly #claiming = new AbortController();
  readonly #ended = new AbortController();
  readonly #name: string;
  /** The most tasks in one call. With all of them in one, the worker and the server would only take turns. */
  readonly #share: number;
  /** Places that are neither taken nor asked for. */
  #free: number;
  #calls = 0;
  #polling = false;
  #scheduled = false;
  #restMs = 0;
  #restUntil = 0;
  #deferredUntil = 0;
  /** So many letters are sent one to a call, to find the one that is too large. */
  #singly = 0;

  /** @param connection One that does not retry. */
  constructor(
    private readonly connection: Connection,
    private readonly queue: string,
    private readonly handler: Handler<never>,
    private readonly options: WorkOptions,
  ) {
    const { concurrency = defaults.concurrency, name = `${hostname()}:${process.pid}` } = options;
    this.#free = concurrency;
    this.#name = name;
    this.#share = Math.min(perCall.tasks, Math.ceil(concurrency / callsMax));
    const { signal } = this.#ended;
    this.done = new Promise((resolve, reject) => {
      signal.addEventListener('abort', () => (signal.reason === true ? resolve() : reject(signal.reason)));
    });
    if (Number.isInteger(concurrency) && concurrency > 0) this.#schedule();
    else this.#end(new RangeError('concurrency must be a whole number above 0'));
  }

  /** Claims no more and lets its tasks finish. Those that outlast `graceMs` are aborted and go back on the queue. */
  stop(graceMs = defaults.graceMs): Promise<void> {
    if (this.#ended.signal.aborted) return this.done;
    this.#claiming.abort();
    const giveUp = () => {
      for (const assignment of this.#running) this.#giveBack(assignment);
      this.#running.clear();
      this.#timers.push(setTimeout(() => this.#end(true), farewellMs));
    };
    this.#timers.push(setTimeout(giveUp, Math.min(graceMs, 2 ** 31 - 1)));
    this.#schedule();
    return this.done;
  }

  #tick(): void {
    const now = Date.now();
    if (now >= this.#deferredUntil) this.#letters.push(...this.#deferred.splice(0));
    for (const assignment of this.#running) {
      const letter = assignment.beat(now);
      if (letter) this.#letters.push(letter);
    }
    this.#pump();
  }

  /** After the present turn of the event loop, so that tasks which end together are reported together. */
  #schedule(): void {
    if (this.#scheduled) return;
    this.#scheduled = true;
    setImmediate(() => {
      this.#scheduled = false;
      this.#pump();
    });
  }

  #pump(): void {
    if (this.#ended.signal.aborted) return;
    const stopping = this.#claiming.signal.aborted;
    const idle =
      this.#running.size + this.#letters.length + this.#deferred.length + this.#calls === 0 && !this.#polling;
    if (stopping && idle) this.#end(true);
    if (Date.now() < this.#restUntil) return;
    const wanted = () => (stopping ? 0 : Math.min(this.#free, this.#share));
    while (this.#letters.length > 0 && this.#calls < callsMax) void this.#exchange(this.#nextLetters(), wanted());
    if (this.#letters.length === 0 && !this.#polling && wanted() > 0) void this.#exchange([], wanted());
  }

  #nextLetters(): Letter[] {
    const most = this.#singly-- > 0 ? 1 : Math.min(this.#letters.length, this.#share);
    let count = 1;
    for (let length = 0; count < most; count++) {
      length += (this.#letters[count - 1] as Letter).text.length;
      if (length + (this.#letters[count] as Letter).text.length > perCall.characters) break;
    }
    return this.#letters.splice(0, count);
  }

  /** Reports and claims in one round trip. Only a call with nothing to report waits for tasks. */
  async #exchange(letters: Letter[], max: number): Promise<void> {
    const polls = letters.length === 0;
    const reports = `"reports":[${letters.map(({ text }) => text).join()}]`;
    const claim = encode({ max, wait: polls ? `${pollMs}ms` : 0, worker: this.#name }).slice(1);
    this.#free -= max;
    if (polls) this.#polling = true;
    else this.#calls++;
    try {
      const { tasks = [], results } = await this.connection.call<{ tasks?: Task<unknown>[]; results: Receipt[] }>({
        method: 'POST',
        path: max > 0 ? pathOf`/v1/queues/${this.queue}/claim` : '/v1/tasks/reports',
        body: max > 0 ? `{${reports},${claim}` : `{${reports}}`,
        waitMs: polls ? pollMs : 0,
        signal: (polls ? this.#claiming : this.#ended).signal,
      });
      if (this.#restMs > 0) this.options.onNotice?.(`${this.connection.url} answers again`);
      this.#restMs = 0;
      for (const task of tasks) void this.#run(new Assignment(task));
      for (const [index, letter] of letters.entries()) this.#heed(letter, results[index] as Receipt);
      // A server that is shutting down answers at once.
      if (polls && tasks.length === 0) this.#restUntil = Date.now() + tickMs;
    } catch (error) {
      if (!(polls ? this.#claiming : this.#ended).signal.aborted) this.#recover(error, letters);
    }
    this.#free += max;
    if (polls) this.#polling = false;
    else this.#calls--;
    this.#schedule();
  }

  async #run(assignment: Assignment): Promise<void> {
    if (this.#claiming.signal.aborted) return this.#giveBack(assignment);
    this.#free--;
    this.#running.add(assignment);
    const letter = await assignment.run(this.handler);
    this.#running.delete(assignment);
    this.#free++;
    if (!assignment.lost) this.#letters.push(letter);
    this.#schedule();
  }

  #giveBack(assignment: Assignment): void {
    if (!assignment.lost) this.#letters.push(assignment.letter({ type: 'release' }));
    assignment.lose();
    this.#schedule();
  }

  #heed(letter: Letter, { id, status, detail }: Receipt): void {
    const { onNotice } = this.options;
    if (status === 503) {
      if (this.#deferred.push(letter) === 1) this.#deferredUntil = Date.now() + restMs.max / 4;
      return;
    }
    letter.of.answered();
    if (status === 404 || status === 409) letter.of.lose();
    if (status !== 200) onNotice?.(`task ${id}: "${letter.type}" was refused: ${detail}`);
    else if (letter.type === 'fail') onNotice?.(`task ${id} failed: ${JSON.parse(letter.text).message}`);
  }

  #recover(error: unknown, letters: Letter[]): void {
    const [first] = letters;
    const status = error instanceof ApiError ? error.status : 400;
    const unfit = status === 413 || (error instanceof ApiError && error.code.startsWith('limit.') && status === 400);
    if (unfit && letters.length > 1) {
      this.#singly = letters.length;
      this.#letters.unshift(...letters);
    } else if (unfit && first?.type === 'complete') {
      const message = `the server refused the result: ${messageOf(error)}`;
      this.#letters.push(first.of.failure({ message, retry: false, code: 'limit' }));
    } else if (unfit && first) first.of.answered();
    else if (status === 0 || status === 429 || status >= 500) {
      if (this.#restMs === 0) this.options.onNotice?.(`${messageOf(error)}; trying again`);
      this.#restMs = Math.min(restMs.max, this.#restMs * 2 || restMs.first);
      this.#restUntil = Date.now() + this.#restMs * (1 + Math.random() / 2);
      // A release that did arrive must not be repeated, as another worker may have the task by now.
      this.#letters.unshift(...letters.filter(({ type }) => type !== 'release'));
    } else this.#end(error);
  }

  #end(reason: unknown): void {
    for (const timer of this.#timers) clearTimeout(timer);
    for (const assignment of this.#running) assignment.lose();
    this.#claiming.abort();
    this.#ended.abort(reason);
  }
}
