import * as z from 'zod';
import { tenantName } from '../../server/auth.js';
import type { CatalogRecord, NewRecord } from '../../store/catalog/record.js';
import { toText } from '../../value/stringify.js';
import { uuid } from './router.js';

// A catalog record under the names that /rest/datasets gives its fields.

export const organisation = tenantName.transform((name) => uuid.safeParse(name).data ?? name);

/** A time without a zone is in UTC. */
export function msOf(time: string): number {
  if (!/^\d{4}-\d\d-\d\d(?:T|$)/.test(time)) return Number.NaN;
  return Date.parse(/T[\d:.]+$/.test(time) ? `${time}Z` : time);
}

export const metadataSchema = z.strictObject({
  title: z.string().max(1000),
  category: z.string().max(200),
  orgUUID: organisation,
  sourceUri: z.string().max(8192),
  targetUri: z
    .string()
    .max(8192)
    .regex(/^[a-z][a-z\d+.-]*:(?:\/\/[^/?#]*\/|\/(?!\/)|(?!\/))[^?#]/i, 'must have a scheme and a path'),
  isPublic: z.boolean(),
  format: z.string().max(200),
  dataSample: z.string().max(65_536),
  recordCount: z.int().min(0),
  size: z.int().min(0),
  creationTime: z
    .string()
    .max(40)
    .refine((time) => !Number.isNaN(msOf(time)), 'must be an ISO 8601 time')
    .exactOptional(),
});

export type Metadata = z.output<typeof metadataSchema>;

export function metadataOf(record: CatalogRecord): Required<Metadata> {
  const {
    title,
    category = '',
    format = '',
    source = '',
    location = '',
    recordCount = 0,
    size = 0,
    sample,
    meta,
  } = record;
  const written = meta?.creationTime;
  const exact = typeof written === 'string' && msOf(written) === record.createdAt;
  return {
    ...{ title, category, orgUUID: record.tenant, sourceUri: source, targetUri: location, isPublic: record.public },
    ...{ format, dataSample: toText(sample ?? ''), recordCount, size },
    creationTime: exact ? written : new Date(record.createdAt).toISOString().slice(0, -1),
  };
}

/** What the metadata cannot say stays as it was `before`. So does the file, unless `targetUri` now leads elsewhere. */
export function recordOf(id: string, metadata: Metadata, before: CatalogRecord | undefined): NewRecord {
  const { title, category, format, recordCount, size, creationTime, targetUri, dataSample } = metadata;
  const was = before && metadataOf(before);
  return {
    ...before,
    ...{ id, title, category, format, recordCount, size, tenant: metadata.orgUUID, public: metadata.isPublic },
    ...{ source: metadata.sourceUri, location: targetUri || undefined },
    sample: was?.dataSample === dataSample ? before?.sample : dataSample,
    file: was?.targetUri === targetUri ? before?.file : undefined,
    ...(creationTime && { createdAt: msOf(creationTime), meta: { ...before?.meta, creationTime } }),
  };
}
