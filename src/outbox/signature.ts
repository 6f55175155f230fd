import { createHmac, randomBytes } from 'node:crypto';

// Standard Webhooks, with a shared secret.

const prefix = 'whsec_';

export function newSecret(): string {
  return prefix + randomBytes(32).toString('base64');
}

/** For a subscription whose config gives none: the same on every node and after every restart. */
export function derivedSecret(storeSecret: string, subscription: string): string {
  return prefix + createHmac('sha256', storeSecret).update(`webhook ${subscription}`).digest('base64');
}

/** Gives nothing unless the text is a secret of 24 to 64 bytes. */
export function keyOfSecret(secret: string): Buffer | undefined {
  const encoded = secret.startsWith(prefix) ? secret.slice(prefix.length) : secret;
  const key = Buffer.from(encoded, 'base64');
  return key.toString('base64') === encoded && key.length >= 24 && key.length <= 64 ? key : undefined;
}

export function signatureHeaders(key: Buffer, id: string, body: string): Record<string, string> {
  const timestamp = `${Math.floor(Date.now() / 1000)}`;
  const signature = createHmac('sha256', key).update(`${id}.${timestamp}.`).update(body).digest('base64');
  return { 'webhook-id': id, 'webhook-timestamp': timestamp, 'webhook-signature': `v1,${signature}` };
}
