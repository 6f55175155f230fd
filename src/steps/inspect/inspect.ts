import * as z from 'zod';
import { unpackedBytesFloor } from '../../value/limits.js';
import { stringify } from '../../value/stringify.js';
import { checkCeilings } from '../ceilings.js';
import { count, size } from '../fields.js';
import { compileFile, encodingField, fileField, type NamedFile } from '../file-field.js';
import { defineStep } from '../kind.js';

const schema = z.strictObject({
  file: fileField,
  sample: z.int().min(0).max(1000).optional().describe('How many records to give; 5 by default'),
  format: z.enum(['csv', 'tsv', 'jsonl', 'json']).optional().describe('Reads any text as this'),
  delimiter: z
    .string()
    .regex(/^(?:[^"\r\n\x80-\uffff]|tab)$/, 'must be one ASCII character, or "tab"')
    .optional(),
  headerLine: count.optional(),
  encoding: encodingField.optional(),
  maxUnpackedSize: size.optional().describe('Of gzipped records; by default 200 times the packed size, or 256MB'),
});

export type InspectSettings = z.output<typeof schema>;

export const inspect = defineStep({
  name: 'inspect',
  schema: schema.describe("Gives a file's type, size and hash, and its records or entries"),
  build(settings, context) {
    checkCeilings(settings, { maxUnpackedSize: unpackedBytesFloor }, context);
    const { documentBytes } = context.limits;
    return {
      prepare: compileFile(settings.file, context),
      identify: (file) => stringify(['inspect', { ...settings, file: null }, documentBytes, file]),
      async send(file: NamedFile, call) {
        const { describeFile } = await import('./describe.js');
        return { type: 'output', result: await describeFile(file, settings, documentBytes, call) };
      },
    };
  },
});
