import { Endpoint } from '../http/endpoint.js';
import type { Secrets } from '../http/secrets.js';
import { plainService, type Service } from '../services/service.js';

/** Calls at once for a step that has no one service to learn from. */
const unguidedConcurrency = 64;

/** The services of a pipeline and of those that it calls. One service has one set of limits, whoever names it. */
export class Directory {
  readonly #shared = new Map<string, Service>();

  constructor(private readonly secrets: Secrets) {}

  /** Where two files describe the same service, the stricter ceiling and all rates apply. */
  share(endpoint: Endpoint): Endpoint {
    const { service } = endpoint;
    const key = JSON.stringify([service.name, service.whereabouts ?? service.addresses]);
    const known = this.#shared.get(key);
    if (known) {
      known.concurrency = Math.min(known.concurrency, service.concurrency);
      known.rates = [...known.rates, ...service.rates];
      endpoint.service = known;
    } else this.#shared.set(key, service);
    return endpoint;
  }

  forOrigin(origin: string, outageMs: number): Endpoint {
    const url = new URL(origin);
    const service: Service = {
      name: url.origin,
      concurrency: Number.POSITIVE_INFINITY,
      rates: [],
      care: 'spare',
      outageMs,
    };
    return this.share(new Endpoint(service, { urls: [url], declared: true, secrets: this.secrets }));
  }

  unguided(name: string): Endpoint {
    const service = plainService(name, unguidedConcurrency);
    return new Endpoint(service, { urls: [], declared: false, secrets: this.secrets });
  }
}
