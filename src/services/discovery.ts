import { Resolver } from 'node:dns/promises';
import { isIPv6 } from 'node:net';

const lookupTimeoutMs = 5000;

/** The addresses of a name's SRV records at their best priority. `server` is a DNS server other than the system's. */
export async function lookUpSrv(name: string, scheme: string, server?: string): Promise<string[]> {
  const resolver = new Resolver({ timeout: lookupTimeoutMs / 2, tries: 2 });
  if (server) resolver.setServers([server]);
  // A target of "." says that the service is not offered.
  const records = (await resolver.resolveSrv(name)).filter((record) => record.name !== '' && record.name !== '.');
  const best = Math.min(...records.map(({ priority }) => priority));
  const addresses = records
    .filter(({ priority }) => priority === best)
    .map(async ({ name: host, port }) => {
      // Connections use the system's resolver, which may not know the hosts that another server names.
      const hosts = server && scheme === 'http' ? await resolver.resolve4(host).catch(() => [host]) : [host];
      return hosts.map((each) => urlOf(scheme, each, port));
    });
  return (await Promise.all(addresses)).flat();
}

/** Asks Mesos-DNS for a Marathon application's tasks. A name that starts with `_` is a whole service name. */
export async function lookUpMesosDns(url: string, service: string, scheme: string): Promise<string[]> {
  const name = service.startsWith('_') ? service : `_${service}._tcp.marathon.mesos`;
  const response = await fetch(`${url.replace(/\/+$/, '')}/v1/services/${encodeURIComponent(name)}`, {
    signal: AbortSignal.timeout(lookupTimeoutMs),
  }).catch((error: Error) => {
    throw error.cause ?? error;
  });
  const text = await response.text();
  if (!response.ok) throw new Error(`Mesos-DNS answered HTTP ${response.status}`);
  const entries: unknown = JSON.parse(text);
  if (!Array.isArray(entries)) throw new Error('Mesos-DNS answered with no list');
  // An unknown service comes back as one entry of empty strings.
  return entries.filter((entry) => entry?.ip && entry.port).map(({ ip, port }) => urlOf(scheme, ip, port));
}

function urlOf(scheme: string, host: string, port: number | string): string {
  return new URL(`${scheme}://${isIPv6(host) ? `[${host}]` : host}:${port}`).origin;
}
