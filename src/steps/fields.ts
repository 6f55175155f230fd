import * as z from 'zod';
import { parseDuration } from '../value/duration.js';
import type { Json } from '../value/json.js';
import { parsePath } from '../value/path.js';

// Schemas for the fields that step kinds and the pipeline file share.

/** Any value, with `${...}` in its strings. */
export const template = z.unknown().refine((value) => value !== undefined) as unknown as z.ZodType<Json, unknown>;

export const condition = z.union([z.string(), z.boolean()]);

export const webUrl = z.url({ protocol: /^https?$/ });

export const count = z.int().min(1);

/** Text with a unit, read by `parse`. A bare number is let through the type check so that it gets the same advice. */
export function measured<Value>(parse: (text: string) => Value | undefined, advice: string) {
  return z.union([z.string(), z.number()]).transform((written, context) => {
    const value = parse(String(written));
    if (value === undefined) context.addIssue({ code: 'custom', message: advice });
    return value as Value;
  });
}

/** In milliseconds. */
export const duration = measured(
  (text) => (text === '0' ? 0 : parseDuration(text)),
  'must be a time with its unit, such as 250ms, 30s, 20m or 1h',
);

export const positiveDuration = measured(
  (text) => parseDuration(text) || undefined,
  'must be a time above zero with its unit, such as 250ms, 30s, 20m or 1h',
);

/** In bytes. */
export const size = measured((text) => {
  const [, amount, prefix = ''] = /^(\d+(?:\.\d+)?) ?([kmg]?)i?b$/i.exec(text) ?? [];
  const bytes = Math.round(Number(amount) * 1024 ** (prefix ? 'kmg'.indexOf(prefix.toLowerCase()) + 1 : 0));
  return bytes > 0 && Number.isSafeInteger(bytes) ? bytes : undefined;
}, 'must be a size with its unit, such as 500KB or 64MB');

export const path = z.string().transform((text, context) => {
  const parsed = text.includes('${') ? undefined : parsePath(text);
  if (!parsed)
    context.addIssue({ code: 'custom', message: 'must be a dotted path such as meta.language, with no ${...}' });
  return parsed ?? [];
});
