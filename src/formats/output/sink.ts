import { once } from 'node:events';
import { fstatSync, writeFileSync } from 'node:fs';
import { messageOf } from '../../value/fault.js';

/** Where bytes go. Its caller awaits each call before making the next. */
export interface Sink {
  write(bytes: Buffer): Promise<void>;
  finish(): Promise<void>;
  discard(): Promise<void>;
}

/** The output cannot be written. `code` is the system's, such as ENOSPC or EPIPE. */
export class OutputError extends Error {
  override readonly name = 'OutputError';
  readonly code: string | undefined;

  constructor(target: string, cause: unknown) {
    const code = codeOf(cause);
    super(`cannot write ${target}: ${reasons.get(code) ?? messageOf(cause)}`, { cause });
    this.code = code;
  }
}

const reasons = new Map<string | undefined, string>([
  ['EACCES', 'permission denied'],
  ['EDQUOT', 'the disk quota is used up'],
  ['EISDIR', 'it is a folder; name a file'],
  ['ENOSPC', 'the disk is full'],
  ['ENOTDIR', 'part of the path is a file, not a folder'],
  ['EPIPE', 'its reader has closed it'],
  ['EROFS', 'the file system is read-only'],
]);

export function codeOf(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException | undefined)?.code;
}

/** Runs some output work, naming the target in any failure. */
export async function writingTo<Result>(target: string, work: () => Promise<Result>): Promise<Result> {
  try {
    return await work();
  } catch (error) {
    throw error instanceof OutputError ? error : new OutputError(target, error);
  }
}

export function streamSink(stream: NodeJS.WritableStream): Sink {
  let failure: unknown;
  const onError = (error: unknown) => {
    failure ??= error;
  };
  stream.on('error', onError);
  const release = async () => {
    // A stream emits its error after the write's callback, so a failed one keeps the listener.
    if (failure === undefined) stream.off('error', onError);
  };
  // Standard output ignores a short write to a file, which would cut the output silently on a full disk.
  const isRedirected = stream === process.stdout && process.stdout.fd === 1 && fstatSync(1, { bigint: true }).isFile();
  const write = async (bytes: Buffer) => {
    if (isRedirected) return writeFileSync(1, bytes);
    const error = failure ?? (await new Promise((resolve) => stream.write(bytes, resolve)));
    if (!error) return;
    onError(error);
    throw failure;
  };
  return { write: (bytes) => writingTo('the output', () => write(bytes)), finish: release, discard: release };
}

export async function gzipSink(sink: Sink): Promise<Sink> {
  const { createGzip } = await import('node:zlib');
  const packed: Buffer[] = [];
  const gzip = createGzip().on('data', (chunk) => packed.push(chunk));
  const packer = streamSink(gzip);
  const passOn = () => sink.write(Buffer.concat(packed.splice(0)));
  return {
    async write(bytes) {
      await packer.write(bytes);
      await passOn();
    },
    async finish() {
      await once(gzip.end(), 'end');
      await passOn();
      await sink.finish();
    },
    discard() {
      gzip.destroy();
      return sink.discard();
    },
  };
}
