import type { Usage } from '../store/store.js';
import { formatDuration } from '../value/duration.js';
import { type Address, Addresses } from './addresses.js';
import { Alarm, type Clock } from './clock.js';
import { Concurrency } from './concurrency.js';
import { Health } from './health.js';
import type { Parcel } from './parcel.js';
import { Queue } from './queue.js';
import { describeRate, Rates } from './rates.js';
import type { Outcome, Service, Trouble } from './service.js';
import { type Ruling, sentence, triage } from './triage.js';

/** With nothing more to send there will be no more evidence, so doubted calls wait only this long for the rest. */
const evidenceMs = 1000;

export interface GateHost {
  clock: Clock;
  /** What earlier processes spent of the service's rates, and what this one spends. */
  earlierUsage(service: string): Promise<Usage[]>;
  recordUsage(usage: Usage): void;
  /** The service was paused, or is back. */
  notice(message: string): void;
  /** Waiting for the service has gone on past its stated time. */
  hopeless(message: string): void;
}

export interface ServiceState {
  name: string;
  inFlight: number;
  limit: number;
  waiting: number;
  /** What holds its calls back, if anything does. */
  waitingFor: string | undefined;
}

/** Decides when and where each call to one service is sent, and what a failure means. */
export class Gate {
  readonly rates: Rates | undefined;
  readonly #clock: Clock;
  readonly #addresses: Addresses;
  readonly #concurrency: Concurrency;
  readonly #health: Health;
  readonly #alarm: Alarm;
  readonly #waiting = new Queue<Parcel>();
  /** Those that have a slot already. */
  readonly #following = new Queue<Parcel>();
  readonly #backingOff = new Map<Parcel, () => void>();
  #inFlight = 0;
  #slots = 0;
  #load = 0;
  #sequence = 0;
  /** A probe, or a call that must be alone: nothing else is sent until it ends. */
  #exclusive: Parcel | undefined;
  #askedUntil = 0;
  #probeAt = 0;
  #evidenceBy: number | undefined;
  #cold = false;
  #loading: Promise<void> | undefined;
  #closed = false;
  #obstacle = '';

