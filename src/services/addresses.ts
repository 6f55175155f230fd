import { messageOf } from '../value/fault.js';
import type { Service, Trouble } from './service.js';

const lookupLifetimeDefaultMs = 10_000;
const troublesUntilDead = 3;
const restMsMin = 500;
const restMsMax = 10_000;

export interface Address {
  readonly url: string | undefined;
  load: number;
  /** In a row. */
  troubles: number;
  /** Left out until then, when it gets one call to show that it is back. */
  deadUntil: number;
  restMs: number;
}

/** A service's addresses: the least loaded gets the next call, and dead ones are left out. */
export class Addresses {
  #all: Address[] = [];
  #turn = 0;
  #staleAt = 0;
  #lookup: Promise<void> | undefined;
  #lookupError: string | undefined;

  constructor(private readonly service: Service) {
    if (typeof service.addresses !== 'function') this.#all = (service.addresses ?? [undefined]).map(newAddress);
  }

  get count(): number {
    return this.#all.length;
  }

  describe(): string {
    return this.#all.flatMap(({ url }) => url ?? []).join(', ') || (this.service.whereabouts ?? '');
  }

  /** Starts a lookup when one is due. Gives it if calls have to wait for it, as no known address will do. */
  refresh(now: number): Promise<void> | undefined {
    const { addresses, lookupLifetimeMs = lookupLifetimeDefaultMs } = this.service;
    if (typeof addresses !== 'function') return undefined;
    if (!this.#lookup && now >= this.#staleAt) {
      this.#staleAt = now + (lookupLifetimeMs || Number.POSITIVE_INFINITY);
      this.#lookup = this.#look(addresses).finally(() => {
        this.#lookup = undefined;
      });
    }
    return lookupLifetimeMs > 0 && this.#all.some(isAlive) ? undefined : this.#lookup;
  }

  /** The calls that waited for a lookup have had their chance to use it. */
  lookupUsed(): void {
    if (this.service.lookupLifetimeMs === 0 && !this.#lookup) this.#staleAt = 0;
  }

  /** Why there is no address to pick. */
  missing(): Trouble {
    this.#staleAt = 0;
    const message = `cannot find an address (${this.#lookupError})`;
    return { type: 'trouble', kind: 'unreachable', error: { code: 'discovery', message } };
  }

  /** The one that issued a handle, even if it is no longer listed. */
  find(url: string | undefined): Address {
    return this.#all.find((address) => address.url === url) ?? newAddress(url);
  }

  pick(now: number, avoid: Address | undefined): Address | undefined {
    const all = this.#all;
    if (all.length <= 1) return all[0];
    const rank = (address: Address) => address.load + (address.deadUntil > now ? 2e9 : address === avoid ? 1e9 : 0);
    // Equals take turns.
    const start = this.#turn++;
    let best = all[start % all.length] as Address;
    for (let offset = 1; offset < all.length; offset++) {
      const address = all[(start + offset) % all.length] as Address;
      if (rank(address) < rank(best)) best = address;
    }
    if (!isAlive(best)) best.deadUntil = Math.max(best.deadUntil, now + best.restMs);
    return best;
  }

  answered(address: Address): void {
    address.troubles = address.deadUntil = 0;
    address.restMs = restMsMin;
  }

  /** Gives whether another address still works. */
  troubled(address: Address | undefined, kind: Trouble['kind'], now: number): boolean {
    if (address && (++address.troubles >= troublesUntilDead || kind === 'unreachable')) {
      if (!isAlive(address)) address.restMs = Math.min(restMsMax, address.restMs * 1.5);
      address.deadUntil = now + address.restMs;
      this.#staleAt = Math.min(this.#staleAt, now + restMsMin);
    }
    return this.#all.some((other) => other !== address && isAlive(other));
  }

  async #look(lookUp: () => Promise<string[]>): Promise<void> {
    let urls = new Set<string>();
    try {
      urls = new Set(await lookUp());
      this.#lookupError = 'none is listed';
    } catch (error) {
      this.#lookupError = messageOf(error);
    }
    // Where lookups last, a failed or empty one keeps the addresses that were known: they may well still work.
    if (urls.size > 0 || this.service.lookupLifetimeMs === 0) this.#all = Array.from(urls, (url) => this.find(url));
  }
}

function newAddress(url: string | undefined): Address {
  return { url, load: 0, troubles: 0, deadUntil: 0, restMs: restMsMin };
}

function isAlive(address: Address): boolean {
  return address.deadUntil === 0;
}
