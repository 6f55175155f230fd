import { type Bid, divide, type Need, nameOfRate, slotsLimit } from '../services/allowance.js';
import type { Gate, ServiceState } from '../services/gate.js';
import type { PauseState } from '../services/pause.js';
import { Rates } from '../services/rates.js';
import { ServiceShares, type StoredShare } from '../store/services.js';
import type { Hub } from './hub.js';

const bell = 'shares';
/** The time between rounds: when there is news, and when there is none. */
const roundMs = { min: 40, max: 500 };
/** How long a node keeps its turn while another has no share at all. */
const turnMs = 500;
/** Covers calls that a node made after it last wrote its row. */
const keepMs = 60_000;
const tidyMs = 60_000;
/** Costs are fractions, whose sums are not exact. */
const slack = 1 + 1e-9;

/** One node's dealings with a service. */
export interface Report extends ServiceState {
  pause: PauseState | undefined;
}

export const reportOf = (gate: Gate): Report => ({ ...gate.state, pause: gate.pause });

/** What a node tells the others. */
interface Stake {
  /** By limit. It never uses more than it has claimed. */
  needs: Record<string, Bid>;
  /** Lower goes first, where a limit is too small for all. */
  turn: number;
  askedUntil: number;
  report: Report;
}

/** This node's side of one service. */
class Holding {
  /** By limit: its fair part, and as much of that as the others have let go of. */
  readonly due = new Map<string, number>();
  readonly allowed = new Map<string, number>();
  /** The calls of nodes that are gone, which still count toward the rates. */
  readonly bygones = new Map<number, Rates>();
  turn = 0;
  /** Since when it has had this turn, and how many calls it had sent by then. */
  turnAt = 0;
  sentByTurn = 0;
  /** Its row, and the part of it that others act on. */
  written = '';
  announced = '';
}

/**
 * Keeps services' limits across a cluster. Each node writes its claim and only then reads the others', and uses no more
 * than they leave. Of two that claim at once, at least one sees the other, so no lock is needed for a node to freeze in.
 * A share lasts as long as its node's lease.
 */
export class Shares {
  readonly #store: ServiceShares<Stake>;
  readonly #holdings = new Map<string, Holding>();
  #node = 0;
  #timer: NodeJS.Timeout | undefined;
  #state: 'resting' | 'due' | 'running' | 'again' | 'closed' = 'resting';
  #endedAt = 0;
  #tidiedAt = 0;

  /** @param gates This node's, by the ids of their services. */
  constructor(
    private readonly hub: Hub,
    private readonly gates: () => Map<string, Gate>,
    private readonly perNode: number,
  ) {
    this.#store = new ServiceShares(hub.database);
    hub.bells.on(bell, () => this.soon());
    this.soon();
  }

  accountOf(service: string, node = this.hub.database.node): string {
    return `${service} ${node}`;
  }

