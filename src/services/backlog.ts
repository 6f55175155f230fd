import type { Parcel } from './parcel.js';
import { Queue } from './queue.js';

/** The parcels that are ready to be sent. */
export class Backlog {
  readonly waiting = new Queue<Parcel>();
  /** Those that have a slot already. */
  readonly #following = new Queue<Parcel>();

  get size(): number {
    return this.waiting.size + this.#following.size;
  }

  get first(): Parcel | undefined {
    return this.#following.first ?? this.waiting.first;
  }

  /** The newest that has met no trouble: the least like those that have. */
  get untried(): Parcel | undefined {
    return this.waiting.findLast((parcel) => parcel.troubles === 0 && !parcel.suspect);
  }

  /** Of those at the front, where failed parcels return, and unless a poll is waiting. */
  mostTried(troublesMax: number): Parcel | undefined {
    let most: Parcel | undefined;
    for (let parcel = this.#following.first ? undefined : this.waiting.first; parcel?.troubles; parcel = parcel.after) {
      if (parcel.troubles <= troublesMax && parcel.troubles > (most?.troubles ?? 0)) most = parcel;
    }
    return most;
  }

  add(parcel: Parcel): void {
    if (parcel.holdsSlot) this.#following.push(parcel);
    else
      this.waiting.insertAfter(
        this.waiting.findLast((other) => other.priority >= parcel.priority),
        parcel,
      );
  }

  putBack(parcel: Parcel): void {
    if (parcel.holdsSlot) this.#following.push(parcel);
    else this.waiting.unshift(parcel);
  }

  suspectAll(): void {
    for (const queue of [this.waiting, this.#following]) {
      for (let parcel = queue.first; parcel; parcel = parcel.after) {
        parcel.suspect = true;
        parcel.strikes ||= 1;
      }
    }
  }
}
