import { hash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { AddressGuard } from '../../http/guard.js';
import { derivedSecret } from '../../outbox/signature.js';
import type { Subscription } from '../../outbox/subscription.js';
import { Webhook } from '../../outbox/webhook.js';
import { Routine } from '../../services/routine.js';
import { webhookRoutes } from '../routes/webhooks.js';
import { deliveryRoutes } from '../routes/webhooks-deliveries.js';
import type { Server } from '../server.js';
import { Directory, isFromApi, type StoredWebhook } from './directory.js';
import { eventFormat } from './format.js';

const sweepMs = 60_000;
/** The database may be away. What goes unrecorded is only sent again. */
const stopMsMax = 6000;

/** Runs the outbox, with the webhooks of the config and the API. Other features and edges add their own to it. */
export function webhooks(server: Server): void {
  const { hub, outbox, config, log } = server;
  // Without authentication, whoever can call is the operator.
  const guard = server.access.required
    ? new AddressGuard([...config.webhooks.allow, ...config.fetch.allow])
    : undefined;
  const directory = new Directory(hub, outbox, (id, tenant, webhook) => subscriptionOf(id, tenant, webhook, guard));
  for (const { name, tenant, ...webhook } of config.webhooks.subscriptions) {
    const id = name ?? `config_${hash('sha256', `${tenant} ${webhook.url}`).slice(0, 24)}`;
    const secret = webhook.secret ?? derivedSecret(hub.database.secret, id);
    outbox.add(subscriptionOf(id, tenant === '*' ? undefined : tenant, { ...webhook, secret }));
  }
  hub.observers.push({
    prepare: () => directory.refresh(),
    watches: (program) => outbox.watches(program),
    see: (sighting) => outbox.see(sighting),
  });
  const warned = new Set<string>();
  const sweeps = new Routine(
    () => sweep(server, directory, warned),
    (err) => log.error({ err }, 'the log of deliveries could not be pruned'),
  );
  server.onStart.push(() => {
    directory.start();
    outbox.start();
    sweeps.every(sweepMs);
  });
  server.afterStop.push(() => {
    const stopped = Promise.all([sweeps.stop(), directory.stop(), outbox.stop()]);
    return Promise.race([stopped, sleep(stopMsMax, undefined, { ref: false })]);
  });
  webhookRoutes(server, directory, guard);
  deliveryRoutes(server);
}

function subscriptionOf(
  id: string,
  tenant: string | undefined,
  webhook: StoredWebhook,
  guard?: AddressGuard,
): Subscription {
  const { events, children, createdAt, pipelines, concurrency, secret } = webhook;
  return {
    ...{ id, tenant, pipelines, concurrency, secret, timeoutMs: webhook.timeout, retryForMs: webhook.retryFor },
    format: eventFormat(webhook),
    destination: new Webhook({ ...webhook, guard }),
    shown: { events, children, createdAt },
  };
}

async function sweep({ outbox, config, log }: Server, directory: Directory, warned: Set<string>): Promise<void> {
  const { keep, entries } = config.webhooks.log;
  const { deliveries } = outbox;
  await outbox.prune(Date.now() - keep);
  // In this order, so that one which has just been made is not taken for a deleted one.
  const ids = await deliveries.subscriptions();
  await directory.refresh();
  for (const id of ids) {
    if (!outbox.get(id) && isFromApi(id)) await deliveries.purge(id);
    else await deliveries.trim(id, entries);
    if (outbox.get(id) || warned.has(id)) continue;
    warned.add(id);
    const [left] = await deliveries.backlog([id]);
    if (left?.pending) log.warn(left, 'events are kept for a subscription that the config no longer has');
  }
}
