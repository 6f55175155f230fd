/** Throughput must grow by at least this power of the load for more load to be worth it. */
const elasticityMin = 0.25;

/** How a service did at one limit. */
export interface Reading {
  limit: number;
  load: number;
  latencyMs: number;
  /** The standard error of the latency, as a share of it. */
  error: number;
}

/** The calls answered in one round. */
export class Sample {
  count = 0;
  #load = 0;
  #ms = 0;
  #loadSquared = 0;
  #msSquared = 0;
  #product = 0;

  /** @param load Calls in flight when it was sent, itself included. */
  add(load: number, ms: number): void {
    this.count++;
    this.#load += load;
    this.#ms += ms;
    this.#loadSquared += load * load;
    this.#msSquared += ms * ms;
    this.#product += load * ms;
  }

  read(limit: number): Reading {
    const { count } = this;
    const load = this.#load / count;
    const latencyMs = Math.max(this.#ms / count, 0.001);
    // Latency that only follows the load is a queue, not noise.
    const perLoad = latencyMs / load;
    const aroundQueue = (this.#msSquared - 2 * perLoad * this.#product + perLoad ** 2 * this.#loadSquared) / count;
    const variance = Math.max(0, Math.min(aroundQueue, this.#msSquared / count - latencyMs ** 2));
    // A few calls tend to miss the slow ones, and so to understate the spread.
    return { limit, load, latencyMs, error: (Math.sqrt(variance / count) * (1 + 4 / count)) / latencyMs };
  }

  clear(): void {
    this.count = this.#load = this.#ms = this.#loadSquared = this.#msSquared = this.#product = 0;
  }
}

/** Whether throughput (by Little's law, load over latency) followed the load, and whether noise could explain that. */
export function compare(before: Reading, after: Reading): { elastic: boolean; sure: boolean } {
  const loadChange = Math.log(after.load / before.load);
  if (Math.abs(loadChange) < 0.05) return { elastic: after.limit < before.limit, sure: true };
  const latencyChange = Math.log(after.latencyMs / before.latencyMs);
  const margin = ((1 - elasticityMin) * loadChange - latencyChange) * Math.sign(loadChange);
  return { elastic: margin > 0, sure: Math.abs(margin) > 2 * Math.hypot(before.error, after.error) };
}
