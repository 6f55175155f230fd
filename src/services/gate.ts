import type { Usage } from '../store/journal.js';
import { Addresses } from './addresses.js';
import { type Need, nameOfRate, slotsLimit } from './allowance.js';
import { Backlog } from './backlog.js';
import { Alarm, type Clock } from './clock.js';
import { Concurrency } from './concurrency.js';
import { Health, usualTroublesMax } from './health.js';
import type { Parcel } from './parcel.js';
import { Pause, type PauseListener, type PauseState } from './pause.js';
import { amount, describeRate, Rates } from './rates.js';
import { Referee } from './referee.js';
import type { Outcome, Service } from './service.js';
import { Traffic } from './traffic.js';
import { keepsBeingRefused } from './triage.js';

const freeSlot = 'a free slot';
const leaseCheckMs = 100;

export interface GateHost extends PauseListener {
  clock: Clock;
  /** What earlier processes spent of the service's rates, and what this one spends. */
  earlierUsage(service: string): Promise<Usage[]>;
  recordUsage(usage: Usage): void;
  /** Other nodes may have this one's jobs and shares by now, as after a freeze. */
  lapsed?(): boolean;
}

export interface ServiceState {
  name: string;
  inFlight: number;
  limit: number;
  waiting: number;
  /** What holds its calls back, if anything does. */
  waitingFor: string | undefined;
}

/** Decides when and where each call to one service is sent. */
export class Gate {
  rates: Rates | undefined;
  /** The name that its use of the rates is kept under. */
  readonly #account: string;
  readonly #clock: Clock;
  readonly #addresses: Addresses;
  readonly #concurrency: Concurrency;
  readonly #health: Health;
  readonly #alarm: Alarm;
  readonly #backlog = new Backlog();
  readonly #traffic: Traffic;
  readonly #pause: Pause;
  readonly #referee: Referee;
  #loading: Promise<void> | undefined;
  #sentAt = 0;
  #answered = false;
  #closed = false;
  #obstacle = '';

