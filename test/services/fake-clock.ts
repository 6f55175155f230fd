/** A clock that jumps from one timer to the next, with seeded chance. */
export class FakeClock {
  time = 1_000_000;
  /** The latest first, so that the next is popped. */
  #timers = [];

  constructor(private seed = 1) {}

  now = () => Math.floor(this.time);
  elapsed = () => this.time;
  soon = (callback) => void this.after(0, callback);

  random = () => {
    this.seed = (this.seed + 0x9e3779b9) | 0;
    let bits = Math.imul(this.seed ^ (this.seed >>> 16), 0x85ebca6b);
    bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
    return (((bits ^ (bits >>> 16)) >>> 0) + 0.5) / 2 ** 32;
  };

  after(ms, callback) {
    const timer = { at: this.time + Math.max(0, ms), callback };
    if (timer.at !== Infinity) this.#timers.splice(this.#placeOf(timer.at), 0, timer);
    return () => {
      const index = this.#timers.indexOf(timer, this.#placeOf(timer.at));
      if (index >= 0) this.#timers.splice(index, 1);
    };
  }

  /** Fires the next timer. Gives whether there was one. */
  tick() {
    const timer = this.#timers.pop();
    if (!timer) return false;
    this.time = timer.at;
    timer.callback();
    return true;
  }

  #placeOf(at) {
    let [low, high] = [0, this.#timers.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.#timers[middle].at > at) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}
