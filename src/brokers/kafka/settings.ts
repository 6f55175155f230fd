import * as z from 'zod';
import { tlsSettings } from '../tls.js';

const address = z
  .string()
  .regex(/^(?:[\w.-]+|\[[\da-f:.]+\]):\d{1,5}$/i, { error: 'must be host:port', abort: true })
  .refine((text) => URL.canParse(`kafka://${text}`), 'must be host:port');

export const topicName = z
  .string()
  .regex(/^(?!\.\.?$|__)[\w.-]{1,249}$/, "must be a topic's name: letters, digits, dots, _ and -, with no ${...}");

/** This module does not load the client, so reading a config file stays quick. */
export const kafkaSettings = z.strictObject({
  brokers: z.array(address).min(1),
  tls: z.union([z.boolean(), tlsSettings]).optional(),
  sasl: z
    .strictObject({
      mechanism: z.enum(['plain', 'scram-sha-256', 'scram-sha-512']),
      username: z.string().min(1),
      password: z.string().min(1),
    })
    .optional(),
  compression: z.enum(['none', 'gzip', 'snappy', 'lz4', 'zstd']).optional(),
  clientId: z.string().min(1).max(255).optional(),
});

export type KafkaSettings = z.infer<typeof kafkaSettings>;
