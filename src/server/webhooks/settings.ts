import * as z from 'zod';
import { jobStatuses } from '../../core/events.js';
import { taskStatuses } from '../../core/transition.js';
import { keyOfSecret } from '../../outbox/signature.js';
import { isWebUrl, objectionToWebhookHeader } from '../../outbox/webhook.js';
import { count, positiveDuration } from '../../steps/fields.js';
import { defaultTenant } from '../../store/journal.js';
import { fetchSettings } from '../fetching.js';

export const eventTypes = [
  ...jobStatuses.map((status) => `job.${status}`),
  ...taskStatuses.map((status) => `task.${status}`),
];

/** Which events a subscription wants, whatever its destination. */
export const eventFields = {
  events: z
    .array(z.enum(['*', 'job.*', 'task.*', ...eventTypes]))
    .min(1)
    .max(50),
  pipelines: z.array(z.string().min(1).max(200)).min(1).max(200).optional().describe('By name; all if absent'),
  children: z.boolean().default(false).describe('Also for the items of a fan-out, and called pipelines'),
};

export const webhookSchema = z.strictObject({
  url: z.string().max(2000).refine(isWebUrl, 'must be an http or https URL'),
  ...eventFields,
  secret: z
    .string()
    .refine(keyOfSecret, 'must be "whsec_" and 24 to 64 bytes in base64')
    .optional()
    .describe('Made for you if absent'),
  headers: z
    .record(z.string().max(200), z.string().max(4000))
    .refine((headers) => Object.keys(headers).length <= 20, 'must be at most 20')
    .superRefine((headers, context) => {
      for (const [name, value] of Object.entries(headers)) {
        const message = objectionToWebhookHeader(name, value);
        if (message) context.addIssue({ code: 'custom', message });
      }
    })
    .optional(),
  concurrency: count.max(256).optional().describe('Requests in flight; 64 by default'),
  timeout: positiveDuration
    .refine((ms) => ms <= 300_000, 'must be at most 5m')
    .optional()
    .describe('For each attempt; 15s by default'),
  retryFor: positiveDuration
    .refine((ms) => ms <= 365 * 86_400_000, 'must be at most 365d')
    .optional()
    .describe('Until a failing event is a dead letter; 3d by default'),
});

export type WebhookRequest = z.output<typeof webhookSchema>;

const configured = webhookSchema.extend({
  name: z
    .string()
    .regex(/^(?!wh_)[\w-]{1,100}$/, 'must be letters, digits, "-" and "_", and not begin with "wh_"')
    .optional()
    .describe('Its id. With one, its URL can change and its backlog follows'),
  tenant: z.string().min(1).default(defaultTenant).describe('"*" for every tenant'),
});

const subscriptions = z.array(configured).superRefine((list, context) => {
  const seen = new Set<string>();
  for (const [index, { name, tenant, url }] of list.entries()) {
    const identity = name ?? `${tenant} ${url}`;
    const message = name ? 'has the name of another webhook' : 'has the URL of another webhook; give each a name';
    if (seen.has(identity)) context.addIssue({ code: 'custom', path: [index], message });
    seen.add(identity);
  }
});

const section = z.strictObject({
  subscriptions: subscriptions.default([]),
  allow: fetchSettings.shape.allow.describe('Private addresses that a URL from the API may lead to, with fetch.allow'),
  log: z
    .strictObject({
      keep: positiveDuration.prefault('7d'),
      entries: z.int().min(0).default(100_000).describe('For each subscription'),
    })
    .prefault({}),
});

/** A bare list is the subscriptions. */
export const webhooksSchema = z
  .union([section, subscriptions])
  .transform((given) => (Array.isArray(given) ? { ...section.parse({}), subscriptions: given } : given));
