import * as z from 'zod';
import { stringify } from '../../value/stringify.js';
import { checkCeilings } from '../ceilings.js';
import { size } from '../fields.js';
import { compileFile, encodingField, fileField, type NamedFile } from '../file-field.js';
import { defineStep } from '../kind.js';

export const sizeDefaults = { maxSize: 200 * 1024 ** 2, maxMemory: 1024 ** 3 };

const schema = z.strictObject({
  file: fileField,
  encoding: encodingField.optional(),
  allowEmpty: z.boolean().optional().describe('A scan gives empty text, and does not fail'),
  lenient: z.boolean().optional().describe('Passes over the parts of a PDF that cannot be read'),
  maxSize: size.optional().describe('Of the file; 200MB by default'),
  maxMemory: size.optional().describe('Of the process that reads it; 1GB by default'),
});

export type ExtractSettings = z.output<typeof schema>;

export const extract = defineStep({
  name: 'extract',
  schema: schema.describe('Gives the text of a PDF, DOCX, HTML or text file as {text, pages}'),
  build(settings, context) {
    checkCeilings(settings, sizeDefaults, context);
    const limits = { documentBytes: context.limits.documentBytes, timeoutMs: context.timeoutMs };
    const { encoding = null, allowEmpty = false, lenient = false } = settings;
    return {
      // The clock starts with the reading, not while it waits for a reader.
      timesItself: true,
      prepare: compileFile(settings.file, context),
      identify: (file) => stringify(['extract', encoding, allowEmpty, lenient, file]),
      send: async (file: NamedFile, call) => (await import('./text.js')).extractText(file, settings, limits, call),
    };
  },
});
