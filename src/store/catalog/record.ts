import type { Json, JsonObject } from '../../value/json.js';
import type { BlobRef } from '../blobs.js';

/** What is said of a data set. */
export interface Entry {
  /** Unique within its tenant, and `storable`. */
  id: string;
  title: string;
  public: boolean;
  description?: string | undefined;
  category?: string | undefined;
  format?: string | undefined;
  tags?: string[] | undefined;
  /** Where it came from. */
  source?: string | undefined;
  /** Its bytes, which must be a blob of the record's tenant; or, for bytes kept elsewhere, their `location`. */
  file?: BlobRef | undefined;
  location?: string | undefined;
  size?: number | undefined;
  recordCount?: number | undefined;
  sample?: Json | undefined;
  meta?: JsonObject | undefined;
}

export interface CatalogRecord extends Entry {
  tenant: string;
  createdAt: number;
  updatedAt: number;
}

/** Without `createdAt`, a record keeps that of the one that it replaces. */
export type NewRecord = Entry & { tenant: string; createdAt?: number | undefined };

/** One tenant's catalog, as a step has it. */
export interface CatalogWriter {
  put(entry: Entry): Promise<unknown>;
  remove(id: string): Promise<unknown>;
}

export const recordBytesMax = 256 * 1024;

/** How many consecutive records make a span. */
export const spanLength = 4096;
