import { createHash, type Hash } from 'node:crypto';
import { createReadStream, createWriteStream } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import { failureOfConnection } from '../../http/failures.js';
import type { Outcome } from '../../services/service.js';
import type { Spooled } from '../../store/blobs.js';
import { Fault } from '../../value/fault.js';
import { formatBytes } from '../../value/limits.js';
import type { PartialFile } from './partial.js';
import type { Opened, Source } from './source.js';
import type { Watch } from './watch.js';

export type Downloaded = Spooled & Pick<Opened, 'mediaType' | 'name'>;

const bufferBytes = 2 * 1024 * 1024;

/** Brings a file into the scratch folder, going on from where an earlier attempt stopped if it has not changed. */
export async function download(
  source: Source,
  file: PartialFile,
  bytesMax: number,
  watch: Watch,
): Promise<Downloaded | Outcome> {
  const earlier = await file.inherit();
  // No server sends an empty range, so the last byte is always asked for.
  const offset = earlier ? Math.min(earlier.bytes, (earlier.origin.size ?? earlier.bytes) - 1) : 0;
  const resume =
    earlier && offset > 0 ? { offset, validator: earlier.origin.validator, size: earlier.origin.size } : undefined;
  // Before the request, as a server does not wait for ever for its reader.
  const digestSoFar = resume && (await hashStart(file.path, offset, watch));
  watch.awaitSource();
  const opened = await source(resume, watch.signal);
  if ('type' in opened) return opened;

  const { start, size, validator } = opened;
  if (size !== undefined && size > bytesMax) throw tooLarge(bytesMax);
  const resumed = start > 0 ? earlier?.origin : undefined;
  const { mediaType, name } = resumed ?? opened;
  const digest = (resumed && digestSoFar) ?? createHash('sha256');
  if (!resumed) {
    await file.remove();
    if (validator !== undefined) await file.note({ validator, size, mediaType, name });
  }
  let bytes = start;
  let broken: Error | undefined;
  async function* received(body: Opened['body']) {
    try {
      for await (const chunk of body) {
        bytes += chunk.length;
        if (bytes > bytesMax) return;
        digest.update(chunk);
        watch.advance('fetched', bytes, size);
        yield chunk;
      }
    } catch (error) {
      // What has arrived is still written, for the next attempt.
      broken = error as Error;
    }
    watch.leaveSource();
  }
  const options = { flags: resumed ? 'r+' : 'w', start, mode: 0o600, highWaterMark: bufferBytes };
  await pipeline(received(opened.body), createWriteStream(file.path, options));
  if (bytes > bytesMax) throw tooLarge(bytesMax);
  if (size !== undefined && bytes !== size) broken ??= new Error('the file is not as long as announced');
  if (!broken) return { path: file.path, key: digest.digest('hex'), size: bytes, mediaType, name };
  if (validator === undefined) await file.remove();
  return failureOfConnection({ error: broken, sent: true }, (text) => text);
}

async function hashStart(path: string, length: number, watch: Watch): Promise<Hash> {
  const digest = createHash('sha256');
  let bytes = 0;
  for await (const chunk of createReadStream(path, { end: length - 1, highWaterMark: 1024 * 1024 })) {
    watch.signal.throwIfAborted();
    digest.update(chunk);
    bytes += chunk.length;
    watch.advance('reread', bytes, length);
  }
  return digest;
}

function tooLarge(bytesMax: number): Fault {
  return new Fault('limit.fileSize', `the file is past the size limit of ${formatBytes(bytesMax)} (maxSize)`);
}
