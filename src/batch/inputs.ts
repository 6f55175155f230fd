import { createHash, randomUUID } from 'node:crypto';
import { createReadStream, createWriteStream } from 'node:fs';
import { mkdir, open, readdir, rm, stat } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { InputError, type InputFile, type InputRecord, type ReadOptions, readRecords } from '../formats/read.js';
import { messageOf } from '../value/fault.js';
import { fromPlain } from '../value/plain.js';
import { stringify } from '../value/stringify.js';
import { type Input, UsageError } from './options.js';

interface KeptFile extends InputFile {
  /** Where the user has it. */
  origin: string;
  size: number;
  modifiedAt: number;
}

/** A batch's input, which can be read more than once. What is not a file is kept in one while the run lasts. */
export class Inputs {
  readonly #files: KeptFile[] = [];
  readonly #spooled: string[] = [];
  digest = '';

  constructor(
    private readonly options: ReadOptions,
    private readonly signal: AbortSignal | undefined,
  ) {}

  get origins(): string {
    return JSON.stringify(this.#files.map(({ origin }) => origin));
  }

  async gather(inputs: Input[], folder: string): Promise<void> {
    for (const input of inputs) this.#files.push(await this.#keep(input, folder));
    const { format, delimiter, headerLine, encoding } = this.options;
    const digest = createHash('sha256').update(JSON.stringify([format, delimiter, headerLine, encoding]));
    const buffer = Buffer.allocUnsafe(1024 * 1024);
    for (const file of this.#files) {
      // A file that cannot be read at all is refused before it supersedes anything.
      for await (const _group of readRecords(file, this.options)) break;
      digest.update(`\n${file.size}\n`);
      const handle = await open(file.path);
      try {
        for (let read = await handle.read(buffer); read.bytesRead > 0; read = await handle.read(buffer)) {
          this.signal?.throwIfAborted();
          digest.update(buffer.subarray(0, read.bytesRead));
        }
      } finally {
        await handle.close();
      }
    }
    this.digest = digest.digest('base64url');
  }

  /** `fraction` is of all the files together. */
  async *read(): AsyncGenerator<{ name: string; records: InputRecord[]; fraction: number }> {
    const total = this.#files.reduce((sum, { size }) => sum + size, 0);
    let before = 0;
    for (const file of this.#files) {
      for await (const { records, fraction } of readRecords(file, this.options)) {
        // The batch is known by the content as it was, so no other content may enter it.
        const now = await stat(file.path).catch(() => undefined);
        if (now?.size !== file.size || now.mtimeMs !== file.modifiedAt)
          throw new InputError(`${file.name} changed during the run`);
        yield { name: file.name, records, fraction: (before + fraction * file.size) / total };
      }
      before += file.size;
    }
  }

  async close(): Promise<void> {
    for (const path of this.#spooled) await rm(path, { force: true });
  }

  async #keep(input: Input, folder: string): Promise<KeptFile> {
    if (typeof input !== 'string') {
      if ('stream' in input) return this.#spool(input.stream, '-', '-', folder);
      return this.#spool(toLines(input.documents), 'documents.jsonl', 'documents', folder);
    }
    const found = await stat(input).catch((error: NodeJS.ErrnoException) => {
      throw new UsageError(
        error.code === 'ENOENT' ? `there is no input file ${input}` : `cannot read ${input}: ${error.message}`,
      );
    });
    if (found.isDirectory()) throw new UsageError(`${input} is a folder; name the files in it`);
    if (!found.isFile()) return this.#spool(createReadStream(input), input, '-', folder);
    return { path: input, name: input, origin: resolve(input), size: found.size, modifiedAt: found.mtimeMs };
  }

  async #spool(
    bytes: AsyncIterable<Uint8Array | string>,
    name: string,
    origin: string,
    folder: string,
  ): Promise<KeptFile> {
    await mkdir(folder, { recursive: true, mode: 0o700 });
    await removeAbandonedSpools(folder);
    const path = join(folder, `input-${process.pid}-${randomUUID()}`);
    this.#spooled.push(path);
    await pipeline(bytes, createWriteStream(path, { mode: 0o600 }), this.signal ? { signal: this.signal } : {});
    const { size, mtimeMs } = await stat(path);
    return { path, name, origin, size, modifiedAt: mtimeMs };
  }
}

/** Spools are made before the folder is locked, so only their process can tell whether they are in use. */
export async function removeAbandonedSpools(folder: string): Promise<void> {
  for (const name of await readdir(folder)) {
    const pid = /^input-(\d+)-[0-9a-f-]{36}$/.exec(name)?.[1];
    try {
      if (pid) process.kill(Number(pid), 0);
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code === 'ESRCH') await rm(join(folder, name), { force: true });
    }
  }
}

async function* toLines(documents: Iterable<object> | AsyncIterable<object>): AsyncGenerator<string> {
  let lines = '';
  let count = 0;
  for await (const document of documents) {
    count++;
    try {
      // A list would make the whole file read as one JSON array.
      if (Array.isArray(document)) throw new Error('it is a list, not an object');
      lines += `${stringify(fromPlain(document) ?? null)}\n`;
    } catch (error) {
      throw new UsageError(`document ${count}: ${messageOf(error)}`);
    }
    if (lines.length < 65_536) continue;
    yield lines;
    lines = '';
  }
  yield lines;
}
