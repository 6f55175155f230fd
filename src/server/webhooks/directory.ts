import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Hub } from '../../hub/hub.js';
import { Problem } from '../../hub/problem.js';
import type { Outbox } from '../../outbox/outbox.js';
import { newSecret } from '../../outbox/signature.js';
import type { Subscription } from '../../outbox/subscription.js';
import { Routine } from '../../services/routine.js';
import { Records } from '../../store/records.js';
import type { WebhookRequest } from './settings.js';

const bell = 'webhooks';
const refreshMs = 1000;
/** Longer than a dead node stays a member. */
const agreementMsMax = 45_000;
const perTenantMax = 100;

export type StoredWebhook = WebhookRequest & { secret: string; createdAt?: number };

export function isFromApi(id: string): boolean {
  return id.startsWith('wh_');
}

/**
 * The subscriptions that were made by API. A job is decided from memory, so each node keeps them all there and puts
 * on record which it has. A change is answered only when every node that can still commit has it.
 */
export class Directory {
  readonly #stored: Records<StoredWebhook>;
  /** By node. */
  readonly #inForce: Records<string[]>;
  readonly #refresh: Routine;
  #declared: string | undefined;

  constructor(
    private readonly hub: Hub,
    private readonly outbox: Outbox,
    private readonly subscriptionOf: (id: string, tenant: string, webhook: StoredWebhook) => Subscription,
  ) {
    this.#stored = new Records(hub.database, 'webhook');
    this.#inForce = new Records(hub.database, 'webhooksInForce');
    this.#refresh = new Routine(
      () => this.#load(),
      (err) => hub.log.error({ err }, 'the webhooks could not be read'),
    );
  }

  refresh(): Promise<void> {
    return this.#refresh.run();
  }

  start(): void {
    if (!this.hub.database.shared) return;
    this.hub.bells.on(bell, () => void this.refresh());
    this.#refresh.every(refreshMs);
  }

  stop(): Promise<void> {
    this.hub.bells.removeAllListeners(bell);
    return this.#refresh.stop();
  }

  async create(tenant: string, request: WebhookRequest): Promise<string> {
    if ((await this.#stored.list(tenant)).length >= perTenantMax) {
      throw new Problem(409, 'limit.webhooks', `a tenant has at most ${perTenantMax} webhooks; delete one first`);
    }
    const id = `wh_${randomBytes(12).toString('hex')}`;
    await this.#stored.put(tenant, id, { ...request, secret: request.secret ?? newSecret(), createdAt: Date.now() });
    if (await this.#spread(id, true)) return id;
    await this.#stored.remove(tenant, id);
    throw new Problem(503, 'unavailable', 'not every node has taken up the webhook, so it was not made; try again');
  }

  async remove(tenant: string, id: string): Promise<void> {
    await this.#stored.remove(tenant, id);
    // What a late node still writes for it is swept up.
    await this.#spread(id, false);
  }

  /** Gives whether every member now has the subscription, or lacks it, as `present` asks. */
  async #spread(id: string, present: boolean): Promise<boolean> {
    const { database } = this.hub;
    database.ring(bell);
    await this.refresh();
    if (!database.shared) return true;
    for (const deadline = Date.now() + agreementMsMax; Date.now() < deadline; await sleep(25)) {
      // A node that joins after this reads the subscriptions before it decides anything.
      const members = await database.members();
      const known = new Map((await this.#inForce.list()).map(({ name, body }) => [Number(name), body]));
      if (members.every((node) => known.get(node)?.includes(id) === present)) return true;
    }
    return false;
  }

  async #load(): Promise<void> {
    const { outbox } = this;
    const { node, shared } = this.hub.database;
    const stored = await this.#stored.list();
    const ids = new Set(stored.map(({ name }) => name));
    for (const { name, tenant, body } of stored) {
      if (!outbox.get(name)) outbox.add(this.subscriptionOf(name, tenant, body));
    }
    for (const { id } of outbox.subscriptions) if (isFromApi(id) && !ids.has(id)) await outbox.remove(id);
    const declaration = [node, ...ids].join();
    if (!shared || declaration === this.#declared) return;
    await this.#inForce.put('', `${node}`, [...ids]);
    this.#declared = declaration;
    await this.#forgetFormerNodes();
  }

  async #forgetFormerNodes(): Promise<void> {
    // In this order, so that a node which joins in between is not taken for a former one.
    const declared = await this.#inForce.list();
    const members = await this.hub.database.members();
    for (const { name } of declared) if (!members.includes(Number(name))) await this.#inForce.remove('', name);
  }
}
