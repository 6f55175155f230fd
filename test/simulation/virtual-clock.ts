export const startTime = 1_900_000_000_000;

/** A Clock whose time moves only from one timer to the next. */
export class VirtualClock {
  #now = startTime;
  /** The next one last. */
  #timers = [];

  constructor(chance) {
    this.random = () => chance.fraction();
  }

  now() {
    return this.#now;
  }

  elapsed() {
    return this.#now;
  }

  after(ms, callback) {
    const timer = { at: this.#now + Math.max(0, Math.ceil(ms)), callback };
    this.#timers.splice(this.#timers.findLastIndex(({ at }) => at > timer.at) + 1, 0, timer);
    return () => {
      this.#timers = this.#timers.filter((other) => other !== timer);
    };
  }

  soon(callback) {
    this.after(0, callback);
  }

  sleep(ms) {
    return new Promise((resolve) => this.after(ms, resolve));
  }

  /** Fires the next timer and lets its promises settle. Gives false if there is none. */
  async tick() {
    const timer = this.#timers.pop();
    if (!timer) return false;
    this.#now = timer.at;
    timer.callback();
    await new Promise(setImmediate);
    return true;
  }

  /** The process dies with its timers, and stays away for a while. */
  restart(downtimeMs) {
    this.#timers = [];
    this.#now += downtimeMs;
  }
}
