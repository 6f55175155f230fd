import { Alarm, type Clock } from '../services/clock.js';

interface Spot {
  id: number;
  wakeAt: number;
}

/** The jobs that left memory to wait, as a binary heap by when they are due. */
export class Parking {
  readonly #heap: Spot[] = [];
  readonly #alarm: Alarm;

  constructor(
    private readonly clock: Clock,
    onDue: () => void,
  ) {
    this.#alarm = new Alarm(clock, onDue);
  }

  get count(): number {
    return this.#heap.length;
  }

  get soonest(): number {
    return this.#heap[0]?.wakeAt ?? Number.POSITIVE_INFINITY;
  }

  add(id: number, wakeAt: number): void {
    const heap = this.#heap;
    let at = heap.length;
    while (at > 0 && (heap[(at - 1) >> 1] as Spot).wakeAt > wakeAt) {
      heap[at] = heap[(at - 1) >> 1] as Spot;
      at = (at - 1) >> 1;
    }
    heap[at] = { id, wakeAt };
  }

  /** Takes out a job that is due. If none is, `onDue` is called when one will be. */
  takeDue(): number | undefined {
    if (this.#heap.length === 0) return undefined;
    if (this.soonest > this.clock.now()) {
      this.#alarm.set(this.soonest);
      return undefined;
    }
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
    return id;
  }

  close(): void {
    this.#alarm.clear();
  }
}
