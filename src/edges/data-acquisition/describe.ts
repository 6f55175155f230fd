import * as z from 'zod';
import type { Call } from '../../engine/action.js';
import { readRange } from '../../formats/archive.js';
import { charsetOf, extensionOf, isText, textOf } from '../../formats/media-type.js';
import type { Server } from '../../server/server.js';
import { describeFile } from '../../steps/inspect/describe.js';
import { defineStep } from '../../steps/kind.js';
import { type BlobRef, isBlobRef } from '../../store/blobs.js';
import { Fault } from '../../value/fault.js';
import type { JsonObject } from '../../value/json.js';
import type { Request } from './request.js';

const sampleLength = 256;
const firstLineBytesMax = 32 * 1024;
const renamed = new Map([
  ['DATA', 'CSV'],
  ['HTM', 'HTML'],
]);

/** What `inspect` gives. It may come from a topic. */
const factsSchema = z.object({
  mediaType: z.string(),
  head: z.string().optional(),
  format: z.string().optional(),
  recordCount: z.int().optional(),
  problem: z.string().optional(),
  entryCount: z.int().optional(),
  entries: z.array(z.object({ name: z.string().transform((name) => name.slice(0, 200)), size: z.number() })).optional(),
});
type Facts = z.output<typeof factsSchema>;

/** Makes the fields of a catalog record from a request and what was found in its file. */
export const describeDataSet = (server: Pick<Server, 'url'>) =>
  defineStep({
    name: 'describeDataSet',
    schema: z.strictObject({}),
    build: (_settings, { limits }) => ({
      prepare: () => null,
      async send(_request, call) {
        const { doc, steps } = call.scope as Record<'doc' | 'steps', JsonObject>;
        const { id, title, category, source, publicRequest } = doc as unknown as Request;
        const { file } = doc;
        let facts = factsSchema.safeParse(steps.parse).data;
        if (!facts || !isBlobRef(file)) throw new Fault('reply', 'the workers must answer as fetch and inspect do');
        if (title === null) throw new Fault('catalog', 'the request has no title');
        const format = formatOf(source, facts);
        // Such as a table of one column, which nothing but the request's own rules makes a CSV file.
        if (format === 'CSV' && facts.head && facts.format !== 'csv' && facts.format !== 'tsv')
          facts = factsSchema.parse(
            await describeFile(file, { file: '', format: 'csv', sample: 0 }, limits.documentBytes, call),
          );
        const { mediaType, recordCount = 0, problem, entryCount, entries } = facts;
        const result = {
          ...{ id, title, category, format, source, public: publicRequest, recordCount, file: { ...file, mediaType } },
          location: `${server.url}/rest/datasets/${id}/objects/${file.$blob}`,
          sample: await sampleOf(format, facts, file, call),
          meta: { ...(problem && { problem }), ...(entries && { entryCount, entries: entries.slice(0, 200) }) },
        };
        return { type: 'output', result: result as JsonObject };
      },
    }),
  });

function formatOf(source: string, { head, mediaType }: Pick<Facts, 'head' | 'mediaType'>): string {
  const extension = extensionOf(URL.parse(source)?.pathname ?? source).toUpperCase();
  if (!['', 'GZ', 'ZIP'].includes(extension)) return renamed.get(extension) ?? extension;
  if (head === undefined) return /^\w+\/([a-z\d]+)$/.exec(mediaType)?.[1]?.toUpperCase() ?? 'BIN';
  if (/^\s*<(?:!doctype html|html)/i.test(head)) return 'HTML';
  if (/^\s*<[?!a-z]/i.test(head)) return 'XML';
  const braces = head.match(/[{}]/g) ?? [];
  let [depth, paired] = [0, 0];
  for (const brace of braces) {
    if (brace === '{') depth++;
    else if (depth > 0) [depth, paired] = [depth - 1, paired + 2];
  }
  return braces.length >= 4 && paired > braces.length / 2 ? 'JSON' : 'CSV';
}

async function sampleOf(format: string, { head = '', entries }: Facts, file: BlobRef, call: Call): Promise<string> {
  if (entries)
    return entries
      .slice(0, 100)
      .map(({ name }) => name)
      .join('\n');
  if (format !== 'CSV') return [...head].slice(0, sampleLength).join('');
  const start = /[\r\n]/.test(head)
    ? undefined
    : await readRange(await call.blobs.open(file.$blob), 0, firstLineBytesMax);
  return (start && isText(start) ? textOf(start, charsetOf(file)) : head).split(/[\r\n]/, 1)[0] as string;
}
