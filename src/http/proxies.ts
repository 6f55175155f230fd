import type { ConnectionOptions } from 'node:tls';
import { type Dispatcher, EnvHttpProxyAgent, ProxyAgent } from 'undici';

/** Without a `proxy`, the environment names it. */
export function proxyAgent(proxy: URL | undefined, requestTls: ConnectionOptions, maxHeaderSize: number): Dispatcher {
  const options = { requestTls, proxyTunnel: false, maxHeaderSize };
  return proxy ? new ProxyAgent({ ...options, uri: proxy.href }) : new EnvHttpProxyAgent(options);
}
