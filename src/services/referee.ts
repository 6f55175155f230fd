import type { Address, Addresses } from './addresses.js';
import type { Backlog } from './backlog.js';
import type { Clock } from './clock.js';
import type { Concurrency } from './concurrency.js';
import { type Health, isBlameless } from './health.js';
import type { Parcel } from './parcel.js';
import type { Pause } from './pause.js';
import type { Service, Trouble } from './service.js';
import type { Traffic } from './traffic.js';
import { keepsBeingRefused, mayHaveQueued, type Ruling, sentence, triage } from './triage.js';

/** With nothing more to send there will be no more evidence, so doubted calls wait only this long for the rest. */
const evidenceMs = 1000;

export interface GateParts {
  service: Service;
  clock: Clock;
  addresses: Addresses;
  backlog: Backlog;
  concurrency: Concurrency;
  health: Health;
  pause: Pause;
  traffic: Traffic;
}

/** Draws the consequences of each call's end, for its document and for the service. Keeps parcels between tries. */
export class Referee {
  readonly #backingOff = new Map<Parcel, () => void>();
  #evidenceBy: number | undefined;
  #closed = false;

  constructor(
    private readonly parts: GateParts,
    private readonly onReady: () => void,
  ) {}

  get size(): number {
    return this.#backingOff.size + this.parts.health.doubted.size;
  }

  /** A doubted poll keeps its slot, and so may be what keeps the next call from being sent. */
  get blocksEvidence(): boolean {
    const { traffic, health } = this.parts;
    return traffic.inFlight === 0 && [...health.doubted].some(({ holdsSlot }) => holdsSlot);
  }

  keeps(parcel: Parcel): boolean {
    return this.#backingOff.has(parcel) || this.parts.health.doubted.has(parcel);
  }

  forget(parcel: Parcel): void {
    this.parts.health.doubted.delete(parcel);
    this.#backingOff.get(parcel)?.();
    this.#backingOff.delete(parcel);
  }

