import type { Queue } from '../services/queue.js';
import type { HeldJob } from './held-job.js';
import type { Line } from './line.js';

/** A submitted job and its open children. A child's state rests on its parent's, so they come and go together. */
export class Family {
  root!: HeldJob;
  /**
   * `active`: it has a place in its room. `resting`: it has none, and only waits. `closing`: it has work and no room,
   * so it starts nothing. `gone`: its last write is made, and it leaves memory after the commit.
   */
  state: 'active' | 'resting' | 'closing' | 'gone' = 'resting';
  /** Members that have calls to make, or will soon. */
  working = 0;
  /** While something is being done to it, it stays as it is. */
  pins = 0;
  /** Its children on their way from the store. */
  loading: Map<number, Promise<void>> | undefined;
  /** Once it is gone: when it is due. */
  wakeAt: number | undefined;
  /** It has a name, and the store has yet to say whether that is free. */
  unconfirmed = false;
  /** The key of the job that turned out to have its name. Nothing of this one was stored. */
  namesake: string | undefined;
  /** How many events it would take to load it again. */
  events = 0;

  // Its place among the resting families.
  restingSince = 0;
  checkAt = 0;
  restingBytes = 0;
  queue: Queue<Family> | undefined;
  before: Family | undefined;
  after: Family | undefined;

  constructor(public line: Line) {}
}
