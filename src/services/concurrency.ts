/** Where a service states no ceiling. Each call in flight holds a connection, and may be repeated after a crash. */
const ceilingDefault = 1024;
const initialLimit = 4;
/** Below this latency a queue inside the service harms nobody, and noise would drown any measurement. */
const harmlessLatencyMs = 10;
/** Throughput must grow by at least this power of the load for more load to be worth it. */
const elasticityMin = 0.25;
const probeFactor = 1.5;
const restRoundsMax = 16;

interface Reading {
  limit: number;
  load: number;
  /** By Little's law: calls in flight over latency. */
  throughput: number;
}

/**
 * How many calls a service gets at once. It doubles while throughput grows, then rests and probes up and down.
 * Latency alone says nothing: a healthy service gets slower per call as it gets faster in all.
 * A service that refuses is a wall, approached one call at a time.
 */
export class Concurrency {
  limit: number;
  /** Calls count only toward the round that they were sent in. */
  round = 0;
  #mode: 'climb' | 'rest' | 'up' | 'down' | 'wall' = 'climb';
  #before: Reading | undefined;
  #rest = 0;
  #patience = 1;
  #nextProbe: 'up' | 'down' = 'up';
  #stride = 1;
  #returnTo = 0;
  #quickestMs = Number.POSITIVE_INFINITY;
  #samples = 0;
  #loadSum = 0;
  #msSum = 0;
  #pressed = false;

  private readonly ceiling: number;

  constructor(ceiling: number) {
    this.ceiling = Number.isFinite(ceiling) ? ceiling : ceilingDefault;
    this.limit = Math.min(initialLimit, ceiling);
  }

  /** A call had to wait for a slot. While none does, a higher limit would teach nothing. */
  pressed(): void {
    this.#pressed = true;
  }

  /** @param load Calls in flight when it was sent, itself included. */
  answered(round: number, load: number, ms: number, timeoutMs: number): void {
    if (round !== this.round) return;
    this.#samples++;
    this.#loadSum += load;
    this.#msSum += Math.max(ms, 0.001);
    // Half a round is enough, and does not wait for the slowest calls.
    if (this.#samples < Math.max(initialLimit, this.limit / 2)) return;
    const latencyMs = this.#msSum / this.#samples;
    this.#quickestMs = Math.min(this.#quickestMs, latencyMs);
    const reading = { limit: this.limit, load: this.#loadSum / this.#samples, throughput: this.#loadSum / this.#msSum };
    this.#begin(this.#pressed ? this.#next(reading, latencyMs, timeoutMs) : this.limit);
  }

  /** One call too many for each refusal, so a burst of them lands on what the service does take. */
  refused(): void {
    if (this.#mode !== 'wall') this.#patience = 3;
    else if (this.#stride === 2) this.#patience = Math.min(2 * restRoundsMax, this.#patience * 2);
    this.#mode = 'wall';
    this.#rest = this.#patience;
    this.#stride = 1;
    this.#returnTo = 0;
    this.#begin(this.limit - 1);
  }

  timedOut(load: number): void {
    if (load / 2 >= this.limit) return;
    this.#begin(this.#retreat(Math.floor(load / 2)));
    this.#rest = restRoundsMax;
  }

  /** After a pause the service may be cold, so it starts low again: back up to a wall that it showed, or afresh. */
  restart(): void {
    if (this.#mode !== 'wall' || this.limit <= initialLimit) {
      this.#mode = 'climb';
      this.#before = undefined;
      this.#patience = 1;
    } else {
      this.#returnTo = this.limit;
      // Each refusal from this service costs a pause.
      this.#rest = 4 * this.#patience;
    }
    this.#begin(initialLimit);
  }

  #next(reading: Reading, latencyMs: number, timeoutMs: number): number {
    const { limit } = this;
    if (this.#mode === 'wall') return this.#approachWall();
    const before = this.#before;
    this.#before = reading;
    const queued = latencyMs > this.#quickestMs * probeFactor;
    if (queued && latencyMs > timeoutMs / 2) return this.#retreat(Math.floor(limit / probeFactor));
    const roomy = !queued || latencyMs < timeoutMs / 4;
    if (latencyMs < harmlessLatencyMs && roomy) {
      this.#mode = 'up';
      return limit * 2;
    }
    if (this.#mode === 'rest') return this.#rest-- > 0 ? limit : this.#probe(roomy);

    const loadChange = before ? Math.log(reading.load / before.load) : 0;
    const elastic = !before || Math.log(reading.throughput / before.throughput) / loadChange > elasticityMin;
    const telling = Math.abs(loadChange) > 0.05;
    if (this.#mode === 'down') {
      return telling && !elastic ? Math.floor(limit / probeFactor) : this.#retreat(before?.limit ?? limit);
    }
    if (before && !(telling && elastic)) return this.#retreat(before.limit);
    if (!roomy) return this.#retreat(limit);
    this.#mode = 'climb';
    return limit * 2;
  }

  #probe(roomy: boolean): number {
    this.#mode = roomy ? this.#nextProbe : 'down';
    this.#nextProbe = this.#mode === 'up' ? 'down' : 'up';
    return this.#mode === 'up' ? Math.ceil(this.limit * probeFactor) : Math.floor(this.limit / probeFactor);
  }

  #retreat(limit: number): number {
    this.#mode = 'rest';
    this.#rest = this.#patience;
    this.#patience = Math.min(restRoundsMax, this.#patience * 2);
    return limit;
  }

  #approachWall(): number {
    if (this.limit < this.#returnTo) return Math.min(this.#returnTo, this.limit * 2);
    if (this.#rest-- > 0) return this.limit;
    const limit = this.limit + this.#stride;
    this.#stride *= 2;
    // Several strides without a refusal: the wall has moved.
    if (this.#stride > Math.max(4, this.limit / 2)) {
      this.#mode = 'climb';
      this.#before = undefined;
    }
    return limit;
  }

  #begin(limit: number): void {
    this.limit = Math.max(1, Math.min(this.ceiling, limit));
    this.round++;
    this.#samples = this.#loadSum = this.#msSum = 0;
    this.#pressed = false;
  }
}
