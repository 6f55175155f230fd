import { createHash, type Hash, randomUUID } from 'node:crypto';
import { createReadStream, createWriteStream } from 'node:fs';
import { mkdir, open, readdir, rm, stat } from 'node:fs/promises';
import { dirname, join, relative, resolve, sep } from 'node:path';
import { pipeline } from 'node:stream/promises';
import {
  InputError,
  type InputFile,
  type InputRecord,
  type ReadOptions,
  type RecordGroup,
  readRecords,
} from '../formats/read.js';
import type { Blobs } from '../store/blobs.js';
import { messageOf } from '../value/fault.js';
import { fromPlain } from '../value/plain.js';
import { stringify } from '../value/stringify.js';
import { UsageError } from '../value/usage-error.js';
import { DocumentFiles, isDocumentFile, refuseNamesakes } from './document-files.js';
import type { Listing } from './folder.js';
import type { Input, RunOptions } from './options.js';

interface KeptFile extends InputFile {
  size: number;
  modifiedAt: number;
}

export interface InputOptions extends Omit<ReadOptions, 'format'>, Listing {
  format?: RunOptions['format'];
}

/** A batch's input, which can be read more than once. What is not a file is kept in one while the run lasts. */
export class Inputs {
  readonly #parts: (KeptFile | DocumentFiles)[] = [];
  readonly #origins: string[] = [];
  readonly #spooled: string[] = [];
  readonly #reading: ReadOptions;
  digest = '';

  constructor(
    private readonly options: InputOptions,
    private readonly signal: AbortSignal | undefined,
  ) {
    this.#reading = { ...options, format: options.format === 'file' ? undefined : options.format };
  }

  get origins(): string {
    return JSON.stringify(this.#origins);
  }

  /** The parts in which each file is one document. */
  get documentFiles(): DocumentFiles[] {
    return this.#parts.filter((part) => part instanceof DocumentFiles);
  }

  async gather(inputs: Input[], folder: string): Promise<void> {
    for (const input of inputs) await this.#add(input, folder);
    if (this.options.globs.length > 0 && !this.documentFiles.some(({ listed }) => listed))
      throw new UsageError('--glob chooses among the files of a folder, and the input names none');
    refuseNamesakes(this.documentFiles);
    const { format, delimiter, headerLine, encoding } = this.options;
    const digest = createHash('sha256').update(JSON.stringify([format, delimiter, headerLine, encoding]));
    for (const part of this.#parts) {
      if (part instanceof DocumentFiles) digest.update(await part.survey(this.signal));
      else await this.#survey(part, digest);
    }
    this.digest = digest.digest('base64url');
  }

  /**
   * `fraction` is of all the parts together.
   * @param blobs Where given, a file that is a document is in it before its record is given.
   */
  async *read(blobs?: Blobs): AsyncGenerator<{ name: string; records: InputRecord[]; fraction: number }> {
    const total = this.#parts.reduce((sum, { size }) => sum + size, 0);
    let before = 0;
    for (const part of this.#parts) {
      for await (const { records, fraction } of part instanceof DocumentFiles ? part.read(blobs) : this.#read(part))
        yield { name: part.name, records, fraction: (before + fraction * part.size) / total };
      before += part.size;
    }
  }

  async close(): Promise<void> {
    for (const path of this.#spooled) await rm(path, { force: true });
  }

  async #survey(file: KeptFile, digest: Hash): Promise<void> {
    // A file that cannot be read at all is refused before it supersedes anything.
    for await (const _group of readRecords(file, this.#reading)) break;
    digest.update(`\n${file.size}\n`);
    const buffer = Buffer.allocUnsafe(1024 * 1024);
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

  async *#read(file: KeptFile): AsyncGenerator<RecordGroup> {
    for await (const group of readRecords(file, this.#reading)) {
      // The batch is known by the content as it was, so no other content may enter it.
      const now = await stat(file.path).catch(() => undefined);
      if (now?.size !== file.size || now.mtimeMs !== file.modifiedAt)
        throw new InputError(`${file.name} changed during the run`);
      yield group;
    }
  }

  async #add(input: Input, folder: string): Promise<void> {
    if (typeof input !== 'string') {
      if ('stream' in input) return this.#spool(input.stream, '-', '-', folder);
      return this.#spool(toLines(input.documents), 'documents.jsonl', 'documents', folder);
    }
    const found = await stat(input).catch((error: NodeJS.ErrnoException) => {
      throw new UsageError(
        error.code === 'ENOENT' ? `there is no input file ${input}` : `cannot read ${input}: ${error.message}`,
      );
    });
    const { format, delimiter, headerLine, presumedFormat } = this.options;
    const holdsRecords = (format ?? delimiter ?? headerLine ?? presumedFormat) !== undefined && format !== 'file';
    if (found.isDirectory()) {
      if (holdsRecords) throw new UsageError(`${input} is a folder; to read records, name the files in it`);
      const { listFolder } = await import('./folder.js');
      this.#parts.push(new DocumentFiles(input, await listFolder(input, this.options), true));
      this.#origins.push(resolve(input));
    } else if (!found.isFile()) await this.#spool(createReadStream(input), input, '-', folder);
    else if (format === 'file' || (!holdsRecords && (await isDocumentFile(input)))) this.#addDocumentFile(input);
    else {
      this.#parts.push({ path: input, name: input, size: found.size, modifiedAt: found.mtimeMs });
      this.#origins.push(resolve(input));
    }
  }

  #addDocumentFile(file: string): void {
    const path = relative('.', file).split(sep).join('/');
    const last = this.#parts.at(-1);
    if (last instanceof DocumentFiles && !last.listed) last.paths.push(path);
    else this.#parts.push(new DocumentFiles('.', [path], false));
    // As `docs/*.pdf` is still the same input once a file has come or gone.
    const origin = join(resolve(dirname(file)), '*');
    if (!this.#origins.includes(origin)) this.#origins.push(origin);
  }

  async #spool(bytes: AsyncIterable<Uint8Array | string>, name: string, origin: string, folder: string): Promise<void> {
    if (this.options.format === 'file') throw new UsageError('--format file needs files that have names');
    await mkdir(folder, { recursive: true, mode: 0o700 });
    await removeAbandonedSpools(folder);
    const path = join(folder, `input-${process.pid}-${randomUUID()}`);
    this.#spooled.push(path);
    await pipeline(bytes, createWriteStream(path, { mode: 0o600 }), this.signal ? { signal: this.signal } : {});
    const { size, mtimeMs } = await stat(path);
    this.#parts.push({ path, name, size, modifiedAt: mtimeMs });
    this.#origins.push(origin);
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
