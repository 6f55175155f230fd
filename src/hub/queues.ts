import type { Reply } from '../core/commands/reply.js';
import { splitTaskKey } from '../core/key.js';
import { unwrittenOffers } from '../engine/listings.js';
import type { Answer, Claim } from '../engine/message.js';
import { Offers, type QueueLimits, type Taken } from '../store/offers.js';
import { storable } from '../store/sql.js';
import type { Hub } from './hub.js';

/** How often an idle queue is looked at, for tasks that fall due and limits that ease. */
const pollMs = 200;

export interface ClaimOptions {
  max: number;
  waitMs: number;
  worker?: string | undefined;
  /** Aborted when the worker has hung up. */
  signal?: AbortSignal | undefined;
}

/** What a worker says of a task. */
export type Report<Each = Reply> = Each extends { type: 'claim' } ? never : Omit<Each, 'to'>;

type Ask = (task: Taken) => Promise<Answer>;

/** The workers that wait at one queue. One is woken at a time, and passes the word on if it finds work. */
interface Lobby {
  waiters: (() => void)[];
  /** Counts the offers, so that one made during a look is not slept through. */
  news: number;
  seen: number;
  visitors: number;
  timer: NodeJS.Timeout;
}

/** Hands tasks to workers, and takes their reports. */
export class Queues {
  readonly offers: Offers;
  /** Each may set limits on a queue. */
  readonly limiters: ((tenant: string, queue: string) => Promise<QueueLimits | undefined>)[] = [];
  readonly #lobbies = new Map<string, Lobby>();
  #closed = false;

  constructor(private readonly hub: Hub) {
    this.offers = new Offers(hub.database);
  }

  /** Gives as soon as there is a task, or nothing when the time is up. Each claim is on disk. */
  async claim(tenant: string, queue: string, options: ClaimOptions): Promise<Claim[]> {
    if (storable(queue) !== queue) return [];
    const deadline = Date.now() + options.waitMs;
    const name = JSON.stringify([tenant, queue]);
    const lobby = this.#enter(name);
    try {
      while (!this.#closed && !options.signal?.aborted) {
        const { news } = lobby;
        const claims = await this.#take(tenant, queue, options);
        if (claims.length > 0) lobby.waiters[0]?.();
        if (claims.length > 0 || Date.now() >= deadline) return claims;
        if (lobby.news === news) await sleep(lobby, deadline - Date.now(), options.signal);
      }
      // It may have been woken for a task.
      lobby.waiters[0]?.();
      return [];
    } finally {
      if (--lobby.visitors === 0) {
        clearInterval(lobby.timer);
        this.#lobbies.delete(name);
      }
    }
  }

  /** Gives the refusal `repeat` where the task has ended by just such a report. */
  async report(taskKey: string, report: Report, tenants?: readonly string[]): Promise<Answer> {
    const { job = '', task } = splitTaskKey(taskKey) ?? {};
    const answer = await this.hub.tell(job, { ...report, to: { task } } as Reply, tenants);
    if (answer.refusal?.code !== 'stale') return answer;
    const past = (await this.hub.reader.read(job))?.tasks.find((each) => each.task.id === `${task}`)?.task;
    if (!past) return { refusal: { code: 'unknown', message: 'there is no such task' } };
    const verdict = report.type === 'result' ? report.verdict : undefined;
    // A result that its step rejected was taken all the same.
    const taken = past.status === 'completed' || (past.status === 'failed' && past.result !== undefined);
    const repeat = verdict?.type === 'output' ? taken : verdict && past.error?.code === verdict.error.code;
    const code = repeat ? 'repeat' : 'stale';
    return { ...answer, refusal: { code, message: `the task has ended as ${past.status}` } };
  }

  offered(tenant: string, queue: string): void {
    const lobby = this.#lobbies.size > 0 ? this.#lobbies.get(JSON.stringify([tenant, queue])) : undefined;
    if (!lobby) return;
    // Many tasks come of one commit, and one look finds them all.
    if (lobby.news++ === lobby.seen)
      queueMicrotask(() => {
        lobby.seen = lobby.news;
        lobby.waiters[0]?.();
      });
  }

  /** Another node has put tasks on some queue. */
  look(): void {
    for (const lobby of this.#lobbies.values()) {
      lobby.seen = ++lobby.news;
      lobby.waiters[0]?.();
    }
  }

  /** Sends the waiting workers away empty-handed. */
  close(): void {
    this.#closed = true;
    for (const { waiters } of this.#lobbies.values()) for (const wake of [...waiters]) wake();
  }

  #enter(name: string): Lobby {
    const waiters: Lobby['waiters'] = [];
    const lobby = this.#lobbies.get(name) ?? {
      waiters,
      news: 0,
      seen: 0,
      visitors: 0,
      timer: setInterval(() => waiters[0]?.(), pollMs),
    };
    this.#lobbies.set(name, lobby);
    lobby.visitors++;
    return lobby;
  }

  async #take(tenant: string, queue: string, { max, worker, signal }: ClaimOptions): Promise<Claim[]> {
    const { hub } = this;
    let limits: QueueLimits | undefined;
    for (const limiter of this.limiters) limits ??= await limiter(tenant, queue);
    const ask: Ask = ({ job, task }) => hub.tell(job, { type: 'claim', to: { task }, worker });
    // Limits are counted by rows.
    const early = limits ? [] : await this.#askUnwritten(tenant, queue, max, ask);
    const [first, second] = await Promise.all([
      Promise.all(early),
      early.length < max ? this.#askStored(tenant, queue, max - early.length, limits, ask) : [],
    ]);
    const claims = [...first, ...second].flatMap((answer) => (answer.refusal ? [] : (answer.claim ?? [])));
    if (!signal?.aborted) return claims;
    await Promise.all(
      claims.map(({ job, task }) => hub.tell(job, { type: 'release', to: { task: Number(task.id) }, afterMs: 0 })),
    );
    return [];
  }

  /** Claims tasks in the very commit that offers them, as when a worker reports and claims in one call. */
  async #askUnwritten(tenant: string, queue: string, max: number, ask: Ask): Promise<Promise<Answer>[]> {
    const { engine } = this.hub;
    if (!engine) return [];
    const { offering } = engine.driver;
    const now = Date.now();
    const candidates = unwrittenOffers(offering.values(), tenant, queue, now);
    if (candidates.length === 0) return [];
    const asked = this.offers
      .ahead(tenant, queue, max, now, candidates)
      .then((tasks) => tasks.filter(({ jobId }) => offering.delete(jobId)).map(ask));
    engine.committer.waitFor(Promise.allSettled([asked]));
    return asked;
  }

  async #askStored(tenant: string, queue: string, max: number, limits: QueueLimits | undefined, ask: Ask) {
    const offers = await this.offers.take(tenant, queue, max, Date.now(), limits);
    let answers: Answer[] = [];
    try {
      answers = await Promise.all(offers.map(ask));
      return answers;
    } finally {
      await this.offers.settle(
        offers,
        answers.map(({ refusal }) => !refusal),
      );
    }
  }
}

function sleep({ waiters }: Lobby, ms: number, signal: AbortSignal | undefined): Promise<void> {
  return new Promise((resolve) => {
    const wake = () => {
      clearTimeout(timeout);
      signal?.removeEventListener('abort', wake);
      waiters.splice(waiters.indexOf(wake), 1);
      resolve();
    };
    const timeout = setTimeout(wake, ms);
    signal?.addEventListener('abort', wake);
    waiters.push(wake);
  });
}
