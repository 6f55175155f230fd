import { Endpoint } from '../../http/endpoint.js';
import { Secrets } from '../../http/secrets.js';
import { outageDefaultMs } from '../../pipeline/load.js';
import { lookUpMesosDns } from '../../services/discovery.js';
import type { Service } from '../../services/service.js';

type Place = Pick<Service, 'name' | 'whereabouts' | 'addresses' | 'lookupLifetimeMs'>;

const uploadConnectMs = 100_000;

/** Modules at one address are one service, so they share its pace and its pauses. */
export class Endpoints {
  readonly #known = new Map<string, Endpoint>();
  readonly #secrets = new Secrets();

  at(url: URL, uploads = false): Endpoint {
    return this.#share({ name: url.origin }, [url], uploads);
  }

  discovered(serviceId: string, mesosDns: URL, uploads: boolean): Endpoint {
    return this.#share(
      {
        name: serviceId,
        whereabouts: `${serviceId} in Mesos-DNS ${mesosDns.origin}`,
        addresses: () => lookUpMesosDns(mesosDns.origin, `_${serviceId}._tcp.marathon.mesos`, 'http'),
        lookupLifetimeMs: 0,
      },
      [],
      uploads,
    );
  }

  #share(place: Place, urls: URL[], uploads: boolean): Endpoint {
    const key = place.whereabouts ?? place.name;
    const settings = { urls, declared: true, secrets: this.#secrets, followRedirects: false };
    const endpoint =
      this.#known.get(key) ??
      new Endpoint(
        { ...place, concurrency: Number.POSITIVE_INFINITY, rates: [], care: 'spare', outageMs: outageDefaultMs },
        settings,
      );
    this.#known.set(key, endpoint);
    // The same service, over connections of their own.
    return uploads ? new Endpoint(endpoint.service, { ...settings, connectTimeoutMs: uploadConnectMs }) : endpoint;
  }
}
