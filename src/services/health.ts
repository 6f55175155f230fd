import type { Cause } from '../core/events.js';
import type { Parcel } from './parcel.js';
import type { Service, Trouble } from './service.js';

/** Different documents that must fail in a row before the service is blamed. */
const refusedWitnessesMin = 3;
const failedWitnessesMin = 8;
/** A service that was never there, or never took the credentials, is more likely a mistake than an outage. */
const strangerPatienceMs = 15_000;
/** When every waiting document has failed in this outage, they may all be bad. They are given this long. */
const doubtMs = 10_000;
const probeMsMin = 50;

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
  readonly doubted = new Set<Parcel>();
  readonly #witnesses = new Set<Parcel>();

  constructor(private readonly service: Service) {}

  /** Notes an answer. Gives the doubted parcels that it tells against. */
  answer(parcel: Parcel): Parcel[] | undefined {
    this.reached = this.answered = true;
    this.answeredSequence = Math.max(this.answeredSequence, parcel.sequence);
    if (this.#witnesses.size > 0) this.#witnesses.clear();
    if (this.outage && parcel.sequence > this.outage.sequence) this.outage = undefined;
    if (this.doubted.size === 0) return undefined;
    const blamed = [...this.doubted].filter((doubted) => doubted.troubledAt < parcel.sequence);
    for (const doubted of blamed) {
      this.doubted.delete(doubted);
      doubted.suspect = true;
    }
    return blamed;
  }

  /** Notes a trouble. Gives whether it shows an outage. */
  witness(parcel: Parcel, { kind }: Trouble, othersInFlight: number): boolean {
    if (kind === 'unreachable') return true;
    this.reached = true;
    if (parcel.suspect) return false;
    // A refusal among other calls only says that there were too many.
    if (kind === 'refused' && othersInFlight > 0) return false;
    // Errors from a service that has never answered well are more likely the requests' fault.
    if ((kind === 'error' || kind === 'timeout') && !this.answered) return false;
    this.#witnesses.add(parcel);
    return this.#witnesses.size >= (isAmbiguous(kind) ? failedWitnessesMin : refusedWitnessesMin);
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
  inDoubt(now: number): boolean {
    return this.outage !== undefined && isAmbiguous(this.outage.kind) && now - this.outage.since > doubtMs;
  }

  /** When a run should stop waiting for this outage to end. */
  get hopelessAt(): number {
    const { outage, service } = this;
    if (!outage) return Number.POSITIVE_INFINITY;
    const stranger = !this.reached || (outage.kind === 'unauthorized' && !this.answered);
    return outage.since + Math.min(service.outageMs, stranger ? strangerPatienceMs : Number.POSITIVE_INFINITY);
  }
}

/** A bad document can cause these as well as a bad service can. */
export function isAmbiguous(kind: Trouble['kind']): boolean {
  return kind === 'error' || kind === 'timeout' || kind === 'dropped';
}
