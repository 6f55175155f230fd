import type { Address } from './addresses.js';
import type { Queue } from './queue.js';
import type { Spending } from './rates.js';
import type { Outcome, Trouble } from './service.js';

/** What comes back through a gate. A trouble comes back only once it is laid at this parcel's door. */
export type Delivered = Exclude<Outcome, Trouble> | (Trouble & { final: boolean });

/** A call on its way through a service's gate. Its owner says how to send it; the gate says when and where. */
export abstract class Parcel {
  /** Toward the service's rates. */
  cost = 0;
  /** Higher goes first. */
  priority = 0;
  timeoutMs = Number.POSITIVE_INFINITY;
  /** The least time before it is sent again after trouble. */
  resendDelayMs = 0;
  /** It has failed before, so its failing again is no sign of an outage. */
  suspect = false;
  /** Send it with nothing else in flight. */
  alone = false;
  /** The service holds work of this parcel's, at this address. Until that is done, it keeps its slot. */
  handle: { address: string | undefined } | undefined;

  // The rest is the gate's bookkeeping.
  queue: Queue<Parcel> | undefined;
  before: Parcel | undefined;
  after: Parcel | undefined;
  inFlight = false;
  spending: Spending | undefined;
  holdsSlot = false;
  /** It counts toward the service's load. */
  active = false;
  withdrawn = false;
  address: Address | undefined;
  /** Calls are numbered as they are sent. */
  sequence = 0;
  /** Calls in flight as it was sent, itself included. */
  load = 0;
  round = 0;
  startedAt: number | undefined;
  /** It was sent while the service may still have been working on calls that had timed out. */
  behindAbandoned = false;
  /** Its last trouble, and the number of the latest call at that moment. */
  trouble: Trouble | undefined;
  troubledAt = 0;
  troubles = 0;
  drops = 0;
  strikes = 0;

  /** Makes the call, then tells the gate its outcome, once and not before returning. */
  abstract send(address: string | undefined): void;
  abstract deliver(outcome: Delivered): void;
}
