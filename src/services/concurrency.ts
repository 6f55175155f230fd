import type { Clock } from './clock.js';
import type { Parcel } from './parcel.js';
import { compare, type Reading, Sample } from './reading.js';
import { Spacing } from './spacing.js';
import { StrayRefusals } from './stray-refusals.js';

/** Where a service states no ceiling. Each call in flight holds a connection, and may be repeated after a crash. */
const ceilingDefault = 1024;
const initialLimit = 4;
/** Below this latency a queue inside the service harms nobody, and noise would drown any measurement. */
const harmlessLatencyMs = 10;
/** Where Millrace itself is the bottleneck, more calls at once than this only cost it time. */
const overworkedLimit = 128;
const probeFactor = 1.5;
const restRoundsMax = 16;
/** Where each refusal costs a pause, the time between tries at the wall: in such pauses, and at most. */
const calmPauses = 50;
const calmMsMax = 300_000;
/** A probe that shows nothing yet goes on for this many calls. */
const probeSamplesMax = 64;

/**
 * How many calls a service gets at once. It doubles while throughput grows, then rests and probes up and down.
 * Latency alone says nothing: a healthy service gets slower per call as it gets faster in all.
 * A service that refuses is a wall, approached one call at a time.
 */
export class Concurrency {
  limit: number;
  /** Calls count only toward the round that they were sent in. */
  round = 0;
  readonly spacing = new Spacing();
  #mode: 'climb' | 'rest' | 'up' | 'down' | 'wall' = 'climb';
  #before: Reading | undefined;
  #rest = 0;
  #patience = 1;
  #nextProbe: 'up' | 'down' = 'up';
  #stride = 1;
  #returnTo = 0;
  #quickestMs = Number.POSITIVE_INFINITY;
  #failedRound = -1;
  #calmMs = 0;
  #calmUntil = 0;
  #cold: 'afresh' | 'toWall' | undefined;
  readonly #sample = new Sample();
  readonly #strays = new StrayRefusals();
  #pressed = false;

  private ceiling = ceilingDefault;
  #stated = false;

  constructor(
    ceiling: number,
    private readonly clock: Clock,
  ) {
    this.limit = initialLimit;
    this.setCeiling(ceiling);
  }

  setCeiling(ceiling: number): void {
    const before = this.ceiling;
    this.#stated = Number.isFinite(ceiling);
    this.ceiling = this.#stated ? ceiling : ceilingDefault;
    // What it learnt while pressed against the old ceiling says nothing of the room above.
    if (this.ceiling > before && this.limit === before) this.#climb();
    this.limit = Math.min(this.limit, this.ceiling);
  }

  /** A call had to wait for a slot. While none does, a higher limit would teach nothing. */
  pressed(): void {
    this.#pressed = true;
  }

