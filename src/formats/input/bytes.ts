import { type FileHandle, open } from 'node:fs/promises';
import { Fault, messageOf } from '../../value/fault.js';
import { headBytes, isGzip } from '../media-type.js';
import { Damage } from './splitter.js';

/** Each read costs a trip to another thread, but a record keeps the whole chunk that it lies in. */
const chunkBytes = 256 * 1024;

/** A file's bytes, unpacked if they are gzipped. */
export class FileBytes {
  private handle: FileHandle | undefined;
  private size = 0;
  private position = 0;

  constructor(private readonly path: string) {}

  get fraction(): number {
    return this.position < this.size ? this.position / this.size : 1;
  }

  unpacked(): AsyncGenerator<Buffer> {
    return unpacked(this.read());
  }

  async close(): Promise<void> {
    await this.handle?.close();
  }

  private async *read(): AsyncGenerator<Buffer> {
    try {
      this.handle = await open(this.path);
      this.size = (await this.handle.stat()).size;
      for (;;) {
        const { buffer, bytesRead } = await this.handle.read(Buffer.allocUnsafe(chunkBytes), 0, chunkBytes, null);
        if (bytesRead === 0) return;
        this.position += bytesRead;
        yield buffer.subarray(0, bytesRead);
      }
    } catch (cause) {
      throw new Damage(`the file cannot be read (${messageOf(cause)})`, undefined, { cause });
    }
  }
}

/** The bytes, unpacked if they are gzipped. */
export async function* unpacked(source: AsyncGenerator<Buffer>): AsyncGenerator<Buffer> {
  const { head, chunks } = await peek(source);
  yield* isGzip(head) ? unzipped(chunks) : chunks;
}

async function* unzipped(packed: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  const { gunzip } = await import('../archive.js');
  try {
    yield* gunzip(packed);
  } catch (cause) {
    if (!(cause instanceof Fault)) throw cause;
    throw new Damage(`${cause.message}. Copy or download the file again`, undefined, { cause });
  }
}

export interface Peeked {
  /** The first 64 KB, or all there is. */
  head: Buffer;
  /** Everything, the head included. */
  chunks: AsyncIterable<Buffer>;
}

/** Looks at the start of a stream. An error after its first bytes keeps its place behind them. */
export async function peek(stream: AsyncIterable<Buffer>): Promise<Peeked> {
  const source = stream[Symbol.asyncIterator]();
  const pieces: Buffer[] = [];
  let bytes = 0;
  let failure: unknown;
  try {
    while (bytes < headBytes) {
      const next = await source.next();
      if (next.done) break;
      pieces.push(next.value);
      bytes += next.value.length;
    }
  } catch (error) {
    if (bytes === 0) throw error;
    failure = error;
  }
  async function* replay(): AsyncGenerator<Buffer> {
    yield* pieces;
    if (failure !== undefined) throw failure;
    yield* { [Symbol.asyncIterator]: () => source };
  }
  return { head: Buffer.concat(pieces, Math.min(bytes, headBytes)), chunks: replay() };
}
