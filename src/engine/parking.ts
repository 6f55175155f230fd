import { Alarm, type Clock } from '../services/clock.js';
import type { Agenda, Vacancy } from './agenda.js';

interface Spot {
  id: number;
  pipelineId: number;
  wakeAt: number;
}

/** A run's agenda: the jobs that it has parked itself, as a binary heap by when they are due. */
export class Parking implements Agenda {
  readonly #heap: Spot[] = [];
  #alarm: Alarm | undefined;

  constructor(private readonly clock: Clock) {}

  open(onDue: () => void): void {
    this.#alarm = new Alarm(this.clock, onDue);
  }

  get pending(): boolean {
    if (this.soonest <= this.clock.now()) return true;
    this.#alarm?.set(this.soonest);
    return false;
  }

  hasBacklog(): boolean {
    return false;
  }

  get count(): number {
    return this.#heap.length;
  }

  get soonest(): number {
    return this.#heap[0]?.wakeAt ?? Number.POSITIVE_INFINITY;
  }

  parked(id: number, pipelineId: number, wakeAt: number): void {
    const heap = this.#heap;
    let at = heap.length;
    while (at > 0 && (heap[(at - 1) >> 1] as Spot).wakeAt > wakeAt) {
      heap[at] = heap[(at - 1) >> 1] as Spot;
      at = (at - 1) >> 1;
    }
    heap[at] = { id, pipelineId, wakeAt };
  }

  /** One at a time, as a job's size is known only once it is loaded. */
  async takeDue(vacancyOf: (pipelineId: number) => Promise<Vacancy>): Promise<number[]> {
    if (!this.pending || (await vacancyOf((this.#heap[0] as Spot).pipelineId)).jobs <= 0) return [];
    const heap = this.#heap;
    const { id } = heap[0] as Spot;
    const last = heap.pop() as Spot;
    let at = 0;
    for (let child = 1; child < heap.length; child = 2 * at + 1) {
      if (child + 1 < heap.length && (heap[child + 1] as Spot).wakeAt < (heap[child] as Spot).wakeAt) child++;
      if ((heap[child] as Spot).wakeAt >= last.wakeAt) break;
      heap[at] = heap[child] as Spot;
      at = child;
    }
    if (heap.length > 0) heap[at] = last;
    return [id];
  }

  close(): void {
    this.#alarm?.clear();
    this.#alarm = undefined;
  }
}
