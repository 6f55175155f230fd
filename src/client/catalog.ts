import type { CatalogPage, CatalogReply } from '../server/routes/catalog.js';
import { rangeHeader } from './blobs.js';
import { type Connection, pathOf } from './connection.js';

export type CatalogQuery = Partial<Record<'tenant' | 'category' | 'format' | 'tag', string | string[]>> &
  Partial<Record<'q' | 'since' | 'until' | 'after', string>> & {
    scope?: 'all' | 'own' | 'public' | 'private';
    limit?: number;
  };

/** A record of a search will do. An id alone names one of the caller's own. */
export type RecordName = string | { id: string; tenant: string };

export class Catalog {
  constructor(private readonly connection: Connection) {}

  search(query: CatalogQuery = {}): Promise<CatalogPage> {
    return this.connection.get('/v1/catalog', query);
  }

  get(record: RecordName): Promise<CatalogReply> {
    return this.connection.call({ method: 'GET', ...addressOf(record) });
  }

  async delete(record: RecordName): Promise<void> {
    await this.connection.call({ method: 'DELETE', ...addressOf(record) });
  }

  /** @param range From `start` up to, and not including, `end`. */
  async *download(record: RecordName, range?: { start: number; end: number }): AsyncGenerator<Uint8Array> {
    const { path, query } = addressOf(record);
    yield* await this.connection.open({ method: 'GET', path: `${path}/content`, query, headers: rangeHeader(range) });
  }
}

function addressOf(record: RecordName) {
  const { id, tenant } = typeof record === 'string' ? { id: record, tenant: undefined } : record;
  return { path: pathOf`/v1/catalog/${id}`, query: { tenant } };
}
