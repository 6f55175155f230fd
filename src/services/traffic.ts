import type { Address } from './addresses.js';
import type { Clock } from './clock.js';
import type { Concurrency } from './concurrency.js';
import type { Parcel } from './parcel.js';

/** Counts what one service has been given: a call is in flight until its reply, a load until its result. */
export class Traffic {
  inFlight = 0;
  load = 0;
  /** Held until the result is on disk. */
  slots = 0;
  /** The number of the latest call. */
  sequence = 0;
  /** A probe, or a call that must be alone: nothing else is sent until it ends. */
  exclusive: Parcel | undefined;
  /** How long the latest result took, and how long the service needs for each at that load. */
  latencyMs = 0;
  paceMs = 0;

  constructor(
    private readonly clock: Clock,
    private readonly concurrency: Concurrency,
  ) {}

  occupy(parcel: Parcel, address: Address): void {
    if (parcel.holdsSlot) return;
    parcel.holdsSlot = parcel.active = true;
    parcel.address = address;
    address.load++;
    this.slots++;
    parcel.load = ++this.load;
  }

  vacate(parcel: Parcel): void {
    this.finish(parcel, false);
    if (parcel.holdsSlot) this.slots--;
    parcel.holdsSlot = false;
  }

  launch(parcel: Parcel, address: Address, exclusive: boolean): void {
    if (!parcel.handle) {
      parcel.round = this.concurrency.round;
      parcel.startedAt = this.clock.elapsed();
    }
    this.occupy(parcel, address);
    if (exclusive) this.exclusive = parcel;
    this.inFlight++;
    parcel.inFlight = true;
  }

  land(parcel: Parcel): void {
    const { spending } = parcel;
    if (!parcel.inFlight) return;
    if (spending) spending.arrivedBy = Math.min(spending.arrivedBy, this.clock.now() + 1);
    parcel.inFlight = false;
    this.inFlight--;
    if (this.exclusive === parcel) this.exclusive = undefined;
  }

  /** The service is done with it. Only a real result says how fast the service is. */
  finish(parcel: Parcel, served: boolean): void {
    if (!parcel.active) return;
    parcel.active = false;
    this.load--;
    (parcel.address as Address).load--;
    if (!served || parcel.startedAt === undefined) return;
    const now = this.clock.elapsed();
    const ms = now - parcel.startedAt;
    this.latencyMs = ms;
    this.paceMs = ms / parcel.load;
    this.concurrency.answered(parcel, ms, now);
  }
}
