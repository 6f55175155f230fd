import { hash } from 'node:crypto';
import type { JobEvent } from '../core/events.js';
import type { Json } from '../value/json.js';
import type { Work } from './action.js';
import type { DispatcherParts } from './dispatcher.js';
import type { Program } from './line.js';
import type { Holder, Task } from './task.js';

/** Tasks with the same cached request. One of them at a time looks for the result or makes the call. */
class Twins implements Holder {
  readonly followers = new Set<Task>();

  constructor(public leader: Task) {}

  remove(task: Task): void {
    this.followers.delete(task);
  }

  whyWaiting(): string {
    return this.leader.holder?.whyWaiting() ?? `${this.leader.work.service.name}: an identical call`;
  }
}

/** Spares a call that was made before: by the cache, by an identical call in flight, or by an earlier batch. */
export class Reuse {
  readonly #key: string;
  readonly #twins = new Map<string, Twins>();
  /** Spare results that are taken, until that is committed. */
  readonly #taken = new Set<number>();

  constructor(
    private readonly parts: DispatcherParts,
    private readonly program: Program,
    private readonly send: (task: Task) => void,
  ) {
    this.#key = parts.journal.secret + JSON.stringify(program.tenant);
  }

  /** Keyed, so that the store does not let anyone test a guess at a request, and no tenant gets another's. */
  digest(identity: string): string {
    return hash('sha256', this.#key + identity, 'base64url').slice(0, 24);
  }

  /** Settles the task with an earlier result if there is one, and else sends it. */
  start(task: Task): void {
    const { digest, work } = task;
    if (digest === undefined || (work.cacheMs === 0 && this.program.sparesOf === undefined)) {
      this.send(task);
      return;
    }
    if (work.cacheMs > 0) {
      const twins = this.#twins.get(digest);
      if (twins) {
        task.holder = twins;
        twins.followers.add(task);
        return;
      }
      this.#twins.set(digest, new Twins(task));
    }
    this.#find(task, digest).catch(this.parts.crash);
  }

  /** A task is over. `result` is what it was given, if its step took that. */
  ended(task: Task, result: Json | undefined, known = false): void {
    const { digest, work } = task;
    if (work.cacheMs === 0 || digest === undefined) return;
    const twins = this.#twins.get(digest);
    if (twins?.leader !== task) return;
    if (result !== undefined && !known) this.cache(work, digest, result);
    // Only after the commit can a newcomer find the result in the store.
    this.parts.committer.afterCommit(() => {
      this.#twins.delete(digest);
      for (const follower of twins.followers) {
        follower.holder = undefined;
        if (follower.aborted) continue;
        if (result === undefined || follower.attempt.fresh) this.start(follower);
        else follower.settle({ type: 'output', result }, { digest, reused: true });
      }
    });
  }

  cache({ cacheMs }: Work, digest: string, result: Json): void {
    const expiresAt = Number.isFinite(cacheMs) ? this.parts.clock.now() + cacheMs : undefined;
    this.parts.committer.extras.cached.push({ digest, result, expiresAt });
  }

  async #find(task: Task, digest: string): Promise<void> {
    const { work, attempt } = task;
    if (!attempt.fresh && !attempt.accepted) {
      const cached =
        work.cacheMs > 0 ? await this.parts.journal.cached(digest, this.parts.clock.now() - work.cacheMs) : undefined;
      if (cached !== undefined) return this.#use(task, cached, true);
      // A spare result's age is not known, so it cannot meet a lifetime.
      const timeless = work.cacheMs === 0 || work.cacheMs === Number.POSITIVE_INFINITY;
      const spare = timeless ? await this.#takeSpare(task, digest) : undefined;
      if (spare !== undefined) return;
    }
    if (!task.aborted) this.send(task);
  }

  async #takeSpare(task: Task, digest: string): Promise<number | undefined> {
    const { sparesOf } = this.program;
    if (sparesOf === undefined) return undefined;
    let spare = await this.parts.journal.spare(sparesOf, digest, 0);
    while (spare && this.#taken.has(spare.id)) spare = await this.parts.journal.spare(sparesOf, digest, spare.id);
    if (!spare || task.aborted) return undefined;
    const { id, result } = spare;
    this.#taken.add(id);
    this.parts.committer.extras.sparesUsed.push(id);
    this.parts.committer.afterCommit(() => this.#taken.delete(id));
    this.#use(task, result, false);
    return id;
  }

  #use(task: Task, result: Json, known: boolean): void {
    if (task.aborted) return;
    const taken = task.settle({ type: 'output', result }, { digest: task.digest, reused: true });
    this.ended(task, taken ? result : undefined, known);
  }
}

/** The results in a journal that a later batch may use. A rejected reply has no digest, and is not among them. */
export function reusableResults(events: JobEvent[]): { digest: string; result: Json }[] {
  return events.flatMap((event) => {
    if (event.type !== 'completed' && event.type !== 'attemptFailed') return [];
    const digest = event.call?.digest;
    return digest === undefined || event.result === undefined ? [] : [{ digest, result: event.result }];
  });
}
