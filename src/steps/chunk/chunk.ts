import * as z from 'zod';
import { Fault } from '../../value/fault.js';
import { describeType } from '../../value/json.js';
import { count } from '../fields.js';
import { defineStep } from '../kind.js';
import { divide } from './divide.js';

const schema = z.strictObject({
  text: z.string().describe('The text to divide, such as ${doc.text}'),
  by: z.enum(['paragraph', 'sentence', 'size']).optional().describe('What is kept whole; by default paragraph'),
  size: count.optional().describe('The longest that a chunk may be, in UTF-16 code units'),
  overlap: z.int().min(0).optional().describe('The most that a chunk repeats of the one before, in the same unit'),
  locale: z.string().optional().describe('A language tag such as el, for its rules on sentences and words'),
});

export const chunk = defineStep({
  name: 'chunk',
  schema: schema.describe('Divides a text into [{text, start, end}]'),
  build({ text, by = 'paragraph', size, overlap = 0, locale }, context) {
    const source = context.template(text, ['text']);
    if (source.constant && /^(?:doc|input|item|steps)\b\S*$/.test(text))
      context.mistake(['text'], `this is the text itself; did you mean "\${${text}}"?`);
    if (size === undefined && by === 'size') context.mistake(['by'], '"by: size" needs "size"');
    else if (size === undefined && overlap > 0) context.mistake(['overlap'], '"overlap" needs "size"');
    if (size !== undefined && overlap >= size) context.mistake(['overlap'], '"overlap" must be less than "size"');
    if (locale !== undefined && !isLanguageTag(locale))
      context.mistake(['locale'], '"locale" must be a language tag, such as de or pt-BR');
    const options = { by, size, overlap, locale, bytesMax: context.limits.documentBytes };
    return {
      prepare(scope) {
        const value = source.evaluate(scope);
        if (typeof value === 'string') return value;
        throw new Fault('expression', `"text" must be text, not ${describeType(value)}`);
      },
      send: async (value, { signal }) => ({ type: 'output', result: await divide(value, { ...options, signal }) }),
    };
  },
});

function isLanguageTag(tag: string): boolean {
  try {
    return Intl.getCanonicalLocales(tag).length > 0;
  } catch {
    return false;
  }
}
