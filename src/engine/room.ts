import { nodesOf } from '../core/plan.js';
import type { Gate } from '../services/gate.js';
import type { RunnablePlan } from './action.js';

const jobsMin = 1024;
const jobsMax = 16_384;
const bytesMax = 32 * 1024 * 1024;

/** How much the engine holds in memory. Bounds are on what is active, so one stuck document stalls nothing. */
export class Room {
  #jobs = 0;
  #children = 0;
  #bytes = 0;
  #admitted = 0;

  /** @param careful Jobs have a deadline, so they must not be let in only to stand in a queue. */
  constructor(
    private readonly size: number,
    private readonly careful: boolean,
  ) {}

  /** Enough to keep the plan's widest step busy. */
  static for(plan: RunnablePlan): Room {
    const widths = Array.from(nodesOf(plan), ({ node }) => {
      if (node.kind !== 'action') return 0;
      const { service, batching } = node.work;
      const calls = Number.isFinite(service.concurrency) ? 2 * service.concurrency : 64;
      return calls * (batching?.size ?? 1);
    });
    return new Room(Math.min(jobsMax, Math.max(jobsMin, ...widths)), plan.timeoutMs !== undefined);
  }

  get forChildren(): number {
    return this.size - this.#children;
  }

  admitsJob(gates: Iterable<Gate>): boolean {
    if (this.#bytes >= bytesMax || this.#jobs >= jobsMax) return false;
    if (this.careful && this.#admitted >= 4 + this.#jobs / 8) return false;
    if (!this.careful && this.#jobs < this.size) return true;
    // Jobs that wait for a paused service do not keep out those bound for another.
    let stalled = 0;
    for (const gate of gates) {
      if (this.careful && gate.backlogged) return false;
      stalled += gate.stalled;
    }
    return this.#jobs - stalled < this.size;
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
    else this.#jobs--;
  }

  /** The jobs let in so far have reached their services' queues. */
  committed(): void {
    this.#admitted = 0;
  }

  /** No job counts for more than a share, or a long history would shut out the others. */
  reweigh(before: number, after: number): void {
    this.#bytes += Math.min(after, bytesMax / 2) - Math.min(before, bytesMax / 2);
  }
}
