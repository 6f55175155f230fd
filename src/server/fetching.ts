import * as z from 'zod';
import { AddressGuard } from '../http/guard.js';
import { messageOf } from '../value/fault.js';
import { s3Fields } from './bucket.js';

const allowed = z.string().superRefine((entry, context) => {
  try {
    new AddressGuard([entry]);
  } catch (error) {
    context.addIssue({ code: 'custom', message: messageOf(error) });
  }
});

/** The config's `fetch` section. */
export const fetchSettings = z.strictObject({
  allow: z.array(allowed).default([]).describe('Where addresses from documents may lead besides the open internet'),
  s3: z.strictObject(s3Fields).optional(),
});
