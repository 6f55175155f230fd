import * as z from 'zod';
import { tlsSettings } from '../tls.js';

/** This module does not load the client, so reading a config file stays quick. */
export const amqpSettings = z
  .strictObject({
    url: z.url({ protocol: /^amqps?$/, hostname: /./, error: 'must be an amqp:// or amqps:// URL' }),
    tls: tlsSettings.optional(),
  })
  .refine(({ url, tls }) => !tls || /^amqps:/i.test(url), 'tls needs an amqps:// URL');

export type AmqpSettings = z.infer<typeof amqpSettings>;
