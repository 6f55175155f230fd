import { hash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { mkdir, open, rename, rm, stat, utimes, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Fault } from '../value/fault.js';
import { type BlobStore, isBlobKey, type OpenBlob, scratchPath, sweepFolder } from './blobs.js';
import { gathered } from './gather.js';

/** Blobs as files in one folder, each named by the SHA-256 of its bytes. */
export class FileBlobs implements BlobStore {
  /** On the same file system, so that a finished file moves in by its name alone. */
  readonly scratch: string;
  /** Blobs that arrive together share a sync of the folder. */
  readonly #syncName = gathered(() => sync(this.folder, 'r').then(() => new Map<string, never>()));

  constructor(private readonly folder: string) {
    this.scratch = join(folder, 'partial');
  }

  static async open(folder: string): Promise<FileBlobs> {
    await mkdir(folder, { recursive: true, mode: 0o700 });
    return new FileBlobs(folder);
  }

  async put(bytes: Uint8Array): Promise<string> {
    const key = hash('sha256', bytes);
    const partial = await scratchPath(this);
    try {
      await writeFile(partial, bytes, { mode: 0o600, flush: true });
      await this.#moveIn(partial, key);
    } catch (error) {
      await rm(partial, { force: true });
      throw error;
    }
    return key;
  }

  async putFile(path: string, key: string): Promise<void> {
    const now = new Date();
    await utimes(path, now, now);
    await sync(path, 'r+');
    await this.#moveIn(path, key);
  }

  async #moveIn(path: string, key: string): Promise<void> {
    await rename(path, join(this.folder, key));
    // The name must be on disk before a journal refers to it. Windows cannot open a folder, and needs no such sync.
    if (process.platform !== 'win32') await this.#syncName(key);
  }

  async open(key: string): Promise<OpenBlob> {
    const path = join(this.folder, key);
    // The key comes from a document, so it must not be able to name another file.
    const found = isBlobKey(key) ? await stat(path).catch(() => undefined) : undefined;
    if (!found) throw new Fault('blob', 'the document names a blob that is not in the data folder');
    return openFileBlob(path, found.size);
  }

  async refresh(key: string): Promise<boolean> {
    const now = new Date();
    return utimes(join(this.folder, key), now, now).then(
      () => true,
      () => false,
    );
  }

  async keepOnly(inUse: (key: string) => boolean | Promise<boolean>, spareFrom?: number): Promise<void> {
    await sweepFolder(this.folder, spareFrom, (name) => !isBlobKey(name) || inUse(name));
    await sweepFolder(this.scratch, spareFrom);
  }
}

export function openFileBlob(path: string, size: number): OpenBlob {
  return { size, read: (range) => createReadStream(path, range && { start: range.start, end: range.end - 1 }) };
}

export async function sync(path: string, flags: 'r' | 'r+'): Promise<void> {
  const file = await open(path, flags);
  await file.sync().finally(() => file.close());
}
