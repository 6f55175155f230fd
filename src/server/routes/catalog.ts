import * as z from 'zod';
import { Problem } from '../../hub/problem.js';
import { timeOf } from '../../hub/views.js';
import { entryFields } from '../../steps/catalog.js';
import { Catalog } from '../../store/catalog/catalog.js';
import type { CatalogRecord } from '../../store/catalog/record.js';
import { countedMax, offsetMax, searchCatalog, tiersOf, wordsMax } from '../../store/catalog/search.js';
import { wordsOf } from '../../store/catalog/terms.js';
import { type Caller, reaches } from '../access.js';
import { tenantName } from '../auth.js';
import { several, wholeNumber } from '../parameters.js';
import * as replies from '../replies.js';
import { route } from '../route.js';
import type { Server } from '../server.js';
import { bytesType, sendBlob } from './blobs.js';
import { filterFields, queryOf } from './search.js';

const record = z.object({
  ...entryFields,
  ...{ id: z.string(), tenant: z.string(), title: z.string(), public: z.boolean(), file: replies.blob.optional() },
  ...{ sample: z.unknown().optional(), meta: z.record(z.string(), z.unknown()).optional() },
  ...{ createdAt: z.string(), updatedAt: z.string() },
});
const facet = z.array(z.object({ value: z.string(), count: z.int() }));
const page = z.object({
  records: z.array(record),
  total: z.int(),
  totalIsExact: z
    .boolean()
    .describe(`False where only the first ${countedMax} or so matches are counted, in the facets too`),
  facets: z.object({ category: facet, format: facet, tenant: facet }),
  next: z.string().nullable().describe('Pass it as `after` for the next page'),
});

export type CatalogReply = z.output<typeof record>;
export type CatalogPage = z.output<typeof page>;

const values = several.refine(({ length }) => length <= 100, 'may be given 100 times').optional();
const searchQuery = queryOf({
  q: z
    .string()
    .max(1000)
    .refine((text) => wordsOf(text).length <= wordsMax, `may have ${wordsMax} words`)
    .optional()
    .describe('Words that must all be there. It has no operators'),
  scope: z.enum(['all', 'own', 'public', 'private']).default('all'),
  ...{ tenant: values, category: values, format: values, tag: values },
  ...{ since: filterFields.since, until: filterFields.until },
  limit: wholeNumber(0, 200).default(20),
  after: wholeNumber(0, Number.MAX_SAFE_INTEGER).optional(),
});

const oneRecord = {
  params: z.object({ id: z.string() }),
  query: z.strictObject({ tenant: tenantName.optional().describe("Whose record it is; by default the caller's") }),
};

export function catalogRoutes(server: Server): void {
  const { database } = server.hub;
  const catalog = new Catalog(database);
  const unknown = () => new Problem(404, 'unknown', 'there is no such record');
  async function find(caller: Caller, id: string, tenant = caller.tenant): Promise<CatalogRecord> {
    const found = await catalog.get(tenant, id);
    if (found && (found.public || reaches(caller, tenant))) return found;
    throw unknown();
  }

  route(server, {
    method: 'GET',
    url: '/v1/catalog',
    summary: "Search the caller's records and the public ones",
    role: 'read',
    query: searchQuery,
    replies: { 200: page },
    async handle({ query, caller }): Promise<CatalogPage> {
      const { q = '', scope, since, until, limit, after } = query;
      const { tenants } = caller;
      const tiers = q.trim() === '' ? undefined : tiersOf(q);
      const offset = tiers ? (after ?? 0) : 0;
      if (offset > offsetMax) throw new Problem(400, 'invalid', `a search by words goes ${offsetMax} records deep`);
      const owners =
        scope === 'own' ? (query.tenant?.filter((each) => reaches(caller, each)) ?? tenants) : query.tenant;
      const search = {
        ...{ tenants, owners, tiers, since, until, categories: query.category, formats: query.format, tags: query.tag },
        public: scope === 'public' || scope === 'private' ? scope === 'public' : undefined,
      };
      const found = await searchCatalog(database, search, { limit, offset, before: tiers ? undefined : after });
      const { records, total, exact, facets, lastSeq } = found;
      const more = lastSeq !== undefined && offset + limit <= offsetMax;
      const next = more ? String(tiers ? offset + limit : lastSeq) : null;
      return { records: records.map(shown), total, totalIsExact: exact, facets, next };
    },
  });
  route(server, {
    method: 'GET',
    url: '/v1/catalog/:id',
    summary: 'One record',
    role: 'read',
    ...oneRecord,
    replies: { 200: record },
    handle: async ({ params, query, caller }) => shown(await find(caller, params.id, query.tenant)),
  });
  route(server, {
    method: 'GET',
    url: '/v1/catalog/:id/content',
    summary: "Download a record's file, or a Range of it",
    role: 'read',
    ...oneRecord,
    headers: ['Range'],
    replies: { 200: bytesType, 206: bytesType },
    async handle({ params, query, caller, request, reply }) {
      const { tenant, file } = await find(caller, params.id, query.tenant);
      if (!file) throw new Problem(404, 'unknown', 'the record has no file');
      return sendBlob(await database.blobsOf(tenant), file, request, reply);
    },
  });
  route(server, {
    method: 'DELETE',
    url: '/v1/catalog/:id',
    summary: 'Delete a record',
    role: 'admin',
    ...oneRecord,
    replies: { 200: z.object({ id: z.string(), tenant: z.string() }) },
    async handle({ params, query, caller }) {
      const { id, tenant } = await find(caller, params.id, query.tenant);
      if (!reaches(caller, tenant)) throw new Problem(403, 'tenant', "the record is another tenant's");
      if (!(await catalog.remove(tenant, id))) throw unknown();
      return { id, tenant };
    },
  });
}

function shown({ createdAt, updatedAt, ...rest }: CatalogRecord): CatalogReply {
  return { ...rest, createdAt: timeOf(createdAt) as string, updatedAt: timeOf(updatedAt) as string };
}
