import type { ConnectionOptions } from 'node:tls';
import { z } from 'zod';

const pem = z.string().includes('-----BEGIN ', { error: 'must be the text of a PEM file' });

export const tlsSettings = z
  .strictObject({ ca: pem.optional(), cert: pem.optional(), key: pem.optional(), passphrase: z.string().optional() })
  .refine(({ cert, key }) => (cert === undefined) === (key === undefined), 'cert and key go together');

export const tlsOptions = (tls: z.infer<typeof tlsSettings> | boolean | undefined): ConnectionOptions =>
  typeof tls === 'object' ? tls : {};

/** Whether Node's error says that one side does not accept the other's certificate or protocol. */
export function isTlsRefusal(error: unknown): boolean {
  return /CERT|^UNABLE_TO_|^ERR_O?SSL_/.test(String((error as NodeJS.ErrnoException | undefined)?.code));
}
