import { isDeepStrictEqual } from 'node:util';
import { nodesOf } from '../core/plan.js';
import type { Work } from '../engine/action.js';
import { type Allowance, slotsLimit } from '../services/allowance.js';
import type { Gate } from '../services/gate.js';
import { Routine } from '../services/routine.js';
import type { Service } from '../services/service.js';
import { Records } from '../store/records.js';
import { ServiceTerms, type StoredTerms } from '../store/services.js';
import type { Hub } from './hub.js';
import type { Version } from './pipelines.js';
import { Problem } from './problem.js';
import { type Report, reportOf, Shares } from './services-shares.js';
import { idOfService, strictest, type Terms, termsOf } from './services-terms.js';

const bell = 'services';
/** How often a node of a cluster reads limits and pauses, in case a bell was lost. */
const reloadMs = 2000;

export interface Halt {
  since: number;
  reason?: string | undefined;
}

export interface ServiceView extends Terms {
  /** The pipelines whose limits count. */
  pipelines: string[];
  halt: Halt | undefined;
  /** One for each node that has called it. */
  reports: Report[];
}

/** A service as this node's pipelines share it. */
interface Known {
  tenant: string;
  service: Service;
  allowance: { -readonly [Key in keyof Allowance]: Allowance[Key] };
}

/** Gives each of a tenant's services one gate, whichever pipelines and versions call it, and lets operators pause it. */
export class Services {
  readonly #known = new Map<string, Known>();
  readonly #declared = new WeakMap<Work, Service>();
  readonly #terms: ServiceTerms<Terms>;
  readonly #halts: Records<Halt>;
  readonly #shares: Shares | undefined;
  /** One at a time, so that an older reading never undoes a newer. */
  readonly #reloading = new Routine(
    () => this.#reload(),
    (err) => this.hub.log.warn({ err }, "services' limits could not be read"),
  );

  /** @param perNode The most calls at once that this node makes to any one service. */
  constructor(
    private readonly hub: Hub,
    private readonly perNode = Number.POSITIVE_INFINITY,
  ) {
    const { database } = hub;
    this.#terms = new ServiceTerms(database);
    this.#halts = new Records(database, 'paused service');
    hub.pipelines.onCompiled.push((version) => this.#adopt(version));
    if (!database.shared) return;
    this.#shares = new Shares(hub, () => this.#gates(), perNode);
    hub.bells.on(bell, () => void this.#reloading.run());
    this.#reloading.every(reloadMs);
  }

  close(): void {
    void this.#reloading.stop();
    this.#shares?.close();
  }

  async list(tenant: string): Promise<ServiceView[]> {
    const [declared, halts] = await Promise.all([this.#terms.list(tenant), this.#halts.list(tenant)]);
    const services = inForce(declared);
    const elsewhere = await this.#shares?.reportsOfOthers([...services.keys()]);
    const gates = this.#gates();
    const views = Array.from(services, ([id, rows]) => {
      const terms = strictest(rows.map(({ body }) => body));
      const gate = gates.get(id);
      return {
        ...terms,
        pipelines: rows.map(({ pipeline }) => pipeline).sort(),
        halt: halts.find(({ name }) => name === terms.name)?.body,
        reports: [...(gate ? [reportOf(gate)] : []), ...(elsewhere?.get(id) ?? [])],
      };
    });
    return views.sort((one, other) => (one.name < other.name ? -1 : Number(one.name > other.name)));
  }

  /** Pauses the tenant's services of this name, or with no `halt` resumes them. Calls in flight finish. */
  async setHalt(tenant: string, name: string, halt: Halt | undefined): Promise<ServiceView[]> {
    const named = async () => (await this.list(tenant)).filter((service) => service.name === name);
    if ((await named()).length === 0) throw new Problem(404, 'unknown', `no pipeline calls a service "${name}"`);
    await (halt ? this.#halts.add(tenant, name, halt) : this.#halts.remove(tenant, name));
    await this.#announce();
    return named();
  }

  async #adopt({ id: pipelineId, tenant, plan, definition }: Version): Promise<void> {
    const stated = new Map<string, Terms>();
    for (const { node } of nodesOf(plan)) {
      // Local code, and calls to any address, are no one service.
      if (node.kind !== 'action' || node.work.service.care === 'none') continue;
      const declared = this.#declared.get(node.work) ?? node.work.service;
      const terms = termsOf(declared);
      const id = idOfService(tenant, terms);
      stated.set(id, strictest([terms, stated.get(id) ?? terms]));
      this.#declared.set(node.work, declared);
      node.work.service = (this.#known.get(id) ?? this.#meet(id, tenant, declared)).service;
    }
    if (stated.size > 0) await this.#terms.put(tenant, definition.name, pipelineId, stated);
    // Even with none, it may have taken the place of a version that had some.
    if (this.#known.size > 0 || this.hub.database.shared) await this.#announce();
  }

  #meet(id: string, tenant: string, declared: Service): Known {
    const { perNode } = this;
    const shares = this.#shares;
    const allowance = {
      halted: false,
      get account() {
        return shares?.accountOf(id) ?? id;
      },
      of: (limit: string) =>
        Math.min(
          limit === slotsLimit ? perNode : Number.POSITIVE_INFINITY,
          // Where there is no ceiling there is nothing to share.
          shares && (limit !== slotsLimit || Number.isFinite(service.concurrency))
            ? shares.allowed(id, limit)
            : Number.POSITIVE_INFINITY,
        ),
      tell: () => shares?.soon(),
    };
    const service = { ...declared, allowance };
    const known = { tenant, service, allowance };
    this.#known.set(id, known);
    return known;
  }

  #announce(): Promise<void> {
    this.hub.database.ring(bell);
    return this.#reloading.run();
  }

  async #reload(): Promise<void> {
    if (this.#known.size === 0) return;
    const [declared, halts] = await Promise.all([this.#terms.list(), this.#halts.list()]);
    const services = inForce(declared);
    for (const [id, { tenant, service, allowance }] of this.#known) {
      const { concurrency, rates, care } = strictest(services.get(id)?.map(({ body }) => body) ?? [termsOf(service)]);
      const halted = halts.some((halt) => halt.tenant === tenant && halt.name === service.name);
      const settings = { concurrency: concurrency ?? Number.POSITIVE_INFINITY, rates, care };
      const before = { concurrency: service.concurrency, rates: service.rates, care: service.care };
      if (halted === allowance.halted && isDeepStrictEqual(settings, before)) continue;
      Object.assign(service, settings);
      allowance.halted = halted;
      this.hub.engine?.gates.retune(service);
    }
  }

  #gates(): Map<string, Gate> {
    const gates = new Map<string, Gate>();
    for (const [id, { service }] of this.#known) {
      const gate = this.hub.engine?.gates.find(service);
      if (gate) gates.set(id, gate);
    }
    return gates;
  }
}

/** By service, what the pipelines' newest versions say. Where none of those calls it, the last word stands. */
function inForce(declared: StoredTerms<Terms>[]): Map<string, StoredTerms<Terms>[]> {
  const services = new Map<string, StoredTerms<Terms>[]>();
  for (const row of declared) {
    const current = services.get(row.service)?.filter((each) => each.current) ?? [];
    if (row.current || current.length === 0) services.set(row.service, [...current, row]);
  }
  return services;
}
