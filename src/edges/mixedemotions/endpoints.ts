import { Endpoint } from '../../http/endpoint.js';
import { Secrets } from '../../http/secrets.js';
import { outageDefaultMs } from '../../pipeline/load.js';
import { lookUpMesosDns } from '../../services/discovery.js';
import type { Service } from '../../services/service.js';

/** Modules at one address are one service, so they share its pace and its pauses. */
export class Endpoints {
  readonly #known = new Map<string, Endpoint>();
  readonly #secrets = new Secrets();

  at(url: URL): Endpoint {
    return this.#share({ name: url.origin }, [url]);
  }

  discovered(serviceId: string, mesosDns: URL): Endpoint {
    return this.#share(
      {
        name: serviceId,
        whereabouts: `${serviceId} in Mesos-DNS ${mesosDns.origin}`,
        addresses: () => lookUpMesosDns(mesosDns.origin, `_${serviceId}._tcp.marathon.mesos`, 'http'),
        lookupLifetimeMs: 0,
      },
      [],
    );
  }

  #share(place: Pick<Service, 'name' | 'whereabouts' | 'addresses' | 'lookupLifetimeMs'>, urls: URL[]): Endpoint {
    const key = place.whereabouts ?? place.name;
    const endpoint =
      this.#known.get(key) ??
      new Endpoint(
        { ...place, concurrency: Number.POSITIVE_INFINITY, rates: [], care: 'spare', outageMs: outageDefaultMs },
        { urls, declared: true, secrets: this.#secrets, followRedirects: false },
      );
    this.#known.set(key, endpoint);
    return endpoint;
  }
}
