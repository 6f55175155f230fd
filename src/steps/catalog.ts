import { hash } from 'node:crypto';
import * as z from 'zod';
import { extensionOf } from '../formats/media-type.js';
import { type Entry, recordBytesMax } from '../store/catalog/record.js';
import { storable } from '../store/sql.js';
import { Fault } from '../value/fault.js';
import { ExactNumber, isObject, type Json, type JsonObject } from '../value/json.js';
import { formatBytes } from '../value/limits.js';
import { stringify, toText } from '../value/stringify.js';
import { template } from './fields.js';
import { defineStep } from './kind.js';

const text = (lengthMax: number) =>
  z.preprocess(
    (value) => (typeof value === 'number' || value instanceof ExactNumber ? toText(value) : value),
    z.string().max(lengthMax),
  );
const label = text(200);

/** A record's fields, once they are evaluated. */
export const entryFields = {
  id: text(500)
    .refine((id) => !/^\.{0,2}$/.test(id) && storable(id) === id, 'must be text with no NUL, and not "", "." or ".."')
    .optional()
    .describe('A record with this id is replaced; by default a digest of the title, the source and the file'),
  title: text(1000).optional().describe("By default the file's name"),
  description: text(recordBytesMax).optional(),
  category: label.optional(),
  format: label.optional().describe("By default the extension of the file's name"),
  tags: z.array(label).max(100).optional(),
  source: text(8192).optional().describe('Where the data came from'),
  public: z.boolean().optional().describe('Other tenants may find and download it; false by default'),
  file: z
    .object({ $blob: z.string(), mediaType: z.string().optional(), name: z.string().optional() }, 'must be a blob')
    .optional()
    .describe('A blob, which is kept for as long as the record'),
  location: text(8192).optional().describe('Where the bytes are, if they are kept elsewhere'),
  size: z.int().min(0).optional().describe("In bytes; by default the file's"),
  recordCount: z.int().min(0).optional(),
  sample: z.custom<Json>().optional().describe('Text or records, whose words are searched'),
  meta: z.custom<JsonObject>(isObject, 'must be an object').optional().describe('Kept as it is, and not searched'),
};

const entrySchema = z.strictObject(entryFields);

const schema = z.strictObject(
  Object.fromEntries(
    Object.entries(entryFields).map(([name, { description }]) => [
      name,
      description ? template.optional().describe(description) : template.optional(),
    ]),
  ),
);

export const catalog = defineStep({
  name: 'catalog',
  schema: schema.describe("Records a data set in the tenant's catalog"),
  build(settings, context) {
    if (settings.title === undefined && settings.file === undefined)
      context.mistake([], 'a catalog step needs "title" or "file"');
    const fields = context.template(settings as JsonObject, []);
    return {
      prepare: (scope) => checkEntry(fields.evaluate(scope) as JsonObject),
      async send({ file: given, ...said }, call) {
        if (!call.catalog) throw new Fault('catalog', 'there is no catalog here');
        // Only the tenant's own blobs open, so a document cannot get at another's by naming it.
        const file = given && {
          mediaType: 'application/octet-stream',
          ...given,
          size: (await call.blobs.open(given.$blob)).size,
        };
        const id =
          said.id ?? hash('sha256', stringify([said.title, said.source ?? null, file?.$blob ?? null])).slice(0, 32);
        const format = said.format ?? (extensionOf(file?.name) || undefined);
        const entry: Entry = { ...said, id, format, public: said.public ?? false, size: said.size ?? file?.size };
        await call.catalog.put({ ...entry, file: file as Entry['file'] });
        return { type: 'output', result: { id } };
      },
    };
  },
});

/** A field that is null is left out. */
function checkEntry(fields: JsonObject) {
  if (Buffer.byteLength(stringify(fields)) > recordBytesMax)
    throw new Fault(
      'catalog',
      `a record may be at most ${formatBytes(recordBytesMax)}; shorten its sample or description`,
    );
  const { data, error } = entrySchema.safeParse(
    Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== null)),
  );
  const [issue] = error?.issues ?? [];
  if (issue) throw new Fault('catalog', `"${z.core.toDotPath(issue.path)}": ${issue.message}`);
  const title = data?.title ?? data?.file?.name;
  if (title === undefined) throw new Fault('catalog', 'a record needs a title, or a file with a name');
  return { ...data, title };
}
