/** Time and chance, as the engine gets them. The simulator brings its own. */
export interface Clock {
  now(): number;
  /** A steady, fine-grained time for measuring, in milliseconds from any moment. */
  elapsed(): number;
  random(): number;
  /** Gives the way to call it off. */
  after(ms: number, callback: () => void): () => void;
  /** Once whatever input is waiting has been read. */
  soon(callback: () => void): void;
  /** Whether this process has lately had no time to spare. */
  overworked?(): boolean;
}

/** Node.js fires a longer timer at once. */
const timerMsMax = 2 ** 31 - 1;

const overworkedShare = 0.85;
const workWindowMs = 100;
let workSince = performance.eventLoopUtilization();
let overworked = false;

export const systemClock: Clock = {
  now: Date.now,
  elapsed: () => performance.now(),
  random: Math.random,
  after(ms, callback) {
    if (ms > timerMsMax) {
      let cancel = this.after(timerMsMax, () => {
        cancel = this.after(ms - timerMsMax, callback);
      });
      return () => cancel();
    }
    const timer = setTimeout(callback, Math.max(0, Math.ceil(ms)));
    return () => clearTimeout(timer);
  },
  soon: (callback) => void setImmediate(callback),
  overworked() {
    const { idle, active, utilization } = performance.eventLoopUtilization(workSince);
    if (idle + active < workWindowMs) return overworked;
    workSince = performance.eventLoopUtilization();
    overworked = utilization > overworkedShare;
    return overworked;
  },
};

/** One timer that is set again and again. */
export class Alarm {
  #at = Number.POSITIVE_INFINITY;
  #cancel: (() => void) | undefined;

  constructor(
    private readonly clock: Clock,
    private readonly ring: () => void,
  ) {}

  /** Infinity turns it off. */
  set(at: number): void {
    if (at === this.#at) return;
    this.#cancel?.();
    this.#cancel = undefined;
    this.#at = at;
    if (at === Number.POSITIVE_INFINITY) return;
    this.#cancel = this.clock.after(at - this.clock.now(), () => {
      this.#at = Number.POSITIVE_INFINITY;
      this.ring();
    });
  }

  clear(): void {
    this.set(Number.POSITIVE_INFINITY);
  }
}
