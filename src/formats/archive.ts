import { isUtf8 } from 'node:buffer';
import { pipeline, type Transform } from 'node:stream';
import { crc32, createGunzip, createInflateRaw } from 'node:zlib';
import type { Entry, ZipFile } from 'yauzl';
import { Fault, messageOf } from '../value/fault.js';
import { formatBytes, unpackedBytesFloor } from '../value/limits.js';

/** Bytes that can be read from any place, such as a blob. */
export interface ByteSource {
  size: number;
  read(range?: { start: number; end: number }): AsyncIterable<Uint8Array>;
}

export interface ZipEntry {
  name: string;
  /** Unpacked, as the archive claims. */
  size: number;
  read(): AsyncIterable<Buffer>;
}

const chunkSize = 256 * 1024;
const windowBytes = 1024 * 1024;
/** Folders, and what macOS adds to every archive. */
const notContent = /[/\\]$|^__MACOSX\/|(?:^|\/)\.DS_Store$/;

export async function readRange(source: ByteSource, start: number, length: number): Promise<Buffer> {
  const end = Math.min(source.size, start + length);
  const chunks: Uint8Array[] = [];
  if (start < end) for await (const chunk of source.read({ start, end })) chunks.push(chunk);
  return Buffer.concat(chunks);
}

export function gunzip(packed: AsyncIterable<Uint8Array>): AsyncGenerator<Buffer> {
  return inflate(packed, createGunzip({ chunkSize }), 'gzip');
}

/** Real text packs to a fifth or a twentieth, and a bomb to a thousandth. */
export function unpackedBytesDefault(packedBytes: number): number {
  return Math.max(unpackedBytesFloor, 200 * packedBytes);
}

/** Passes bytes on until they are past the limit. */
export async function* unpackedWithin(chunks: AsyncIterable<Buffer>, bytesMax: number): AsyncGenerator<Buffer> {
  let bytes = 0;
  for await (const chunk of chunks) {
    bytes += chunk.length;
    if (bytes > bytesMax) {
      const message = `the archive unpacks past the limit of ${formatBytes(bytesMax)} (maxUnpackedSize)`;
      throw new Fault('limit.unpackedSize', message);
    }
    yield chunk;
  }
}

/** The files in a zip archive, by its directory. Damage is a Fault. */
export async function* zipEntries(source: ByteSource): AsyncGenerator<ZipEntry> {
  const { default: yauzl } = await import('yauzl');
  let unreadable: unknown;
  let window = { start: 0, bytes: Buffer.alloc(0) as Buffer };
  // The directory is read a few bytes at a time, and a read may be a request.
  const readAt = async (position: number, length: number) => {
    if (position < window.start || position + length > window.start + window.bytes.length) {
      const bytes = await readRange(source, position, Math.max(length, windowBytes)).catch((error) => {
        unreadable = error;
        throw error;
      });
      window = { start: position, bytes };
    }
    return window.bytes.subarray(position - window.start, position - window.start + length);
  };
  const reader = new (class extends yauzl.RandomAccessReader {
    override read(into: Buffer, at: number, length: number, position: number, done: (...outcome: never) => void) {
      const tell = done as (error: unknown, bytesRead?: number) => void;
      readAt(position, length).then((bytes) => tell(null, bytes.copy(into, at)), tell);
    }
  })();
  const explain = (error: unknown) => unreadable ?? damaged('zip', messageOf(error));
  try {
    // No name is ever used as a path, so none needs refusing.
    const options = { autoClose: false, decodeStrings: false };
    const zip = await yauzl.fromRandomAccessReaderPromise(reader, source.size, options);
    for await (const entry of zip.eachEntry()) {
      const { fileNameRaw: raw, generalPurposeBitFlag: flags, extraFields } = entry;
      const name = isUtf8(raw) ? raw.toString() : yauzl.getFileNameLowLevel(flags, raw, extraFields, true);
      if (notContent.test(name)) continue;
      yield { name, size: entry.uncompressedSize, read: () => readEntry(source, zip, entry, explain) };
    }
  } catch (error) {
    throw explain(error);
  }
}

async function* readEntry(source: ByteSource, zip: ZipFile, entry: Entry, explain: (error: unknown) => unknown) {
  if (!entry.canDecodeFileData()) {
    const reason = entry.isEncrypted() ? 'is encrypted' : 'is packed by a method other than deflate';
    throw new Fault('archive', `the file in the zip archive ${reason}`);
  }
  const { fileDataStart: start } = await zip.readLocalFileHeaderPromise(entry, { minimal: true }).catch((error) => {
    throw explain(error);
  });
  let checksum = 0;
  if (entry.compressedSize > 0) {
    const packed = source.read({ start, end: start + entry.compressedSize }) as AsyncIterable<Buffer>;
    const chunks = entry.compressionMethod === 0 ? packed : inflate(packed, createInflateRaw({ chunkSize }), 'zip');
    for await (const chunk of chunks) {
      checksum = crc32(chunk, checksum);
      yield chunk;
    }
  }
  if (checksum !== entry.crc32) throw damaged('zip', 'its checksum does not match');
}

async function* inflate(packed: AsyncIterable<Uint8Array>, inflater: Transform, kind: string): AsyncGenerator<Buffer> {
  try {
    // An error in either stage surfaces through the iteration.
    yield* pipeline(packed, inflater, () => {});
  } catch (error) {
    throw (error as NodeJS.ErrnoException).code?.startsWith('Z_') ? damaged(kind, messageOf(error)) : error;
  }
}

function damaged(kind: string, reason: string): Fault {
  return new Fault('archive', `the ${kind} data is cut short or damaged (${reason})`);
}
