import { hash } from 'node:crypto';
import { nameOfRate } from '../services/allowance.js';
import type { Rate, Service } from '../services/service.js';

/** What a definition says of a service. */
export interface Terms {
  name: string;
  /** Origins, or the name that they are looked up by. */
  addresses: string[];
  /** Null for no ceiling. */
  concurrency: number | null;
  rates: Rate[];
  care: Service['care'];
}

export function termsOf({ name, addresses, whereabouts, concurrency, rates, care }: Service): Terms {
  const places = typeof addresses === 'object' ? addresses.toSorted() : whereabouts ? [whereabouts] : [];
  return strictest([
    {
      name,
      addresses: places,
      concurrency: Number.isFinite(concurrency) ? concurrency : null,
      rates: [...rates],
      care,
    },
  ]);
}

/** The same for one tenant's service of one name at the same addresses. */
export function idOfService(tenant: string, { name, addresses }: Terms): string {
  return hash('sha256', JSON.stringify([tenant, name, addresses]), 'base64url');
}

/** The lowest ceiling and every rate. An outage uses up attempts only if all agree. */
export function strictest(all: Terms[]): Terms {
  const ceilings = all.flatMap(({ concurrency }) => concurrency ?? []);
  const rates = new Map<string, Rate>();
  for (const rate of all.flatMap((terms) => terms.rates).sort((one, other) => other.limit - one.limit)) {
    rates.set(nameOfRate(rate), rate);
  }
  return {
    ...(all[0] as Terms),
    concurrency: ceilings.length > 0 ? Math.min(...ceilings) : null,
    rates: [...rates.values()],
    care: all.every(({ care }) => care === 'count') ? 'count' : 'spare',
  };
}