  constructor(
    readonly service: Service,
    private readonly host: GateHost,
  ) {
    this.#clock = host.clock;
    this.#addresses = new Addresses(service);
    this.#concurrency = new Concurrency(service.concurrency);
    this.#health = new Health(service);
    this.#alarm = new Alarm(host.clock, () => this.#pump());
    if (service.rates.length === 0) return;
    const rates = new Rates(service.rates);
    this.rates = rates;
    this.#await(
      host.earlierUsage(service.name).then((usage) => {
        for (const { cost, at } of usage) rates.spend(cost, at);
      }),
    );
  }

  submit(parcel: Parcel): void {
    // Work that the service already holds takes a slot, even above the limit.
    if (parcel.handle) this.#occupy(parcel);
    (parcel.holdsSlot ? this.#following : this.#waiting).push(parcel);
    this.#pump();
  }

  /** Frees a parcel's slot. Its owner waits until the result is on disk, so a crash repeats no more than the ceiling. */
  release(parcel: Parcel): void {
    this.#vacate(parcel);
    this.#pump();
  }

  withdraw(parcel: Parcel): void {
    parcel.withdrawn = true;
    parcel.queue?.delete(parcel);
    this.#health.doubted.delete(parcel);
    this.#backingOff.get(parcel)?.();
    this.#backingOff.delete(parcel);
    this.#land(parcel);
    this.release(parcel);
  }

  report(parcel: Parcel, outcome: Outcome): void {
    if (parcel.withdrawn) return;
    this.#land(parcel);
    if (outcome.type === 'trouble') this.#troubled(parcel, outcome);
    else {
      if (outcome.type !== 'pending') this.#finished(parcel, outcome.type === 'output');
      this.#answered(parcel);
      parcel.deliver(outcome);
    }
    this.#pump();
  }

  /** Sends nothing more. Calls in flight are still reported. */
  close(): void {
    this.#closed = true;
    this.#alarm.clear();
    for (const cancel of this.#backingOff.values()) cancel();
  }

  get state(): ServiceState {
    const waiting = this.#waiting.size + this.#following.size;
    return {
      name: this.service.name,
      inFlight: this.#inFlight,
      limit: this.limit,
      waiting: waiting + this.#backingOff.size + this.#health.doubted.size,
      waitingFor: waiting > 0 ? this.#obstacle : undefined,
    };
  }

  /** How many calls a pause holds back. */
  get stalled(): number {
    return this.#health.outage || this.#askedUntil > this.#clock.now() ? this.#waiting.size : 0;
  }

  get backlogged(): boolean {
    return this.#waiting.size >= this.limit;
  }

  whyWaiting(parcel: Parcel): string {
    const { name } = this.service;
    if (parcel.inFlight) return `${name}: its reply`;
    if (this.#backingOff.has(parcel) || this.#health.doubted.has(parcel)) {
      return `${name}: another try after ${parcel.trouble?.error.message}`;
    }
    return `${name}: ${this.#obstacle}`;
  }

  get limit(): number {
    return this.service.care === 'none' ? this.service.concurrency : this.#concurrency.limit;
  }

  #pump(): void {
    if (this.#closed) return;
    let askAgainAt: number | undefined;
    while (askAgainAt === undefined) {
      const now = this.#clock.now();
      const parcel = this.#next();
      if (!parcel) askAgainAt = this.#awaitEvidence(now);
      else askAgainAt = this.#pausedUntil(now) ?? this.#blockedUntil(parcel, now) ?? this.#send(parcel, now);
    }
    if (!this.#closed) this.#alarm.set(askAgainAt);
  }

  /** Probes take turns between a document that has not been tried and the oldest that has. */
  #next(): Parcel | undefined {
    const first = this.#following.first ?? this.#waiting.first;
    const { outage } = this.#health;
    if (!outage || outage.probes % 2 === 0 || this.#exclusive) return first;
    return this.#untried() ?? this.#waiting.last ?? first;
  }

  #untried(): Parcel | undefined {
    return this.#waiting.findLast((parcel) => parcel.troubles === 0 && !parcel.suspect);
  }

  #pausedUntil(now: number): number | undefined {
    const { outage, hopelessAt } = this.#health;
    if (!outage && now >= this.#askedUntil) return undefined;
    if (now >= hopelessAt || this.#askedUntil - now > this.service.outageMs) {
      const lasting = outage && now >= hopelessAt ? `, and has for ${formatDuration(now - outage.since)}` : '';
      this.host.hopeless(`${this.#describePause(now)}${lasting}`);
    }
    const until = Math.max(this.#askedUntil, outage ? this.#probeAt : 0);
    if (now >= until && !this.#exclusive) return undefined;
    this.#obstacle = outage
      ? `the end of an outage (${outage.error.message})`
      : 'the pause that it asked for (Retry-After)';
    return Math.min(
      until > now ? until : Number.POSITIVE_INFINITY,
      hopelessAt > now ? hopelessAt : Number.POSITIVE_INFINITY,
    );
  }

  #blockedUntil(parcel: Parcel, now: number): number | undefined {
    if (this.#cold) this.#concurrency.restart();
    this.#cold = false;
    if (this.#exclusive || (parcel.alone && this.#inFlight > 0)) return this.#hold('a suspect call to be tried alone');
    if (
      !parcel.holdsSlot &&
      (this.#load >= this.limit || this.#slots >= this.service.concurrency) &&
      !this.#health.outage
    ) {
      this.#concurrency.pressed();
      return this.#hold('a free slot');
    }
    const lookup = this.#loading ? undefined : this.#addresses.refresh(now);
    if (lookup) this.#await(lookup);
    if (this.#loading) return this.#hold('its addresses and recent use to be looked up');
    const obstacle = this.rates?.obstacle(parcel.cost, now);
    if (obstacle) this.#hold(`its rate of ${describeRate(obstacle.rate)}`);
    return obstacle?.until;
  }

  #hold(obstacle: string): number {
    this.#obstacle = obstacle;
    return Number.POSITIVE_INFINITY;
  }

  #await(work: Promise<void>): void {
    this.#loading = work.finally(() => {
      this.#loading = undefined;
      this.#pump();
    });
  }

  #send(parcel: Parcel, now: number): undefined {
    parcel.queue?.delete(parcel);
    this.#evidenceBy = undefined;
    parcel.sequence = ++this.#sequence;
    const address = parcel.handle
      ? this.#addresses.find(parcel.handle.address)
      : this.#addresses.pick(now, parcel.address);
    if (!address) {
      this.#troubled(parcel, this.#addresses.missing());
      return;
    }
    if (!parcel.handle) {
      parcel.address = address;
      parcel.round = this.#concurrency.round;
      parcel.startedAt = this.#clock.elapsed();
    }
    this.#occupy(parcel);
    if (parcel.alone || this.#health.outage) this.#exclusive = parcel;
    this.#inFlight++;
    parcel.inFlight = true;
    if (this.rates) {
      parcel.spending = this.rates.spend(parcel.cost, now);
      const expiresAt = now + this.rates.longestWindowMs;
      this.host.recordUsage({ service: this.service.name, at: now, cost: parcel.cost, expiresAt });
    }
    parcel.send(address.url);
  }

  #occupy(parcel: Parcel): void {
    if (parcel.holdsSlot) return;
    parcel.holdsSlot = parcel.active = true;
    if (parcel.handle) parcel.address = this.#addresses.find(parcel.handle.address);
    (parcel.address as Address).load++;
    this.#slots++;
    parcel.load = ++this.#load;
  }

  #vacate(parcel: Parcel): void {
    this.#finished(parcel, false);
    if (parcel.holdsSlot) this.#slots--;
    parcel.holdsSlot = false;
  }

  /** The service is done with it. Only a real result says how fast the service is. */
  #finished(parcel: Parcel, served: boolean): void {
    if (!parcel.active) return;
    parcel.active = false;
    this.#load--;
    (parcel.address as Address).load--;
    if (!served || parcel.startedAt === 0) return;
    this.#concurrency.answered(parcel.round, parcel.load, this.#clock.elapsed() - parcel.startedAt, parcel.timeoutMs);
  }

  #land(parcel: Parcel): void {
    const { spending } = parcel;
    if (!parcel.inFlight) return;
    if (spending) spending.arrivedBy = Math.min(spending.arrivedBy, this.#clock.now() + 1);
    parcel.inFlight = false;
    this.#inFlight--;
    if (this.#exclusive === parcel) this.#exclusive = undefined;
  }

  #answered(parcel: Parcel): void {
    const { outage } = this.#health;
    parcel.troubles = parcel.drops = parcel.strikes = 0;
    parcel.alone = false;
    this.#addresses.answered(parcel.address as Address);
    const blamed = this.#health.answer(parcel);
    if (outage && !this.#health.outage) this.host.notice(`service ${this.service.name} is back`);
    if (blamed) for (const doubted of blamed) this.#carryOut(doubted, sentence(doubted));
  }

  #troubled(parcel: Parcel, trouble: Trouble): void {
    const now = this.#clock.now();
    const { care } = this.service;
    const health = this.#health;
    const { kind } = trouble;
    const elsewhere = this.#addresses.troubled(parcel.address, kind, now);
    const overtaken = health.answeredSequence > parcel.sequence;
    if (!parcel.handle) this.#vacate(parcel);
    if (care !== 'none') this.#slowDown(parcel, trouble, { now, overtaken, elsewhere });
    if (care !== 'spare') {
      parcel.deliver({ ...trouble, final: false });
      return;
    }
    const witnessed = !elsewhere && health.witness(parcel, trouble, this.#inFlight);
    parcel.trouble = trouble;
    parcel.troubledAt = this.#sequence;
    parcel.troubles++;
    if (health.outage ? parcel.sequence > health.outage.sequence : witnessed) this.#suffer(trouble, now);
    this.#carryOut(parcel, triage(parcel, { outage: health.outage?.kind, elsewhere, overtaken }));
  }

  #slowDown(parcel: Parcel, trouble: Trouble, facts: { now: number; overtaken: boolean; elsewhere: boolean }): void {
    if (trouble.kind === 'timeout' && !facts.overtaken) this.#concurrency.timedOut(parcel.load);
    if (trouble.kind !== 'refused') return;
    // Neither a document that keeps being refused nor one dead address says how much the service takes.
    if (parcel.strikes < 2 && !(facts.elsewhere && parcel.address?.deadUntil)) this.#concurrency.refused();
    if (!trouble.afterMs) return;
    const paused = this.#askedUntil > facts.now;
    this.#askedUntil = Math.max(this.#askedUntil, facts.now + trouble.afterMs + 1);
    this.#cold = true;
    if (!paused) this.host.notice(`${this.#describePause(facts.now)}; its calls wait`);
  }

  #suffer(trouble: Trouble, now: number): void {
    const health = this.#health;
    const known = health.outage;
    if (health.inDoubt(now) && !this.#untried()) {
      health.outage = undefined;
      for (let parcel = this.#unsuspected(); parcel; parcel = this.#unsuspected()) parcel.suspect = true;
      return;
    }
    this.#probeAt = now + health.suffer(trouble, this.#sequence, now);
    this.#cold = true;
    for (const parcel of health.doubted) this.#requeue(parcel);
    health.doubted.clear();
    if (!known) this.host.notice(`${this.#describePause(now)}; its calls wait`);
  }

  #unsuspected(): Parcel | undefined {
    return this.#waiting.findLast((parcel) => !parcel.suspect);
  }

  #describePause(now: number): string {
    const where = this.#addresses.describe();
    const service = `service ${this.service.name}${where && where !== this.service.name ? ` at ${where}` : ''}`;
    const { outage } = this.#health;
    if (!outage || this.#askedUntil > now) {
      return `${service} asks for a pause of ${formatDuration(this.#askedUntil - now - 1)} (Retry-After)`;
    }
    return `${service} ${outage.kind === 'unauthorized' ? 'rejects the credentials' : 'fails'} (${outage.error.message})`;
  }

  #carryOut(parcel: Parcel, ruling: Ruling): void {
    if (ruling.type === 'doubt') this.#health.doubted.add(parcel);
    else if (ruling.type === 'deliver') parcel.deliver(ruling.outcome);
    else if (ruling.afterMs === 0) this.#requeue(parcel);
    else if (!this.#closed) {
      const resend = () => {
        this.#backingOff.delete(parcel);
        this.#requeue(parcel);
        this.#pump();
      };
      this.#backingOff.set(parcel, this.#clock.after(ruling.afterMs, resend));
    }
  }

  #requeue(parcel: Parcel): void {
    if (parcel.holdsSlot) this.#following.push(parcel);
    else this.#waiting.unshift(parcel);
  }

  /** Gives when to look again, or nothing if parcels were just judged and may be waiting. */
  #awaitEvidence(now: number): number | undefined {
    const { doubted } = this.#health;
    if (doubted.size === 0) return Number.POSITIVE_INFINITY;
    this.#evidenceBy ??= now + evidenceMs;
    if (this.#inFlight > 0 && now < this.#evidenceBy) return this.#evidenceBy;
    this.#evidenceBy = undefined;
    for (const parcel of [...doubted]) {
      if (doubted.delete(parcel)) this.#carryOut(parcel, sentence(parcel));
    }
    return undefined;
  }
}
