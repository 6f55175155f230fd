import { isUtf8 } from 'node:buffer';
import type { FieldValueData } from './format.js';

/** Of an inline value. Base64 is read leniently. */
export function bytesOf({ data, encoding }: FieldValueData): Buffer {
  return Buffer.from(data, encoding === 'base64' ? 'base64' : 'utf8');
}

export function decode(base64: string): { text: string; valid: boolean } {
  const bytes = Buffer.from(base64, 'base64');
  return { text: bytes.toString(), valid: isUtf8(bytes) };
}
