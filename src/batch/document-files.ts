import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { join, posix } from 'node:path';
import { extensionOf, headBytes, mediaTypeOf } from '../formats/media-type.js';
import { InputError, type InputRecord, type Original } from '../formats/read.js';
import { type BlobRef, type Blobs, putStream } from '../store/blobs.js';
import { Fault } from '../value/fault.js';
import type { JsonObject } from '../value/json.js';
import { stringify } from '../value/stringify.js';
import { UsageError } from '../value/usage-error.js';

/** Files that are read, or stored, side by side. */
const groupSize = 8;
const recordBytes = 300;
const readOptions = { highWaterMark: 256 * 1024 };

const documentExtensions =
  /^(?:pdf|docx?|odt|rtf|pptx?|epub|x?html?|xml|md|markdown|rst|eml|msg|png|jpe?g|gif|tiff?|webp|bmp|heic|svg|mp[34]|m4a|wav|flac|ogg|mov|webm)$/;

/** Whether a file that is named by itself is one document, and not a list of them. */
export async function isDocumentFile(path: string): Promise<boolean> {
  const extension = extensionOf(path);
  if (extension !== 'txt') return documentExtensions.test(extension);
  // Records are often saved as .txt, by Excel for one.
  const head = Buffer.concat(await createReadStream(path, { end: 4095 }).toArray()).toString('latin1');
  return !/^(?:\xef\xbb\xbf)?\s*(?:\[\s*)?\{|^[^\t\n]+\t/.test(head);
}

/** A file as the document `{path, file}`. */
class FileRecord implements InputRecord {
  readonly line = 1;
  readonly bytes = recordBytes;

  /** @param content Why the file cannot be read, if it cannot. */
  constructor(
    readonly file: string,
    readonly path: string,
    readonly content: BlobRef | string,
  ) {}

  document(): JsonObject {
    if (typeof this.content === 'string') throw new Fault('input.file', `the file cannot be read (${this.content})`);
    return { path: this.path, file: { ...this.content } };
  }

  original(): Original {
    return { text: stringify(typeof this.content === 'string' ? this.cells() : this.document()) };
  }

  cells(): JsonObject {
    return { path: this.path };
  }
}

/** Files that are one document each, known by their paths from the folder `name`. */
export class DocumentFiles {
  readonly #records: FileRecord[] = [];

  /** @param listed They were found in the folder, and not named one by one. */
  constructor(
    readonly name: string,
    readonly paths: string[],
    readonly listed: boolean,
  ) {}

  /** As if they were records in a file, for judging progress. */
  get size(): number {
    return this.paths.length * recordBytes;
  }

  /** Reads each file once. Gives what tells this input from any other. */
  async survey(signal: AbortSignal | undefined): Promise<string> {
    for (const paths of groupsOf(this.paths))
      this.#records.push(...(await Promise.all(paths.map((path) => surveyFile(this.name, path, signal)))));
    const digest = createHash('sha256');
    for (const { path, content } of this.#records) digest.update(stringify([path, content]));
    return digest.digest('hex');
  }

  /** @param blobs Where given, each file is in it before its record is given. */
  async *read(blobs: Blobs | undefined): AsyncGenerator<{ records: InputRecord[]; fraction: number }> {
    let count = 0;
    for (const records of groupsOf(this.#records)) {
      if (blobs) await Promise.all(records.map((record) => store(record, blobs)));
      count += records.length;
      yield { records, fraction: count / this.#records.length };
    }
  }
}

/** Two files with one path would overwrite each other in an index. */
export function refuseNamesakes(sets: readonly DocumentFiles[]): void {
  const seen = new Set<string>();
  for (const path of sets.flatMap(({ paths }) => paths)) {
    if (seen.has(path))
      throw new UsageError(`two files of the input have the path ${path}; name one folder above both, with --glob`);
    seen.add(path);
  }
}

async function surveyFile(root: string, path: string, signal: AbortSignal | undefined): Promise<FileRecord> {
  const file = join(root, path);
  const digest = createHash('sha256');
  let head = Buffer.alloc(0);
  let size = 0;
  try {
    for await (const chunk of createReadStream(file, readOptions)) {
      signal?.throwIfAborted();
      if (size === 0) head = chunk.subarray(0, headBytes);
      digest.update(chunk);
      size += chunk.length;
    }
  } catch (error) {
    const { code, syscall } = error as NodeJS.ErrnoException;
    if (syscall === undefined) throw error;
    // A name that is not UTF-8 is listed with this character, and then cannot be found.
    const misnamed = code === 'ENOENT' && path.includes('\ufffd');
    return new FileRecord(file, path, misnamed ? 'its name is not UTF-8; rename it' : String(code));
  }
  const name = posix.basename(path);
  return new FileRecord(file, path, {
    $blob: digest.digest('hex'),
    size,
    mediaType: await mediaTypeOf(head, name),
    name,
  });
}

/** A blob that is there already is refreshed, or a server's sweep could take it before its job is stored. */
async function store({ file, content }: FileRecord, blobs: Blobs): Promise<void> {
  if (typeof content === 'string' || (await blobs.refresh?.(content.$blob))) return;
  // The batch is known by the content as it was, so no other content may enter it.
  const changed = () => new InputError(`${file} changed during the run`);
  async function* chunks() {
    try {
      yield* createReadStream(file, readOptions);
    } catch (error) {
      throw (error as NodeJS.ErrnoException).path === file ? changed() : error;
    }
  }
  if ((await putStream(blobs, chunks())).key !== content.$blob) throw changed();
}

function* groupsOf<Item>(items: readonly Item[]): Generator<Item[]> {
  for (let start = 0; start < items.length; start += groupSize) yield items.slice(start, start + groupSize);
}
