import * as z from 'zod';
import type { Evaluate } from '../core/plan.js';
import { isEncoding } from '../formats/media-type.js';
import { type BlobRef, isBlobRef } from '../store/blobs.js';
import { Fault } from '../value/fault.js';
import { describeType } from '../value/json.js';
import type { StepContext } from './kind.js';

export const fileField = z.string().describe('A blob, such as ${doc.file}');

export const encodingField = z
  .string()
  .refine(isEncoding, 'must name an encoding, such as windows-1252 or shift_jis')
  .describe('Of text with no byte-order mark; by default the charset of the blob, or UTF-8');

/** A blob as a step takes it. Its labels come from a document, so they may be anything. */
export type NamedFile = Pick<BlobRef, '$blob'> & Partial<Pick<BlobRef, 'mediaType' | 'name' | 'charset'>>;

export function compileFile(file: string, context: StepContext): Evaluate<NamedFile> {
  const template = context.template(file, ['file']);
  if (template.constant) context.mistake(['file'], '"file" must be an expression for a blob, such as "${doc.file}"');
  return (scope) => {
    const value = template.evaluate(scope);
    if (!isBlobRef(value)) {
      const advice = typeof value === 'string' ? '; a fetch step makes one of a URL' : '';
      throw new Fault('expression', `"file" must be a blob, not ${describeType(value)}${advice}`);
    }
    const { $blob, mediaType, name, charset } = value;
    return {
      $blob,
      ...(typeof mediaType === 'string' && { mediaType }),
      ...(typeof name === 'string' && { name }),
      ...(typeof charset === 'string' && { charset }),
    };
  };
}
