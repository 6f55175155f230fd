import { type Base, type Broker, type Connection, NetworkError, TimeoutError } from '@platformatic/kafka';
import type { KafkaSettings } from './settings.js';

type Connected = (error: Error | null, connection?: Connection) => void;

/** For all clients of the same settings: the brokers to ask about the cluster, best first, by address. */
const directories = new WeakMap<KafkaSettings, Map<string, Broker>>();

const addressOf = ({ host, port }: Broker) => `${host}:${port}`;

/**
 * Left to itself, a client asks the configured brokers in their order each time, so a dead first one delays every
 * request and a frozen one stops them all. And a new client knows none of the others.
 */
export function guided<Client extends Pick<Base, 'connections' | 'on'>>(
  client: Client,
  settings: KafkaSettings,
): Client {
  const directory = directories.get(settings) ?? new Map<string, Broker>();
  directories.set(settings, directory);
  const pool = client.connections;
  const [get, getFirstAvailable] = [pool.get.bind(pool), pool.getFirstAvailable.bind(pool)];
  let configured: Set<string> | undefined;
  let asked: Broker | undefined;

  function putLast(broker: Broker | undefined): void {
    if (broker && directory.delete(addressOf(broker))) directory.set(addressOf(broker), broker);
  }

  Object.assign(pool, {
    getFirstAvailable(given: Broker[], done: Connected) {
      configured ??= new Set(given.map(addressOf));
      for (const broker of given) directory.set(addressOf(broker), broker);
      getFirstAvailable([...directory.values()], (error, connection) => {
        if (connection) asked = { host: connection.host as string, port: connection.port as number };
        done(error, connection);
      });
    },
    // A leader or coordinator may have left the list since it was named. The client would throw where nothing catches.
    get: (broker: Broker | undefined, done: Connected) =>
      broker ? get(broker, done) : done(new NetworkError('a broker has left the cluster')),
  });
  client.on('client:metadata', ({ brokers }) => {
    const present = new Map([...brokers.values()].map((broker) => [addressOf(broker), broker]));
    for (const address of directory.keys())
      if (!present.has(address) && !configured?.has(address)) directory.delete(address);
    for (const [address, broker] of present) directory.set(address, broker);
  });
  client.on('client:broker:failed', ({ broker }) => putLast(broker));
  (client as unknown as NodeJS.EventEmitter).on('client:performWithRetry:failed', (operation, _retries, [error]) => {
    if (error instanceof TimeoutError && /^(?:metadata|listApis|findGroupCoordinator)$/.test(operation)) putLast(asked);
  });
  return client;
}
