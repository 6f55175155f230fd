import { resolve } from 'node:path';
import { derivedSecret } from '../../../outbox/signature.js';
import { Webhook } from '../../../outbox/webhook.js';
import type { Server } from '../../../server/server.js';
import type { ConductorSettings } from '../edge.js';
import { noticeFormat } from './format.js';
import type { Lookup } from './lookup.js';
import { readNoticeSettings } from './settings.js';

const id = 'conductor-status-notifier';

/** Subscribes the receiver that the properties name, if any, to every tenant's jobs. */
export async function serveNotices(server: Server, { properties, wrap }: ConductorSettings, lookup: Lookup) {
  const { config, hub, loading, log, outbox } = server;
  if (properties === undefined) return;
  const file = resolve(config.folder, properties);
  const settings = await readNoticeSettings(file, loading.env ?? process.env, (message) => log.warn({}, message));
  if (!settings) return;
  const { urls, statuses, headers } = settings;
  const secret = derivedSecret(hub.database.secret, id);
  const task = new Webhook({ url: urls.task, secret, headers });
  const workflow = new Webhook({ url: urls.workflow, secret, headers });
  const events = Object.entries(statuses).flatMap(([kind, tokens]) => tokens.map((token) => `${kind}.${token}`));
  // One subscription for both kinds, so that a run's notices keep their order across them.
  outbox.add({
    ...{ id, tenant: undefined, secret, shown: { events } },
    format: noticeFormat({ statuses, wrap }, lookup),
    destination: {
      label: workflow.label,
      send: (message, call) => (message.type.startsWith('task.') ? task : workflow).send(message, call),
    },
  });
}