  /** The service took work to do in its own time. Results may be long in coming, so a stated ceiling is trusted. */
  accepted(): void {
    if (this.#stated && this.#mode === 'climb') this.limit = Math.min(this.ceiling, this.limit + 1);
  }

  answered({ round, load, timeoutMs }: Parcel, ms: number, now: number): void {
    this.#strays.answered();
    this.spacing.narrow();
    if (round !== this.round) return;
    const sample = this.#sample;
    sample.add(load, ms);
    // Half a round is enough, and does not wait for the slowest calls.
    if (sample.count < Math.max(initialLimit, this.limit / 2)) return;
    const reading = sample.read(this.limit);
    this.#quickestMs = Math.min(this.#quickestMs, reading.latencyMs);
    let limit: number | undefined = this.limit;
    if (limit >= overworkedLimit && this.clock.overworked?.()) limit = this.#ease();
    else if (this.#pressed) limit = this.#mode === 'wall' ? this.#approachWall(now) : this.#next(reading, timeoutMs);
    if (limit !== undefined) this.#begin(limit);
  }

  /** One call too many for each refusal, so a burst of them lands on what the service does take. */
  refused(pauseMs = 0): void {
    const raised = this.#mode !== 'wall' || this.#stride > 1;
    const verdict = pauseMs > 0 ? 'wall' : this.#strays.refused(this.limit, raised);
    if (verdict === 'stray') return;
    if (verdict === 'noWall') {
      this.#climb();
      this.#begin(this.limit * 2);
      return;
    }
    if (pauseMs === 0 && (this.limit === 1 || this.spacing.gapMs > 0)) this.spacing.widen();
    if (this.#mode !== 'wall') this.#patience = 3;
    else if (this.#stride === 2) {
      this.#patience = Math.min(2 * restRoundsMax, this.#patience * 2);
      this.#calmMs = Math.min(calmMsMax, calmPauses * pauseMs);
    }
    this.#mode = 'wall';
    this.#rest = this.#patience;
    this.#stride = 1;
    this.#returnTo = 0;
    this.#begin(this.limit - 1);
  }

  timedOut({ load, round }: Parcel): void {
    if (load / 2 >= this.limit || round <= this.#failedRound) return;
    // A step up that went too far is taken back. Otherwise the service has got slower, by who knows how much.
    const worked = this.#mode === 'up' || this.#mode === 'climb' ? (this.#before?.limit ?? 0) : 0;
    const overstepped = worked > 0 && worked < load && worked < this.limit;
    if (overstepped) this.#failedRound = this.round;
    this.#begin(this.#retreat(overstepped ? worked : Math.floor(load / 2)));
    this.#rest = restRoundsMax;
  }

  /** @param afresh It took no calls at all, which says nothing of how many it takes. */
  paused(afresh: boolean): void {
    this.#cold = afresh || this.#mode !== 'wall' ? 'afresh' : 'toWall';
  }

  /** After a pause the service may be cold, so it starts low again: back up to a wall that it showed, or afresh. */
  resume(): void {
    if (!this.#cold) return;
    if (this.#cold === 'afresh') {
      this.#climb();
      this.spacing.clear();
    } else this.#returnTo = Math.max(this.#returnTo, this.limit);
    this.#begin(this.#cold === 'afresh' ? initialLimit : Math.min(initialLimit, this.limit));
    this.#cold = undefined;
  }

  /** The next round's limit, or nothing if this round should go on. */
  #next(reading: Reading, timeoutMs: number): number | undefined {
    const { limit } = this;
    const { latencyMs } = reading;
    const queued = latencyMs > this.#quickestMs * probeFactor;
    const roomy = !queued || latencyMs < timeoutMs / 4;
    let next: number | undefined;
    if (queued && latencyMs > timeoutMs / 2) next = this.#retreat(Math.floor(limit / probeFactor));
    else if (latencyMs < harmlessLatencyMs && roomy) {
      this.#mode = 'up';
      next = limit * 2;
    } else if (this.#mode !== 'rest') return this.#judgeStep(reading, roomy);
    else if (this.#rest-- > 0) next = limit;
    // A probe is only as exact as the reading that it is compared with.
    else if (!this.#wantsMore(reading.error > 0.05)) next = this.#probe(roomy);
    this.#before = reading;
    return next;
  }

  /** Goes on in the direction of the last step, or takes it back. `roomy`: latency is far from the timeout. */
  #judgeStep(reading: Reading, roomy: boolean): number | undefined {
    const { limit } = this;
    const before = this.#before;
    const { elastic, sure } = before ? compare(before, reading) : { elastic: true, sure: true };
    // Early readings are noisy. Doubling again makes the difference plain sooner than waiting would.
    if (this.#mode === 'climb' && !sure && roomy && limit < 8 * (before?.limit ?? 0)) return limit * 2;
    if (this.#wantsMore(!sure && !elastic)) return undefined;
    this.#before = reading;
    if (this.#mode === 'down') {
      return !elastic && limit > 1 ? Math.floor(limit / probeFactor) : this.#retreat(before?.limit ?? limit);
    }
    if (before && !elastic) return this.#retreat(before.limit);
    if (!roomy) return this.#retreat(limit);
    this.#mode = 'climb';
    return limit * 2;
  }

  /** Latency is then mostly our own, and says nothing of the service. */
  #ease(): number {
    this.#before = undefined;
    return Math.max(overworkedLimit, Math.floor(this.limit * 0.9));
  }

  #wantsMore(unsure: boolean): boolean {
    return unsure && this.#sample.count < probeSamplesMax;
  }

  #climb(): void {
    this.#mode = 'climb';
    this.#before = undefined;
    this.#patience = 1;
    this.#calmMs = this.#calmUntil = 0;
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

  #approachWall(now: number): number {
    if (this.#calmMs > 0) this.#calmUntil = now + this.#calmMs;
    this.#calmMs = 0;
    if (this.limit < this.#returnTo) return Math.min(this.#returnTo, this.limit * 2);
    if (this.#rest-- > 0 || now < this.#calmUntil) return this.limit;
    const limit = this.limit + this.#stride;
    this.#stride *= 2;
    // Several strides without a refusal: the wall has moved.
    if (this.#stride > Math.max(4, this.limit / 2)) this.#climb();
    return limit;
  }

  #begin(limit: number): void {
    this.limit = Math.max(1, Math.min(this.ceiling, limit));
    this.round++;
    this.#sample.clear();
    this.#pressed = false;
  }
}
