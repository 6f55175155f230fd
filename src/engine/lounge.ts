import { Alarm, type Clock } from '../services/clock.js';
import { Queue } from '../services/queue.js';
import type { Family } from './family.js';

const familiesMax = 8192;
const bytesMax = 48 * 1024 * 1024;
/** So that a few large families do not keep turning each other out. */
const familyBytesMax = bytesMax / 8;
/** A long history is slow to load, so it earns a longer stay. */
const stayMsPerEvent = 2;

/** Families that only wait, kept in memory a little longer, since word of them often comes soon. */
export class Lounge {
  readonly #families = new Queue<Family>();
  readonly #alarm: Alarm;
  #bytes = 0;

  constructor(
    private readonly clock: Clock,
    private readonly stayMs: number,
    private readonly evict: (family: Family) => void,
  ) {
    this.#alarm = new Alarm(clock, () => this.#check());
  }

  add(family: Family): void {
    this.remove(family);
    // Queues are served oldest first, so a newcomer must not turn out those whose turn is nearer.
    if (family.root.version === 0 && (this.#families.size >= familiesMax / 2 || this.#bytes > bytesMax / 2)) {
      this.evict(family);
      return;
    }
    family.restingSince = this.clock.now();
    family.restingBytes = Math.min(family.root.bytes, familyBytesMax);
    this.#bytes += family.restingBytes;
    this.#line(family);
    if (this.#families.size === 1) this.#alarm.set(family.checkAt);
    while (this.#families.size > familiesMax || this.#bytes > bytesMax) this.#turnOut(this.#families.first as Family);
  }

  remove(family: Family): void {
    if (!family.queue) return;
    this.#families.delete(family);
    this.#bytes -= family.restingBytes;
  }

  close(): void {
    this.#alarm.clear();
  }

  #line(family: Family): void {
    family.checkAt = this.clock.now() + Math.max(1, this.stayMs);
    this.#families.push(family);
  }

  #turnOut(family: Family): void {
    this.remove(family);
    this.evict(family);
  }

  #check(): void {
    const now = this.clock.now();
    for (let family = this.#families.first; family && family.checkAt <= now; family = this.#families.first) {
      if (now - family.restingSince >= family.events * stayMsPerEvent) this.#turnOut(family);
      else {
        this.#families.delete(family);
        this.#line(family);
      }
    }
    this.#alarm.set(this.#families.first?.checkAt ?? Number.POSITIVE_INFINITY);
  }
}