  close(): void {
    this.#closed = true;
    for (const cancel of this.#backingOff.values()) cancel();
  }

  sending(parcel: Parcel): void {
    this.#evidenceBy = undefined;
    parcel.behindAbandoned = this.parts.health.mayBeBacklogged;
  }

  answered(parcel: Parcel): void {
    const { health, addresses, pause, traffic } = this.parts;
    const blamed = health.answer(parcel, traffic.sequence);
    parcel.troubles = parcel.drops = parcel.strikes = 0;
    parcel.alone = false;
    addresses.answered(parcel.address as Address);
    if (!health.outage) pause.recovered();
    if (!blamed) return;
    for (const doubted of blamed) {
      if (mayHaveQueued(doubted, true)) this.#resend(doubted);
      else {
        doubted.suspect = true;
        this.#sentence(doubted);
      }
    }
  }

  troubled(parcel: Parcel, trouble: Trouble): void {
    const { service, clock, addresses, health, traffic } = this.parts;
    const now = clock.now();
    const elsewhere = addresses.troubled(parcel.address, trouble.kind, now);
    const overtaken = trouble.kind === 'timeout' && health.timedOut(parcel, traffic.sequence, traffic.latencyMs);
    if (!parcel.handle) traffic.vacate(parcel);
    if (service.care === 'none') {
      parcel.deliver({ ...trouble, final: false });
      return;
    }
    const expected = health.expects(parcel, trouble);
    if (!expected) this.#slowDown(parcel, trouble, { now, overtaken, elsewhere });
    const earlier = health.outage?.kind;
    const witnessed = !elsewhere && !expected && health.witness(parcel, trouble, traffic.inFlight);
    parcel.trouble = trouble;
    parcel.troubledAt = traffic.sequence;
    parcel.troubles++;
    if (health.outage ? parcel.sequence > health.outage.sequence : witnessed) this.#suffer(parcel, now);
    if (service.care === 'count') {
      parcel.deliver({ ...trouble, final: false });
      return;
    }
    if (expected && trouble.kind === 'refused') {
      this.parts.backlog.putBack(parcel);
      return;
    }
    const outage = health.outage && (earlier ?? health.outage.kind);
    this.#carryOut(parcel, triage(parcel, { outage, elsewhere, overtaken, addresses: addresses.count }));
  }

  /** With nothing left to send: gives when to look again, or nothing if parcels were just judged and may be waiting. */
  awaitEvidence(now: number): number | undefined {
    const { health, traffic } = this.parts;
    const { doubted } = health;
    if (doubted.size === 0) return Number.POSITIVE_INFINITY;
    this.#evidenceBy ??= now + patienceOf(doubted);
    if (traffic.inFlight > 0 && now < this.#evidenceBy) return this.#evidenceBy;
    this.#evidenceBy = undefined;
    const witness = traffic.inFlight === 0 ? health.lastWitness() : undefined;
    if (witness) this.#suffer(witness, now);
    // What a crash began ends with the verdict on its cause.
    else if (traffic.inFlight === 0) health.outage = undefined;
    for (const parcel of [...doubted]) {
      if (!doubted.delete(parcel)) continue;
      if (isBlameless(parcel) || mayHaveQueued(parcel, false)) this.#resend(parcel);
      else this.#sentence(parcel);
    }
    return undefined;
  }

  #slowDown(parcel: Parcel, trouble: Trouble, facts: { now: number; overtaken: boolean; elsewhere: boolean }): void {
    const { concurrency, pause, traffic } = this.parts;
    if (trouble.kind === 'timeout' && !facts.overtaken) {
      concurrency.timedOut(parcel);
      if (!parcel.suspect) pause.drain(1.25 * traffic.paceMs, 4 * parcel.timeoutMs, facts.now);
    }
    if (trouble.kind !== 'refused') return;
    // Neither a document that keeps being refused nor one dead address says how much the service takes.
    const telling =
      !keepsBeingRefused(parcel) && !(facts.elsewhere && parcel.address?.deadUntil && parcel.address.load === 0);
    if (telling) concurrency.refused(trouble.afterMs);
    if (!trouble.afterMs) return;
    pause.ask(trouble.afterMs, facts.now);
    concurrency.paused(telling && traffic.inFlight === 0);
  }

  #suffer(latest: Parcel, now: number): void {
    const trouble = latest.trouble as Trouble;
    const { health, backlog, pause, traffic, concurrency } = this.parts;
    // But for their delay, these would be in the backlog.
    const delayed = [...this.#backingOff.keys()].filter(({ resendDelayMs }) => resendDelayMs > 0);
    if (
      health.inDoubt(now, trouble.kind, backlog.size + delayed.length) &&
      (!backlog.untried || (trouble.kind === 'error' && !health.answered))
    ) {
      health.outage = undefined;
      backlog.suspectAll();
      for (const parcel of [latest, ...delayed]) {
        parcel.suspect = true;
        parcel.strikes ||= 1;
      }
      return;
    }
    pause.probeAfter(health.suffer(trouble, traffic.sequence, now), now);
    concurrency.paused(trouble.kind !== 'refused' || (health.outage?.probes ?? 0) > 4);
    for (const parcel of health.doubted) {
      // A service that is gone after a lone call was crashed by it.
      if (parcel.alone && (parcel.suspect || trouble.kind === 'unreachable')) continue;
      health.doubted.delete(parcel);
      this.#resend(parcel);
    }
  }

  #sentence(parcel: Parcel): void {
    this.#carryOut(parcel, sentence(parcel, this.parts.health.refusedShare));
  }

  #carryOut(parcel: Parcel, ruling: Ruling): void {
    if (ruling.type === 'doubt') this.parts.health.doubted.add(parcel);
    else if (ruling.type === 'deliver') parcel.deliver(ruling.outcome);
    else this.#resend(parcel, ruling.afterMs);
  }

  #resend(parcel: Parcel, backoffMs = 0): void {
    const { backlog, clock } = this.parts;
    const afterMs = Math.max(backoffMs, parcel.resendDelayMs);
    if (afterMs === 0) backlog.putBack(parcel);
    else if (!this.#closed) {
      const resend = () => {
        this.#backingOff.delete(parcel);
        backlog.putBack(parcel);
        this.onReady();
      };
      this.#backingOff.set(parcel, clock.after(afterMs, resend));
    }
  }
}

/** After a timeout, the calls in flight need as long to show whether they hang too. */
function patienceOf(doubted: Iterable<Parcel>): number {
  let ms = 0;
  for (const { trouble, timeoutMs } of doubted) if (trouble?.kind === 'timeout') ms = Math.max(ms, timeoutMs);
  return ms + evidenceMs;
}
