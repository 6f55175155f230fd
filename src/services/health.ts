import type { Cause } from '../core/events.js';
import type { Parcel } from './parcel.js';
import type { Service, Trouble } from './service.js';

/** Different documents that must fail in a row before the service is blamed. */
const refusedWitnessesMin = 3;
const failedWitnessesMin = 8;
/** A service that was never there, or never took the credentials, is more likely a mistake than an outage. */
const strangerPatienceMs = 15_000;
/** When every waiting document has failed in this outage, they may all be bad. They are given this long. */
const doubtMs = 20_000;
/** One document gets this many probes in a row, in case the service only wants asking again. */
export const usualTroublesMax = 4;
const probeMsMin = 50;
const shareWeight = 1 / 32;

export interface Outage {
  since: number;
  kind: Trouble['kind'];
  error: Cause;
  probes: number;
  /** Only a call sent after this one can end it. */
  sequence: number;
}

/**
 * Tells an outage from a bad document. A failed call is held in doubt until there is evidence: if a later call
 * succeeds, the document is to blame; if other documents fail too, the service is.
 */
export class Health {
  outage: Outage | undefined;
  /** Whether any request has arrived, and whether any was answered. */
  reached = false;
  answered = false;
  /** The latest call that was answered. */
  answeredSequence = 0;
  /** Of recent first tries. The more of them are refused, the less a refusal says about a document. */
  refusedShare = 0;
  /** The latest call that was sent when the service was last seen to be stuck. */
  #stuckSequence = 0;
  /** And when it last answered. */
  #aliveSequence = 0;
  #failuresInRow = 0;
  /** How often the call that ended the last outage had failed, until a first try is answered. */
  #usualTroubles = 0;
  readonly doubted = new Set<Parcel>();
  readonly #witnesses = new Set<Parcel>();

  constructor(private readonly service: Service) {}

  get mayBeBacklogged(): boolean {
    return this.#stuckSequence > this.answeredSequence;
  }

  /** Notes a timeout. Gives whether the service went on answering later calls, and briskly, all the while. */
  timedOut(parcel: Parcel, latestSequence: number, latencyMs: number): boolean {
    if (parcel.sequence <= this.#stuckSequence) return false;
    if (this.answeredSequence > parcel.sequence && latencyMs < parcel.timeoutMs / 2) return true;
    this.#stuckSequence = latestSequence;
    return false;
  }

  /** Notes an answer. Gives the doubted parcels that it tells against. */
  answer(parcel: Parcel, latestSequence: number): Parcel[] | undefined {
    this.reached = this.answered = true;
    this.#aliveSequence = latestSequence;
    this.#failuresInRow = 0;
    this.answeredSequence = Math.max(this.answeredSequence, parcel.sequence);
    if (parcel.trouble === undefined) this.refusedShare *= 1 - shareWeight;
    if (this.#witnesses.size > 0) this.#witnesses.clear();
    if (parcel.trouble === undefined && !parcel.suspect) this.#usualTroubles = 0;
    if (this.outage && parcel.sequence > this.outage.sequence) {
      this.#usualTroubles = Math.min(usualTroublesMax, parcel.troubles);
      this.outage = undefined;
    }
    if (this.doubted.size === 0) return undefined;
    const blamed = [...this.doubted].filter((doubted) => doubted.troubledAt < parcel.sequence);
    for (const doubted of blamed) this.doubted.delete(doubted);
    return blamed;
  }

  /** Some services fail every document's first tries. Once that is all that has been seen, it is no news. */
  expects({ troubles }: Parcel, { kind, afterMs }: Trouble): boolean {
    return troubles < this.#usualTroubles && !afterMs && (kind === 'refused' || kind === 'error');
  }

  /** Notes a trouble. Gives whether it shows an outage. */
  witness(parcel: Parcel, { kind }: Trouble, othersInFlight: number): boolean {
    if (kind === 'unreachable') return true;
    this.reached = true;
    this.#failuresInRow++;
    if (kind === 'refused' && parcel.troubles === 0 && !this.outage) {
      this.refusedShare += (1 - this.refusedShare) * shareWeight;
    }
    if (isAmbiguous(kind) ? parcel.suspect : parcel.strikes > 0) return false;
    // It failed both before and after another call was answered.
    if (parcel.trouble?.kind === kind && this.answeredSequence > parcel.troubledAt) return false;
    // A service that answered others while this call waited is slow, not down.
    if (kind === 'timeout' && parcel.sequence < this.#aliveSequence) return false;
    // A refusal among other calls only says that there were too many.
    if (kind === 'refused' && othersInFlight > 0) return false;
    this.#witnesses.add(parcel);
    if (!isAmbiguous(kind)) return this.#witnesses.size >= refusedWitnessesMin;
    if (this.#witnesses.size < failedWitnessesMin) return false;
    if (kind !== 'error') return true;
    // Errors come back sooner than answers, so the calls between them may yet succeed.
    const sequences = Array.from(this.#witnesses, ({ sequence }) => sequence);
    return othersInFlight === 0 || this.#failuresInRow >= 0.8 * (Math.max(...sequences) - Math.min(...sequences));
  }

  /** When nothing is left to send: a doubted parcel whose trouble is, for want of other evidence, an outage. */
  lastWitness(): Parcel | undefined {
    const doubted = [...this.doubted];
    const many =
      doubted.filter(({ suspect, sequence }) => !suspect && sequence > this.answeredSequence).length >=
      failedWitnessesMin;
    return doubted.find((parcel) => isBlameless(parcel) || (many && !parcel.suspect));
  }

  /** Begins an outage, or goes on with it. Gives how long to wait before the next probe. */
  suffer({ kind, error }: Trouble, sequence: number, now: number): number {
    this.outage ??= { since: now, kind, error, probes: 0, sequence };
    Object.assign(this.outage, { kind, error, sequence });
    this.#witnesses.clear();
    const young = now - this.outage.since < 30_000 || isAmbiguous(kind);
    return Math.min(young ? 1000 : 5000, probeMsMin * 2 ** this.outage.probes++);
  }

  /** Whether it is time to consider that the documents, and not the service, are at fault. */
  inDoubt(now: number, kind: Trouble['kind'], waiting: number): boolean {
    if (!this.outage || kind === 'unreachable' || now - this.outage.since <= doubtMs) return false;
    // A port forwarded to a container that is still starting drops every connection.
    const starting = kind === 'dropped' && !this.answered;
    return (isAmbiguous(kind) && !starting) || waiting < failedWitnessesMin;
  }

  /** When a run should stop waiting for this outage to end. */
  get hopelessAt(): number {
    const { outage, service } = this;
    if (!outage) return Number.POSITIVE_INFINITY;
    const stranger = !this.reached || (outage.kind === 'unauthorized' && !this.answered);
    return outage.since + Math.min(service.outageMs, stranger ? strangerPatienceMs : Number.POSITIVE_INFINITY);
  }
}

/** It was turned away, and no other document has been let in since. */
export function isBlameless({ trouble, strikes }: Parcel): boolean {
  return strikes === 0 && !isAmbiguous((trouble as Trouble).kind);
}

/** A bad document can cause these as well as a bad service can. */
function isAmbiguous(kind: Trouble['kind']): boolean {
  return kind === 'error' || kind === 'timeout' || kind === 'dropped';
}
