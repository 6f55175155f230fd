import { rm } from 'node:fs/promises';
import {
  gunzip,
  readRange,
  unpackedBytesDefault,
  unpackedWithin,
  type ZipEntry,
  zipEntries,
} from '../../formats/archive.js';
import { charsetOf, headBytes, isGzip, isText, isZip, mediaTypeOf } from '../../formats/media-type.js';
import { type BlobRef, type Blobs, type OpenBlob, spool } from '../../store/blobs.js';
import { openFileBlob } from '../../store/file-blobs.js';
import { Fault } from '../../value/fault.js';
import type { Downloaded } from './download.js';
import { lastSegment } from './source.js';
import type { Watch } from './watch.js';

export interface Unpacking {
  bytesMax: number;
  unpackedBytesMax: number | undefined;
  /** The file to take from a zip archive. */
  entry: string | undefined;
}

/** Makes a blob of a download, without one layer of gzip and then one of zip if `unpacking` is given. */
export async function keep(
  downloaded: Downloaded,
  unpacking: Unpacking | undefined,
  blobs: Blobs,
  watch: Watch,
): Promise<BlobRef> {
  let file = downloaded;
  const content = () => openFileBlob(file.path, file.size);
  let head = await readRange(content(), 0, headBytes);
  const replace = async (chunks: AsyncIterable<Buffer>, name: string | undefined, limits: Unpacking) => {
    const bytesMax = limits.unpackedBytesMax ?? Math.min(limits.bytesMax, unpackedBytesDefault(downloaded.size));
    const inner = await spool(blobs, watched(unpackedWithin(chunks, bytesMax), watch));
    await rm(file.path);
    // Under Content-Encoding, the type is already that of the content.
    const mediaType = /zip|compress/.test(file.mediaType ?? '') ? undefined : file.mediaType;
    file = { ...inner, name, mediaType };
    head = await readRange(content(), 0, headBytes);
  };
  try {
    if (unpacking) {
      const innerName = file.name?.replace(/\.gz$/i, '').replace(/\.tgz$/i, '.tar');
      if (isGzip(head)) await replace(gunzip(content().read()), innerName, unpacking);
      // A server may have packed a .gz file once more.
      if (isGzip(head)) file = { ...file, name: downloaded.name };
      const entry = isZip(head) ? await chooseEntry(content(), unpacking.entry) : undefined;
      if (entry) await replace(entry.read(), lastSegment(entry.name), unpacking);
      else if (unpacking.entry !== undefined)
        throw new Fault('archive', isZip(head) ? 'the zip archive has no such entry' : 'the file is not a zip archive');
    }
    const { path, key, size, name } = file;
    const mediaType = await mediaTypeOf(head, name, file.mediaType);
    const charset = isText(head) && charsetOf(file);
    await blobs.putFile(path, key);
    return { $blob: key, size, mediaType, ...(name && { name }), ...(charset && { charset }) };
  } finally {
    if (file !== downloaded) await rm(file.path, { force: true });
  }
}

/** The one that is asked for, or else the only one. An archive of several files, such as a DOCX, stays whole. */
async function chooseEntry(archive: OpenBlob, wanted: string | undefined): Promise<ZipEntry | undefined> {
  let only: ZipEntry | undefined;
  for await (const entry of zipEntries(archive)) {
    if (entry.name === wanted) return entry;
    if (wanted !== undefined) continue;
    if (only) return undefined;
    only = entry;
  }
  return only;
}

async function* watched(chunks: AsyncIterable<Buffer>, watch: Watch): AsyncGenerator<Buffer> {
  let bytes = 0;
  for await (const chunk of chunks) {
    watch.signal.throwIfAborted();
    bytes += chunk.length;
    watch.advance('unpacked', bytes);
    yield chunk;
  }
}
