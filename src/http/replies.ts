import { isUtf8 } from 'node:buffer';
import { unescape as decodePercent } from 'node:querystring';
import { promisify } from 'node:util';
import { brotliDecompress, inflateRaw, unzip } from 'node:zlib';
import type { BlobRef, Blobs } from '../store/blobs.js';
import { Fault } from '../value/fault.js';
import type { Json } from '../value/json.js';
import { tooLarge } from '../value/limits.js';
import { parse } from '../value/parse.js';
import type { WireReply } from './exchange.js';

export type ReplyForm = 'json' | 'text' | 'binary';

const layersMax = 3;
const utf8 = new TextDecoder('utf-8', { fatal: true });
const jsonType = /^[^;]*[/+]json\s*(?:;|$)/i;
const textType =
  /^(?:text\/|[^;]*[/+](?:xml|yaml|javascript|x-ndjson|jsonl|x-www-form-urlencoded|n-triples)\s*(?:;|$))/i;
/** Some frameworks add a charset to every type, so it marks text only where the type is not known for bytes. */
const typeWithCharset =
  /^(?!image\/|audio\/|video\/|application\/(?:pdf|octet-stream|g?zip|vnd\.openxml)).*;\s*charset=/i;

export function isJsonType(contentType: string): boolean {
  return contentType === 'application/json' || jsonType.test(contentType);
}

/** Undoes the compressions that the service applied. Throws a Fault. */
export async function unpack({ headers, body }: WireReply, bytesMax: number): Promise<Buffer> {
  const encodings = compressionsOf(headers).reverse();
  if (encodings.length > layersMax) throw new Fault('reply', `the reply is compressed more than ${layersMax} times`);
  let bytes = body;
  for (const encoding of encodings) {
    if (bytes.length === 0) break;
    if (encoding === 'zstd' || encoding === 'compress')
      throw new Fault('reply', `the reply is in ${encoding} encoding; accept only gzip, deflate or br`);
    // Some servers leave out the zlib header that "deflate" calls for.
    const bare = encoding === 'deflate' && ((bytes[0] as number) & 0x0f) !== 8 && bytes[0] !== 0x1f;
    const undo = encoding === 'br' ? promisify(brotliDecompress) : promisify(bare ? inflateRaw : unzip);
    bytes = await undo(bytes, { maxOutputLength: bytesMax }).catch((error) => {
      if (error instanceof RangeError) throw tooLarge('reply', bytesMax);
      throw new Fault('reply', `the reply's ${encoding} compression is damaged`);
    });
  }
  return bytes;
}

/** In the order that they were applied. Other words, such as a charset, stand in this header too. */
export function compressionsOf(headers: WireReply['headers']): string[] {
  return headers['content-encoding']?.toLowerCase().match(/\b(?:gzip|deflate|br|zstd|compress)\b/g) ?? [];
}

/** A JSON or text reply as a value; nothing for a binary one. Throws a Fault where it is not what it says it is. */
export function readValue({ status, headers, body }: WireReply, form: ReplyForm | undefined): Json | undefined {
  if (form === 'binary') return undefined;
  const type = headers['content-type']?.toString();
  if (!form && (status === 204 || (body.length === 0 && !type?.startsWith('text/')))) return null;
  if (form === 'json' || (!form && type !== undefined && isJsonType(type))) return parseReply(decode(body, type));
  if (form === 'text' || (type && (textType.test(type) || typeWithCharset.test(type)))) return decode(body, type);
  if (type !== undefined || !isUtf8(body)) return undefined;
  // Small services often name no type. Text may start with a tag, as in "[PERSON] left".
  const text = decode(body, type);
  return /^\s*(?:\{|\[(?!(?!true|false|null|NaN)\p{L}))/u.test(text) ? parseReply(text) : text;
}

export async function storeBinary({ headers, body }: WireReply, blobs: Blobs): Promise<BlobRef> {
  const { mediaType = 'application/octet-stream', name } = labelsOf(headers);
  const blob: BlobRef = { $blob: await blobs.put(body), size: body.length, mediaType };
  return name ? { ...blob, name } : blob;
}

/** What a reply's headers say of the file in it. */
export function labelsOf(headers: WireReply['headers']): { mediaType: string | undefined; name: string | undefined } {
  return {
    mediaType: headers['content-type']?.split(';', 1)[0]?.trim() || undefined,
    name: filenameOf(String(headers['content-disposition']))?.split(/[/\\]/).at(-1) || undefined,
  };
}

function filenameOf(disposition: string): string | undefined {
  const extended = /filename\*=utf-8'[^']*'([^;\s]+)/i.exec(disposition)?.[1];
  if (extended) return decodePercent(extended);
  const [, quoted, bare] = /filename=(?:"([^"]*)"|([^;]+))/i.exec(disposition) ?? [];
  const bytes = Buffer.from(quoted ?? bare?.replace(/^[ \t]+|[ \t]+$/g, '') ?? '', 'latin1');
  // The standard says Latin-1, and most servers send UTF-8.
  return bytes.toString(isUtf8(bytes) ? 'utf8' : 'latin1');
}

function decode(body: Buffer, type = ''): string {
  const charset = type.includes(';') ? /charset="?([\w-]+)/i.exec(type)?.[1]?.toLowerCase() : undefined;
  try {
    if (charset === undefined || charset === 'utf-8') return utf8.decode(body);
    // Unless it streams, Node.js 20 reads windows-1252 as Latin-1.
    const decoder = new TextDecoder(charset, { fatal: true });
    return decoder.decode(body, { stream: true }) + decoder.decode();
  } catch {
    throw new Fault('reply', `the reply is not valid ${charset ?? 'UTF-8'} text; if it is bytes, set "reply: binary"`);
  }
}

function parseReply(text: string): Json {
  try {
    return parse(text);
  } catch (error) {
    throw error instanceof SyntaxError ? new Fault('reply', 'the reply is not valid JSON') : error;
  }
}
