import * as z from 'zod';
import { Problem } from '../../hub/problem.js';
import { type Caller, reaches } from '../../server/access.js';
import { checked } from '../../server/route.js';
import { sendBlob } from '../../server/routes/blobs.js';
import { entryFields } from '../../steps/catalog.js';
import { blobsToFill } from '../../store/blob-owners.js';
import { putStream } from '../../store/blobs.js';
import { Catalog } from '../../store/catalog/catalog.js';
import type { CatalogRecord } from '../../store/catalog/record.js';
import { searchCatalog } from '../../store/catalog/search.js';
import type { Database } from '../../store/database.js';
import { type Metadata, metadataOf, metadataSchema, recordOf } from './metadata.js';
import { scopeOf, translate } from './query.js';
import { viewOf } from './request.js';
import { fileIdOf, type Requests } from './requests.js';
import { type On, requireMember, writers } from './router.js';

const removalWaitMs = 10_000;
const formatsMax = 10;

/** Ids are shared by all organisations here, though in the catalog each tenant has its own. */
function choose(found: CatalogRecord[], caller: Caller, preferred?: string): CatalogRecord | undefined {
  return (
    found.find(({ tenant }) => tenant === preferred) ??
    found.find(({ tenant }) => reaches(caller, tenant)) ??
    found.find((record) => record.public) ??
    found[0]
  );
}

function required(record: CatalogRecord | undefined): CatalogRecord {
  if (record) return record;
  throw new Problem(404, 'unknown', 'there is no such data set');
}

export function datasetRoutes(on: On, requests: Requests, database: Database): void {
  const catalog = new Catalog(database);

  async function readable(id: string, caller: Caller): Promise<CatalogRecord> {
    const record = required(choose(await catalog.named(id), caller));
    if (!record.public) requireMember(caller, record.tenant);
    return record;
  }

  /** The caller must belong both to the record's organisation and to the one that it is to have. Gives whether it is new. */
  async function write(id: string, caller: Caller, to: string | undefined, make: (before?: CatalogRecord) => Metadata) {
    const decide = (found: CatalogRecord[]) => {
      const before = choose(found, caller, to);
      if (before) requireMember(caller, before.tenant);
      const put = recordOf(id, make(before), before);
      requireMember(caller, put.tenant);
      return { put, before, remove: before?.tenant === put.tenant ? undefined : before };
    };
    const { put, remove: moved } = decide(await catalog.named(id));
    // A record's file is always among its own tenant's blobs.
    if (moved && put.file) {
      const blob = await (await database.blobsOf(moved.tenant)).open(put.file.$blob);
      await putStream(await blobsToFill(database, put.tenant), blob.read());
    }
    return (await catalog.revise(id, decide)).before === undefined;
  }

  on('GET', '/rest/datasets', 'read', async ({ query, caller }) => {
    const { wide, narrow, paging } = translate(scopeOf(caller, query), query.query);
    const found = await searchCatalog(database, narrow ?? wide, { ...paging, countsAll: true });
    const { facets } = narrow ? await searchCatalog(database, wide, { limit: 0, countsAll: true }) : found;
    return {
      hits: found.records.map((record) => ({ ...metadataOf(record), id: record.id })),
      total: found.total,
      categories: facets.category.map(({ value }) => value),
      formats: facets.format.slice(0, formatsMax).map(({ value }) => value),
    };
  });

  on('GET', '/rest/datasets/count', 'read', async ({ query, caller, reply }) => {
    const { total } = await searchCatalog(database, scopeOf(caller, query), { limit: 0 });
    return reply.type('application/json').send(`${total}`);
  });

  on('GET', '/rest/datasets/:id', 'read', async ({ params, caller }) => {
    const record = await readable(params.id, caller);
    const place = { _index: 'trustedanalytics-meta', _type: 'dataset', _id: record.id };
    return { ...place, _version: record.updatedAt, found: true, _source: metadataOf(record) };
  });

  on('GET', '/rest/datasets/:id/objects/:key', 'read', async ({ params, caller, request, reply }) => {
    const { tenant, file } = await readable(params.id, caller);
    if (!file || file.$blob !== params.key) throw new Problem(404, 'unknown', 'the data set has no such object');
    return sendBlob(await database.blobsOf(tenant), file, request, reply);
  });

  on('PUT', '/rest/datasets/:id', writers, async ({ params, body, caller, reply }) => {
    checked(z.object({ id: entryFields.id }), params, 'the path');
    const metadata = checked(metadataSchema, body, 'the data set');
    const created = await write(params.id, caller, metadata.orgUUID, () => metadata);
    return reply
      .status(created ? 201 : 200)
      .type('application/json')
      .send('null');
  });

  on('POST', '/rest/datasets/:id', writers, async ({ params, body, caller, reply }) => {
    const changes = checked(metadataSchema.partial(), body, 'the data set') as Partial<Metadata>;
    await write(params.id, caller, undefined, (before) => ({ ...metadataOf(required(before)), ...changes }));
    return reply.type('application/json').send('null');
  });

  on('DELETE', '/rest/datasets/:id', 'submit', async ({ params: { id }, caller }) => {
    const { remove } = await catalog.revise(id, (found) => {
      const record = required(choose(found, caller));
      requireMember(caller, record.tenant);
      return { remove: record };
    });
    return { deleted_from_downloader: await removeObjectOf(remove), deleted_from_publisher: false };
  });

  /** A blob is let go of with its record. */
  async function removeObjectOf({ id, tenant, file, location }: CatalogRecord): Promise<boolean> {
    if (file || !location) return file !== undefined;
    const request = await requests.find(id);
    const known = request && viewOf(request).idInObjectStore;
    return requests.removeObject(
      tenant,
      fileIdOf(known && location.endsWith(`/${known}`) ? known : location),
      removalWaitMs,
    );
  }
}
