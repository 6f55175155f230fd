import type { TokenReply } from '../server/replies.js';
import type { ServiceListing } from '../server/routes/services.js';
import type { WebhookReply, WebhookRequest } from '../server/routes/webhooks.js';
import type { DeliveryReply } from '../server/routes/webhooks-deliveries.js';
import { type Connection, pathOf } from './connection.js';
import type { Duration } from './tasks.js';

type DeliveryFilter = { status?: DeliveryReply['status']; job?: string };

export class Tokens {
  constructor(private readonly connection: Connection) {}

  create(json: { name: string; role: TokenReply['role']; tenants?: string[]; expiresIn?: Duration }) {
    return this.connection.call<TokenReply & { token: string }>({
      method: 'POST',
      path: '/v1/tokens',
      json,
      once: true,
    });
  }

  list(): Promise<{ tokens: TokenReply[] }> {
    return this.connection.get('/v1/tokens');
  }

  revoke(id: string): Promise<TokenReply> {
    return this.connection.call({ method: 'DELETE', path: pathOf`/v1/tokens/${id}`, once: true });
  }
}

export class Webhooks {
  constructor(private readonly connection: Connection) {}

  create(json: WebhookRequest): Promise<WebhookReply & { secret: string }> {
    return this.connection.call({ method: 'POST', path: '/v1/webhooks', json, once: true });
  }

  list(): Promise<{ webhooks: WebhookReply[] }> {
    return this.connection.get('/v1/webhooks');
  }

  get(id: string): Promise<WebhookReply> {
    return this.connection.get(pathOf`/v1/webhooks/${id}`);
  }

  secret(id: string): Promise<{ secret?: string }> {
    return this.connection.get(pathOf`/v1/webhooks/${id}/secret`);
  }

  delete(id: string): Promise<{ id: string }> {
    return this.connection.call({ method: 'DELETE', path: pathOf`/v1/webhooks/${id}`, once: true });
  }

  deliveries(id: string, query: DeliveryFilter & { limit?: number; after?: string } = {}) {
    type Page = { deliveries: DeliveryReply[]; next: string | null };
    return this.connection.get<Page>(pathOf`/v1/webhooks/${id}/deliveries`, query);
  }

  delivery(id: string, delivery: string): Promise<DeliveryReply & { body: string }> {
    return this.connection.get(pathOf`/v1/webhooks/${id}/deliveries/${delivery}`);
  }

  /** One event by its id or, by default, the dead letters. */
  replay(id: string, which: string | (DeliveryFilter & { since?: string }) = {}): Promise<{ count: number }> {
    const request =
      typeof which === 'string'
        ? { path: pathOf`/v1/webhooks/${id}/deliveries/${which}/replay` }
        : { path: pathOf`/v1/webhooks/${id}/replay`, json: which };
    return this.connection.call({ method: 'POST', ...request, once: true });
  }

  /** Deletes dead letters. */
  discard(id: string, json: { job?: string; since?: string } = {}): Promise<{ count: number }> {
    return this.connection.call({ method: 'POST', path: pathOf`/v1/webhooks/${id}/discard`, json });
  }
}

export class Services {
  constructor(private readonly connection: Connection) {}

  list(): Promise<ServiceListing> {
    return this.connection.get('/v1/services');
  }

  pause(name: string, reason?: string): Promise<ServiceListing> {
    return this.connection.call({ method: 'POST', path: pathOf`/v1/services/${name}/pause`, json: { reason } });
  }

  resume(name: string): Promise<ServiceListing> {
    return this.connection.call({ method: 'POST', path: pathOf`/v1/services/${name}/resume` });
  }
}
