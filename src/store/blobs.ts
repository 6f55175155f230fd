import { createHash, randomUUID } from 'node:crypto';
import { createWriteStream } from 'node:fs';
import { mkdir, readdir, rm, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { getMember, isObject, type Json } from '../value/json.js';

/** Bytes in a document. */
export type BlobRef = { $blob: string; size: number; mediaType: string; name?: string; charset?: string };

/** From `start` up to, and not including, `end`. Both lie within the blob, and `start` is the smaller. */
export interface ByteRange {
  start: number;
  end: number;
}

export interface OpenBlob {
  size: number;
  /** Can be called any number of times. */
  read(range?: ByteRange): AsyncIterable<Uint8Array>;
}

/**
 * Bytes by key, which is their SHA-256 in hex. A blob is durable once its `put` resolves.
 * Putting a blob that exists refreshes its stored time.
 */
export interface Blobs {
  /** A folder of this node's for bytes on their way in, such as half a download. It is made on demand. */
  readonly scratch: string;
  put(bytes: Uint8Array): Promise<string>;
  /** Takes over a file in `scratch` whose SHA-256 is `key`. The file is gone afterwards. */
  putFile(path: string, key: string): Promise<void>;
  /** Does what putting a blob again would, without its bytes. Gives false if it has to be put. */
  refresh?(key: string): Promise<boolean>;
  /** Throws a Fault if there is no such blob. The key comes from a document, so it may be any text. */
  open(key: string): Promise<OpenBlob>;
}

/** Blobs as their owner sees them. */
export interface BlobStore extends Blobs {
  /** Removes the blobs that are not in use, and scratch files. Spares all that was stored at `spareFrom` or later. */
  keepOnly(inUse: (key: string) => boolean | Promise<boolean>, spareFrom?: number): Promise<void>;
}

export function isBlobKey(text: string): boolean {
  return /^[0-9a-f]{64}$/.test(text);
}

export function isBlobRef(value: Json | undefined): value is BlobRef {
  return isObject(value) && typeof getMember(value, '$blob') === 'string';
}

export async function scratchPath({ scratch }: Blobs, name: string = randomUUID()): Promise<string> {
  await mkdir(scratch, { recursive: true, mode: 0o700 });
  return join(scratch, name);
}

/** A file in the scratch folder, ready for `putFile`. */
export interface Spooled {
  path: string;
  key: string;
  size: number;
}

/** Up to this size, a scratch file would be most of the cost of a blob. */
const unspooledBytesMax = 256 * 1024;

/** Stores bytes of any length in little memory. If `chunks` throws, nothing is kept. */
export async function putStream(
  blobs: Blobs,
  chunks: AsyncIterable<Uint8Array>,
): Promise<{ key: string; size: number }> {
  const source = chunks[Symbol.asyncIterator]();
  const head: Uint8Array[] = [];
  for (let size = 0; size <= unspooledBytesMax; ) {
    const { done, value } = await source.next();
    if (done) return { key: await blobs.put(Buffer.concat(head)), size };
    head.push(value);
    size += value.length;
  }
  async function* all() {
    yield* head;
    yield* { [Symbol.asyncIterator]: () => source };
  }
  const { path, key, size } = await spool(blobs, all());
  try {
    await blobs.putFile(path, key);
  } finally {
    await rm(path, { force: true });
  }
  return { key, size };
}

export async function spool(blobs: Blobs, chunks: AsyncIterable<Uint8Array>): Promise<Spooled> {
  const path = await scratchPath(blobs);
  const digest = createHash('sha256');
  const file = createWriteStream(path, { mode: 0o600, highWaterMark: 1024 * 1024 });
  async function* hashed() {
    for await (const chunk of chunks) {
      digest.update(chunk);
      yield chunk;
    }
  }
  try {
    await pipeline(hashed, file);
    return { path, key: digest.digest('hex'), size: file.bytesWritten };
  } catch (error) {
    // A stream that is still opening its file would make it after the removal.
    if (!file.closed) await new Promise<void>((resolve) => file.destroy().once('close', resolve));
    await rm(path, { force: true });
    throw error;
  }
}

/** Removes the files of a folder that were last written before `spareFrom`, unless `keep` wants them. */
export async function sweepFolder(
  folder: string,
  spareFrom = Number.POSITIVE_INFINITY,
  keep: (name: string) => boolean | Promise<boolean> = () => false,
): Promise<void> {
  await mkdir(folder, { recursive: true, mode: 0o700 });
  for (const name of await readdir(folder)) {
    if (await keep(name)) continue;
    // The time is read last, so that a put during the question spares the file.
    const found = await stat(join(folder, name)).catch(() => undefined);
    if (found?.isFile() && found.mtimeMs < spareFrom) await rm(join(folder, name), { force: true });
  }
}
