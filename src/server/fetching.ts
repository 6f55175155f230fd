import * as z from 'zod';
import { AddressGuard } from '../http/guard.js';
import { messageOf } from '../value/fault.js';

const allowed = z.string().superRefine((entry, context) => {
  try {
    new AddressGuard([entry]);
  } catch (error) {
    context.addIssue({ code: 'custom', message: messageOf(error) });
  }
});

const text = z.string().optional();

/** The config's `fetch` section. */
export const fetchSettings = z.strictObject({
  allow: z.array(allowed).default([]).describe('Where addresses from documents may lead besides the open internet'),
  s3: z
    .strictObject({
      ...{ endpoint: text, region: text, accessKeyId: text, secretAccessKey: text, sessionToken: text },
      forcePathStyle: z.boolean().optional(),
    })
    .optional(),
});
