import { hash } from 'node:crypto';
import { encodePair, wellFormed } from '../../http/encode.js';
import type { WireRequest } from '../../http/exchange.js';
import { isJsonType } from '../../http/replies.js';
import { type BlobRef, type Blobs, isBlobRef } from '../../store/blobs.js';
import { Fault } from '../../value/fault.js';
import { describeType, isObject, type Json, type JsonObject } from '../../value/json.js';
import { stringify, toText } from '../../value/stringify.js';

/** Text, or a sequence of text and blobs that is streamed. */
export interface Body {
  type: string;
  content: string | (string | BlobRef)[];
}

export function plainBody(value: Json, type: string | undefined): Body {
  if (isBlobRef(value)) return { type: type ?? mediaTypeOf(value.mediaType), content: [value] };
  if (typeof value !== 'string' || (type !== undefined && isJsonType(type))) {
    return { type: type ?? 'application/json', content: stringify(value) };
  }
  return { type: type ?? 'text/plain; charset=utf-8', content: wellFormed(value, 'the body') };
}

export function formBody(value: Json, type = 'application/x-www-form-urlencoded'): Body {
  return { type, content: encodePairs(value, 'form') };
}

export function encodePairs(value: Json, key: string): string {
  return Object.entries(asObject(value, key))
    .flatMap(([name, member]) => encodePair(name, member))
    .join('&');
}

/** Written out here, as `FormData` changes the line ends in text and cannot stream from the blob store. */
export function multipartBody(value: Json): Body {
  const parts = Object.entries(asObject(value, 'multipart')).flatMap(([name, member]) =>
    (Array.isArray(member) ? member : [member]).filter((each) => each !== null).map((each) => partOf(name, each)),
  );
  // No text can hold its own hash, so no document can end its part early. The same request gets the same bytes.
  const boundary = hash('sha256', stringify(parts), 'hex').slice(0, 40);
  const content = [
    ...parts.flatMap(({ head, content }) => [`--${boundary}\r\n${head}\r\n\r\n`, content, '\r\n']),
    `--${boundary}--\r\n`,
  ];
  const allText = content.every((piece) => typeof piece === 'string');
  return { type: `multipart/form-data; boundary=${boundary}`, content: allText ? content.join('') : content };
}

function partOf(name: string, value: Json): { head: string; content: string | BlobRef } {
  const described =
    isObject(value) && 'content' in value && Object.keys(value).every((key) => /^(?:content|filename|type)$/.test(key));
  const file = described && Object.keys(value).length > 1 ? value : undefined;
  const content = file ? (file.content as Json) : value;
  const blob = isBlobRef(content) ? content : undefined;
  const filename = file?.filename ?? (blob && (blob.name ?? 'file'));
  const isJson = typeof content === 'object' && !blob && stringify(content).startsWith('{');
  const type = file?.type ?? blob?.mediaType ?? (isJson ? 'application/json' : file && 'text/plain; charset=utf-8');
  const quote = (text: Json) =>
    `"${wellFormed(toText(text), `part "${name}"`).replace(/["\\\r\n]/g, encodeURIComponent)}"`;
  let head = `Content-Disposition: form-data; name=${quote(name)}`;
  if (filename !== undefined) head += `; filename=${quote(filename)}`;
  if (type !== undefined) head += `\r\nContent-Type: ${mediaTypeOf(type)}`;
  return { head, content: blob ?? wellFormed(toText(content), `part "${name}"`) };
}

/** Opens the body's blobs. A stream goes with its length, as many servers take no chunked upload. */
export async function openStreamed(
  content: (string | BlobRef)[],
  blobs: Blobs,
): Promise<{ body: WireRequest['body']; length: number }> {
  const opened = await Promise.all(
    content.map((piece) => (typeof piece === 'string' ? Buffer.from(piece) : blobs.open(piece.$blob))),
  );
  return {
    length: opened.reduce((sum, piece) => sum + ('size' in piece ? piece.size : piece.length), 0),
    async *body() {
      for (const piece of opened) yield* 'size' in piece ? piece.read() : [piece];
    },
  };
}

export function asObject(value: Json, key: string): JsonObject {
  if (isObject(value)) return value;
  throw new Fault('request', `"${key}" must be a mapping, not ${describeType(value)}`);
}

function mediaTypeOf(value: Json | undefined): string {
  return typeof value === 'string' && /^[ -~]+$/.test(value) ? value : 'application/octet-stream';
}
