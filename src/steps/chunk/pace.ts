import { setImmediate } from 'node:timers/promises';

/** Short, because dozens of long texts may be taking turns. */
const turnMs = 2;
const ticksPerClockRead = 16;

/** Lets long work give way to the engine, and ends it when it is no longer wanted. */
export class Pace {
  #ticks = 0;
  #restAt = performance.now() + turnMs;

  constructor(private readonly signal?: AbortSignal) {}

  isDue(): boolean {
    return ++this.#ticks % ticksPerClockRead === 0 && performance.now() >= this.#restAt;
  }

  async rest(): Promise<void> {
    await setImmediate();
    this.signal?.throwIfAborted();
    this.#restAt = performance.now() + turnMs;
  }
}
