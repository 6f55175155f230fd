import { nodesOf } from '../core/plan.js';
import type { Gate } from '../services/gate.js';
import type { RunnablePlan } from './action.js';
import type { Vacancy } from './agenda.js';

/** Enough for commits to be shared well. More would only stand in queues, and weigh on the garbage collector. */
const jobsMin = 256;
const jobsMax = 16_384;
const bytesMax = 24 * 1024 * 1024;

/** How much the engine holds in memory. Bounds are on what is active, so one stuck document stalls nothing. */
export class Room {
  #size: number;
  /** The most tasks that share one call. */
  readonly #width: number;
  /** Jobs have a deadline, so they must not be let in only to stand in a queue. */
  readonly #careful: boolean;
  #backlogged = false;
  #jobs = 0;
  #children = 0;
  /** Children that only wait for a time, and what they weigh. */
  readonly #resting = new Map<number, number>();
  #restingBytes = 0;
  #bytes = 0;
  #admitted = 0;
  /** Jobs that have left since the last commit, and those that left with it. */
  #left = 0;
  #turnover = 0;

  /**
   * @param fixedSize In place of a size that follows the services.
   * @param inCompany Whether other nodes could do the jobs that would only stand in a queue here.
   */
  constructor(
    plan: RunnablePlan,
    private readonly fixedSize?: number,
    private readonly inCompany?: () => boolean,
  ) {
    const sizes = Array.from(nodesOf(plan), ({ node }) => (node.kind === 'action' && node.work.batching?.size) || 1);
    this.#width = Math.max(1, ...sizes);
    // Jobs that hand over all their work leave at once, so a share of those present would never grow.
    const actions = Array.from(nodesOf(plan), ({ node }) => node).filter((node) => node.kind === 'action');
    const handsOver = actions.length > 0 && actions.every(({ awaits }) => awaits);
    this.#careful = plan.timeoutMs !== undefined && !handsOver;
    this.#size = fixedSize ?? Math.min(jobsMax, Math.max(jobsMin, 4 * this.#width));
  }

  get forChildren(): number {
    return this.#size - this.#children + this.#resting.size;
  }

  /** Nothing in it can change until a job enters. */
  get dormant(): boolean {
    return this.#jobs + this.#children === 0 && !this.#backlogged;
  }

  get admitsJob(): boolean {
    return this.#places > 0;
  }

  get vacancy(): Vacancy {
    return { jobs: this.#places, bytes: bytesMax - this.#bytes };
  }

  /** A job that has begun goes on ahead of those that have not. */
  get admitsReturning(): boolean {
    return this.#jobs < 2 * this.#size && this.#bytes < 2 * bytesMax;
  }

  get #places(): number {
    if (this.#bytes >= bytesMax) return 0;
    const free = this.#size - this.#jobs;
    if (!this.#careful && !this.inCompany?.()) return free;
    if (this.#backlogged) return 0;
    // Quick jobs leave faster than a share of those present could replace them.
    const brisk = this.#careful ? 0 : this.#width + 2 * this.#turnover;
    return Math.min(free, Math.ceil(1 + this.#jobs / 8) + brisk - this.#admitted);
  }

  /** After a commit, when the jobs let in so far have reached their services: makes room to keep those busy. */
  resize(gates: Iterable<Gate>): void {
    let calls = 0;
    let stalled = 0;
    this.#backlogged = false;
    this.#admitted = 0;
    this.#turnover = Math.max(this.#left, Math.floor(this.#turnover * 0.75));
    this.#left = 0;
    for (const gate of gates) {
      calls += 1.5 * gate.limit;
      // Jobs that wait for a paused service do not keep out those bound for another.
      stalled += gate.stalled;
      this.#backlogged ||= gate.backlogged;
    }
    this.#size =
      this.fixedSize ?? Math.min(jobsMax, Math.max(jobsMin, Math.ceil(calls) * this.#width) + stalled * this.#width);
  }

  enter(child: boolean): void {
    if (child) this.#children++;
    else {
      this.#jobs++;
      this.#admitted++;
    }
  }

  leave(child: boolean): void {
    if (child) this.#children--;
    else {
      this.#jobs--;
      this.#left++;
    }
  }

  /** A child cannot leave memory without its family, but gives up its place for as long as memory allows. */
  rest(child: number, bytes: number): void {
    if (this.#resting.has(child) || this.#resting.size >= jobsMax || this.#restingBytes + bytes > bytesMax) return;
    this.#resting.set(child, bytes);
    this.#restingBytes += bytes;
  }

  rouse(child: number): void {
    this.#restingBytes -= this.#resting.get(child) ?? 0;
    this.#resting.delete(child);
  }

  /** No job counts for more than a share, or a long history would shut out the others. */
  reweigh(before: number, after: number): void {
    this.#bytes += Math.min(after, bytesMax / 2) - Math.min(before, bytesMax / 2);
  }
}
