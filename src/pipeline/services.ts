import { Endpoint, type EndpointSettings } from '../http/endpoint.js';
import { lookUpMesosDns, lookUpSrv } from '../services/discovery.js';
import type { Rate, Service } from '../services/service.js';
import type { Path } from '../value/path.js';
import { objectionToReach } from './restrictions.js';
import type { ServiceSettings } from './schema.js';
import { type ServiceContext, SettingsReader } from './service-settings.js';

export type Environment = ServiceContext['env'];

/** Reads the settings of one service, the only part of a pipeline that sees the environment. */
export function compileService(name: string, settings: ServiceSettings, context: ServiceContext): Endpoint {
  const reader = new SettingsReader(['services', name], context);
  const { url, discover, retry, tls, proxy } = settings;
  if (url !== undefined && discover) reader.mistake(['discover'], 'a service has "url" or "discover", not both');
  const urls = [url ?? []]
    .flat()
    .flatMap((text, index) => reader.url(text, Array.isArray(url) ? ['url', index] : ['url']) ?? []);
  const service: Service = {
    name,
    concurrency: settings.concurrency ?? Number.POSITIVE_INFINITY,
    rates: [settings.rate ?? []].flat().map((rate) => compileRate(rate)),
    care: retry?.countOutages ? 'count' : 'spare',
    outageMs: settings.outage ?? context.outageMs,
    ...(discover && compileDiscovery(discover, reader)),
  };
  const pem = (key: 'ca' | 'cert' | 'key') =>
    tls?.[key] === undefined ? undefined : reader.pem(tls[key], ['tls', key]);
  const optional = (text: string | undefined, at: Path) => (text === undefined ? undefined : reader.text(text, at));
  const endpoint: EndpointSettings = {
    urls,
    declared: url !== undefined || discover !== undefined,
    headers: reader.pairs(settings.headers, 'headers'),
    query: reader.pairs(settings.query, 'query'),
    tls: tls && {
      ...{ ca: pem('ca'), cert: pem('cert'), key: pem('key'), rejectUnauthorized: tls.verify ?? true },
      passphrase: optional(tls.passphrase, ['tls', 'passphrase']),
      servername: optional(tls.servername, ['tls', 'servername']),
    },
    proxy: typeof proxy === 'string' ? reader.url(proxy, ['proxy']) : proxy,
    secrets: context.secrets,
    timeoutMs: settings.timeout,
    retry,
    mistake: (at, message) => reader.mistake(at, message),
  };
  const addresses = endpoint.proxy && urls.length > 0 ? [...urls, endpoint.proxy] : urls;
  const objection = context.listed && objectionToReach(settings, addresses, reader.variables, context.listed);
  if (objection) context.source.mistakeInKey(['services', name], objection);
  endpoint.entrusted = context.listed && reader.variables.size > 0;
  return new Endpoint(service, endpoint);
}

type RateSettings = Exclude<ServiceSettings['rate'], undefined | unknown[]>;

function compileRate(settings: RateSettings): Rate {
  const rate: Rate =
    'windowMs' in settings ? { ...settings, of: 'calls' } : { ...settings.limit, of: settings.of ?? 'calls' };
  // Half a call a second is one call in two.
  if (rate.of === 'calls' && rate.limit < 1) return { ...rate, limit: 1, windowMs: rate.windowMs / rate.limit };
  return rate;
}

function compileDiscovery(
  { srv, server, mesosDns, scheme = 'http' }: NonNullable<ServiceSettings['discover']>,
  reader: SettingsReader,
): Pick<Service, 'addresses' | 'whereabouts'> {
  if (srv !== undefined && !mesosDns) {
    const name = reader.text(srv, ['discover', 'srv']);
    const dns = server && reader.text(server, ['discover', 'server']);
    return { whereabouts: `SRV ${name}`, addresses: () => lookUpSrv(name, scheme, dns) };
  }
  if (!mesosDns || srv !== undefined) {
    reader.mistake(['discover'], '"discover" takes one of "srv" and "mesosDns"');
    return {};
  }
  const url = reader.url(mesosDns.url, ['discover', 'mesosDns', 'url']);
  const service = reader.text(mesosDns.service, ['discover', 'mesosDns', 'service']);
  return {
    whereabouts: `${service} in Mesos-DNS ${url?.origin}`,
    addresses: () => lookUpMesosDns(String(url), service, scheme),
  };
}