  allowed(service: string, limit: string): number {
    if (this.#node !== this.hub.database.node) return 0;
    return this.#holdings.get(service)?.allowed.get(limit) ?? 0;
  }

  soon(): void {
    if (this.#state === 'running') this.#state = 'again';
    if (this.#state !== 'resting') return;
    this.#state = 'due';
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => void this.#run(), Math.max(0, this.#endedAt + roundMs.min - performance.now()));
  }

  async reportsOfOthers(services: string[]): Promise<Map<string, Report[]>> {
    const reports = new Map(services.map((service) => [service, [] as Report[]]));
    for (const { service, node, alive, body } of await this.#store.of(services)) {
      if (alive && node !== this.hub.database.node) reports.get(service)?.push(body.report);
    }
    return reports;
  }

  close(): void {
    this.#state = 'closed';
    clearTimeout(this.#timer);
  }

  async #run(): Promise<void> {
    this.#state = 'running';
    await this.#round().catch((err) => {
      // What was written is not known.
      for (const holding of this.#holdings.values()) holding.written = '';
      if (this.#state !== 'closed') this.hub.log.warn({ err }, "services' limits could not be shared out");
    });
    const state = this.#state as string;
    if (state === 'closed') return;
    this.#endedAt = performance.now();
    this.#state = 'resting';
    if (state === 'again') this.soon();
    else this.#timer = setTimeout(() => this.soon(), roundMs.max);
  }

  async #round(): Promise<void> {
    const { engine, database } = this.hub;
    const { node } = database;
    if (node !== this.#node) {
      this.#holdings.clear();
      this.#node = node;
    }
    const gates = this.gates();
    if (gates.size === 0) return;
    let rows = await this.#read(gates);
    const changes = [];
    let news = false;
    for (const [service, gate] of gates) {
      const holding = this.#holding(service);
      const body = this.#stake(holding, gate, rows.get(service) ?? []);
      const [written, announced] = [JSON.stringify(body), JSON.stringify({ ...body, report: null })];
      const keepUntil = Math.max(body.askedUntil, Date.now() + (gate.rates?.longestWindowMs ?? 0) + keepMs);
      if (written !== holding.written) changes.push({ service, body, keepUntil });
      news ||= announced !== holding.announced;
      Object.assign(holding, { written, announced });
    }
    if (changes.length > 0) {
      await this.#store.put(node, changes);
      if (news) database.ring(bell);
      rows = await this.#read(gates);
    }
    for (const [service, gate] of gates) {
      const others = rows.get(service)?.filter((row) => row.node !== node) ?? [];
      gate.pauseUntil(Math.max(0, ...others.map(({ body }) => body.askedUntil)));
      if (this.#allow(this.#holding(service), gate, others)) engine?.gates.retune(gate.service);
    }
    if (Date.now() - this.#tidiedAt < tidyMs) return;
    this.#tidiedAt = Date.now();
    await this.#store.dropSpent(this.#tidiedAt);
  }

  async #read(gates: Map<string, Gate>): Promise<Map<string, StoredShare<Stake>[]>> {
    const rows = new Map(Array.from(gates.keys(), (service) => [service, [] as StoredShare<Stake>[]]));
    for (const row of await this.#store.of([...gates.keys()])) {
      const { service, node, alive } = row;
      rows.get(service)?.push(row);
      const { bygones } = this.#holding(service);
      const { rates } = (gates.get(service) as Gate).service;
      if (alive || bygones.has(node) || rates.length === 0) continue;
      const spent = new Rates(rates);
      for (const { cost, at } of await this.hub.journal.usage(this.accountOf(service, node), Date.now())) {
        spent.spend(cost, at);
      }
      bygones.set(node, spent);
    }
    return rows;
  }

  /** Works out this node's part of each limit, and at once stops using what it must give up. */
  #stake(holding: Holding, gate: Gate, rows: StoredShare<Stake>[]): Stake {
    const node = this.#node;
    const living = rows.filter(({ alive }) => alive);
    const before = living.find((row) => row.node === node)?.body;
    const others = living.filter((row) => row.node !== node).map((row) => ({ node: row.node, ...row.body }));
    const own = gate.needs();
    const needs: Stake['needs'] = {};
    let starved = false;
    for (const [name, limit] of this.#limits(holding, gate, rows)) {
      const need = own.get(name) as Need;
      if (name === slotsLimit) need.wanted = Math.min(need.wanted, this.perNode);
      const bids = [
        { node, turn: holding.turn, ...need, claimed: before?.needs[name]?.claimed ?? 0 },
        ...others.flatMap(({ node, turn, needs }) => (needs[name] ? { node, turn, ...needs[name] } : [])),
      ].sort((one, other) => one.turn - other.turn || one.node - other.node);
      const parts = divide(limit, bids, !name.startsWith('cost'));
      const due = parts[bids.findIndex((bid) => bid.node === node)] as number;
      starved ||= bids.some(
        (bid, index) => bid.node !== node && bid.wanted > bid.used && (parts[index] as number) < bid.grain,
      );
      holding.due.set(name, due);
      holding.allowed.set(name, Math.min(due, holding.allowed.get(name) ?? 0));
      needs[name] = { ...need, claimed: Math.max(due, need.used) };
    }
    const now = performance.now();
    const stake = { needs, turn: holding.turn, askedUntil: gate.askedUntil, report: reportOf(gate) };
    if (gate.sent === holding.sentByTurn) holding.turnAt = now;
    else if (starved && now - holding.turnAt >= turnMs) {
      holding.turn = Math.max(holding.turn, ...others.map(({ turn }) => turn)) + 1;
      holding.sentByTurn = gate.sent;
    }
    if (starved) this.soon();
    return stake;
  }

  /** Takes what is due, as far as the others' claims leave it. Gives whether that is more than before. */
  #allow(holding: Holding, gate: Gate, others: StoredShare<Stake>[]): boolean {
    let grown = false;
    for (const [name, limit] of this.#limits(holding, gate, others)) {
      let free = name.startsWith('cost') ? limit * slack : limit;
      for (const { alive, body } of others) if (alive) free -= body.needs[name]?.claimed ?? 0;
      const allowed = Math.max(0, Math.min(free, holding.due.get(name) ?? 0));
      grown ||= allowed > (holding.allowed.get(name) ?? 0);
      holding.allowed.set(name, allowed);
    }
    return grown;
  }

  /** What there is of each limit for the nodes that live. */
  #limits({ bygones, due, allowed }: Holding, { service }: Gate, rows: StoredShare<Stake>[]): Map<string, number> {
    const limits = new Map(service.rates.map((rate) => [nameOfRate(rate), rate.limit]));
    for (const [node, spent] of bygones) {
      if (!rows.some((row) => row.node === node)) bygones.delete(node);
      spent.retune(service.rates);
      for (const [name, used] of spent.used(Date.now())) limits.set(name, Math.max(0, (limits.get(name) ?? 0) - used));
    }
    if (Number.isFinite(service.concurrency)) limits.set(slotsLimit, service.concurrency);
    for (const name of due.keys()) if (!limits.has(name)) for (const map of [due, allowed]) map.delete(name);
    return limits;
  }

  #holding(service: string): Holding {
    const holding = this.#holdings.get(service) ?? new Holding();
    this.#holdings.set(service, holding);
    return holding;
  }
}
