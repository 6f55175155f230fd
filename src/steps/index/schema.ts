import * as z from 'zod';
import { count, duration, template } from '../fields.js';

export const indexSchema = z
  .strictObject({
    service: z.string(),
    name: z.string().min(1).describe('The index or alias'),
    id: z.string().min(1).optional().describe("By default the document's id, or else a hash of the input"),
    document: template.optional().describe('The record; by default the whole document'),
    documents: template.optional().describe("A list of chunks, which replace those of the id's earlier version"),
    bulk: z.strictObject({ size: count.optional(), wait: duration.optional() }).optional(),
  })
  .describe('Writes to Elasticsearch or OpenSearch');

export type IndexSettings = z.output<typeof indexSchema>;