  constructor(
    readonly service: Service,
    private readonly host: GateHost,
  ) {
    const { clock } = host;
    const addresses = new Addresses(service);
    const concurrency = new Concurrency(service.concurrency, clock);
    const health = new Health(service);
    const traffic = new Traffic(clock, concurrency);
    const pause = new Pause(service, addresses, health, host);
    const parts = { service, clock, addresses, concurrency, health, traffic, pause, backlog: this.#backlog };
    this.#clock = clock;
    this.#addresses = addresses;
    this.#concurrency = concurrency;
    this.#health = health;
    this.#traffic = traffic;
    this.#pause = pause;
    this.#referee = new Referee(parts, () => this.#pump());
    this.#alarm = new Alarm(clock, () => this.#pump());
    this.#account = service.allowance?.account ?? service.name;
    if (service.rates.length === 0) return;
    const rates = new Rates(service.rates);
    this.rates = rates;
    this.#await(
      host.earlierUsage(this.#account).then((usage) => {
        for (const { cost, at } of usage) rates.spend(cost, at);
      }),
    );
  }

  submit(parcel: Parcel): void {
    // Work that the service already holds takes a slot, even above the limit.
    if (parcel.handle) this.#traffic.occupy(parcel, this.#addresses.find(parcel.handle.address));
    this.#backlog.add(parcel);
    this.#pump();
  }

  /** Frees a parcel's slot. Its owner waits until the result is on disk, so a crash repeats no more than the ceiling. */
  release(parcel: Parcel): void {
    this.#traffic.vacate(parcel);
    this.#pump();
  }

  withdraw(parcel: Parcel): void {
    parcel.withdrawn = true;
    parcel.queue?.delete(parcel);
    this.#referee.forget(parcel);
    this.#traffic.land(parcel);
    this.release(parcel);
  }

  report(parcel: Parcel, outcome: Outcome): void {
    if (parcel.withdrawn) return;
    this.#traffic.land(parcel);
    if (outcome.type === 'trouble') {
      this.#referee.troubled(parcel, outcome);
      if (outcome.afterMs) this.service.allowance?.tell();
    } else {
      this.#answered = true;
      if (outcome.type !== 'pending') this.#traffic.finish(parcel, outcome.type === 'output');
      else if (!parcel.handle) this.#concurrency.accepted();
      // Its call began no gap when it was sent.
      if (keepsBeingRefused(parcel)) this.#sentAt = this.#clock.now();
      this.#referee.answered(parcel);
      parcel.deliver(outcome);
    }
    this.#pump();
  }

  /** The service's limits or its allowance have changed. */
  retune(): void {
    const { concurrency, rates } = this.service;
    this.#concurrency.setCeiling(concurrency);
    this.rates = rates.length === 0 ? undefined : (this.rates ?? new Rates(rates));
    this.rates?.retune(rates);
    this.#pump();
  }

  /** The service has asked another node for a pause. */
  pauseUntil(time: number): void {
    const now = this.#clock.now();
    if (time <= Math.max(now, this.askedUntil)) return;
    this.#pause.ask(time - now - 1, now);
    this.#concurrency.paused(false);
  }

  /** By the names of the limits. */
  needs(): Map<string, Need> {
    const { rates, allowance } = this.service;
    const { slots, load } = this.#traffic;
    const waiting = allowance?.halted ? 0 : this.#backlog.size;
    const wanted = Math.max(slots, Math.min(slots + waiting, this.#learntLimit + slots - load));
    const needs = new Map([[slotsLimit, { used: slots, wanted, grain: 1 }]]);
    const spent = this.rates?.used(this.#clock.now());
    for (const rate of rates) {
      const used = spent?.get(nameOfRate(rate)) ?? 0;
      const grain = Math.min(rate.limit, amount(rate, this.#backlog.first?.cost ?? 0));
      // Only a few calls wait in memory, however many wait for room.
      needs.set(nameOfRate(rate), { used, wanted: used + (waiting && Math.max(used, waiting * grain)), grain });
    }
    return needs;
  }

  get askedUntil(): number {
    return this.#pause.askedUntil;
  }

  get pause(): PauseState | undefined {
    return this.#pause.state(this.#clock.now());
  }

  /** How many calls it has sent. */
  get sent(): number {
    return this.#traffic.sequence;
  }

  /** Sends nothing more. Calls in flight are still reported. */
  close(): void {
    this.#closed = true;
    this.#alarm.clear();
    this.#referee.close();
  }

  get state(): ServiceState {
    const waiting = this.#backlog.size;
    return {
      name: this.service.name,
      inFlight: this.#traffic.inFlight,
      limit: this.limit,
      waiting: waiting + this.#referee.size,
      waitingFor: waiting > 0 ? this.#obstacle : undefined,
    };
  }

  /** How many calls are held back by a pause, or by a failure of their own. */
  get stalled(): number {
    const paused = this.service.allowance?.halted || this.#pause.holds(this.#clock.now());
    return this.#referee.size + (paused ? this.#backlog.waiting.size : 0);
  }

  /** A newcomer would wait for more than a fraction of one call's time. */
  get backlogged(): boolean {
    return this.#backlog.waiting.size > (this.#obstacle === freeSlot ? this.limit / 4 : 0);
  }

  whyWaiting(parcel: Parcel): string {
    const { name } = this.service;
    if (parcel.inFlight) return `${name}: its reply`;
    if (this.#referee.keeps(parcel)) {
      return `${name}: another try after ${parcel.trouble?.error.message}`;
    }
    return `${name}: ${this.#obstacle}`;
  }

  get limit(): number {
    return Math.min(this.#learntLimit, this.#share);
  }

  get #share(): number {
    return this.service.allowance?.of(slotsLimit) ?? Number.POSITIVE_INFINITY;
  }

  get #learntLimit(): number {
    const { care, concurrency, steadyLimit } = this.service;
    return care === 'none' ? concurrency : (steadyLimit ?? this.#concurrency.limit);
  }

  #pump(): void {
    if (this.#closed) return;
    let askAgainAt: number | undefined;
    while (askAgainAt === undefined) {
      const now = this.#clock.now();
      const parcel = this.#next();
      if (!parcel) askAgainAt = this.#referee.awaitEvidence(now);
      else askAgainAt = this.#pausedUntil(now) ?? this.#blockedUntil(parcel, now) ?? this.#send(parcel, now);
    }
    if (!this.#closed) this.#alarm.set(askAgainAt);
  }

  /** Probes take turns between a document that has not been tried and one that has. */
  #next(): Parcel | undefined {
    const backlog = this.#backlog;
    const { outage } = this.#health;
    if (!outage || this.#traffic.exclusive) return backlog.first;
    if (outage.probes % 2 === 0) return backlog.mostTried(usualTroublesMax) ?? backlog.first;
    return backlog.untried ?? backlog.waiting.last ?? backlog.first;
  }

  #pausedUntil(now: number): number | undefined {
    if (this.service.allowance?.halted) return this.#hold('an operator to resume it');
    if (this.host.lapsed?.()) return Math.min(this.#hold("this node's lease to be renewed"), now + leaseCheckMs);
    const until = this.#pause.until(now, this.#traffic.exclusive !== undefined);
    if (until !== undefined) this.#obstacle = this.#pause.reason;
    return until;
  }

  #blockedUntil(parcel: Parcel, now: number): number | undefined {
    const { exclusive, inFlight, load, slots } = this.#traffic;
    this.#concurrency.resume();
    if (exclusive || (parcel.alone && inFlight > 0)) return this.#hold('a suspect call to be tried alone');
    const full = slots >= this.service.concurrency || load >= this.#learntLimit;
    const pastShare = slots >= this.#share;
    if (!parcel.holdsSlot && (full || pastShare) && !this.#mustProbe()) {
      if (full) this.#concurrency.pressed();
      if (pastShare) this.service.allowance?.tell();
      return this.#referee.blocksEvidence ? (this.#referee.awaitEvidence(now) ?? now) : this.#hold(freeSlot);
    }
    const { gapMs } = this.#concurrency.spacing;
    if (gapMs > 0 && now < this.#sentAt + gapMs) {
      this.#hold('a gap between calls, as it refuses them any faster');
      return Math.ceil(this.#sentAt + gapMs);
    }
    const lookup = this.#loading ? undefined : this.#addresses.refresh(now);
    if (lookup) this.#await(lookup);
    if (this.#loading) return this.#hold('its addresses and recent use to be looked up');
    const obstacle = this.rates?.obstacle(parcel.cost, now, this.service.allowance);
    if (obstacle) this.#hold(`its rate of ${describeRate(obstacle.rate)}`);
    return obstacle?.until;
  }

  /** Accepted work can hold every slot throughout an outage. */
  #mustProbe(): boolean {
    return (
      this.#health.outage !== undefined && this.#traffic.inFlight === 0 && (this.#traffic.slots > 0 || this.#share > 0)
    );
  }

  #hold(obstacle: string): number {
    this.#obstacle = obstacle;
    return Number.POSITIVE_INFINITY;
  }

  #await(work: Promise<void>): void {
    this.#loading = work.finally(() => {
      this.#loading = undefined;
      this.#pump();
      this.#addresses.lookupUsed();
    });
  }

  #send(parcel: Parcel, now: number): undefined {
    parcel.queue?.delete(parcel);
    parcel.sequence = ++this.#traffic.sequence;
    if (!keepsBeingRefused(parcel)) this.#sentAt = now;
    this.#referee.sending(parcel);
    const address = parcel.handle
      ? this.#addresses.find(parcel.handle.address)
      : this.#addresses.pick(now, parcel.address);
    if (!address) {
      this.#referee.troubled(parcel, this.#addresses.missing());
      return;
    }
    this.#traffic.launch(parcel, address, parcel.alone || this.#health.outage !== undefined);
    if (this.rates) {
      parcel.spending = this.rates.spend(parcel.cost, now, !this.#answered);
      const expiresAt = now + this.rates.longestWindowMs;
      this.host.recordUsage({ service: this.#account, at: now, cost: parcel.cost, expiresAt });
    }
    parcel.send(address.url);
  }
}
