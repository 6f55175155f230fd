import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import type { ConnectionOptions } from 'node:tls';
import * as z from 'zod';

const pem = z.string().min(1).describe('PEM text, or the file that holds it');

export const tlsSettings = z
  .strictObject({ ca: pem.optional(), cert: pem.optional(), key: pem.optional(), passphrase: z.string().optional() })
  .refine(({ cert, key }) => (cert === undefined) === (key === undefined), 'cert and key go together');

/** The same settings, with the text of each PEM file in place of its name. */
export function withPemFiles<Settings extends { tls?: z.infer<typeof tlsSettings> | boolean | undefined }>(
  settings: Settings,
  folder: string,
): Settings {
  if (typeof settings.tls !== 'object') return settings;
  const tls = { ...settings.tls };
  for (const part of ['ca', 'cert', 'key'] as const) {
    const given = tls[part];
    if (given && !given.includes('-----')) tls[part] = readFileSync(resolve(folder, given), 'utf8');
  }
  return { ...settings, tls };
}

export const tlsOptions = (tls: z.infer<typeof tlsSettings> | boolean | undefined): ConnectionOptions =>
  typeof tls === 'object' ? tls : {};

/** Whether Node's error says that one side does not accept the other's certificate or protocol. */
export function isTlsRefusal(error: unknown): boolean {
  return /CERT|^UNABLE_TO_|^ERR_O?SSL_/.test(String((error as NodeJS.ErrnoException | undefined)?.code));
}
