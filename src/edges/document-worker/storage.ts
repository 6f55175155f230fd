import { randomUUID } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { realpath, rename, rm, stat, writeFile } from 'node:fs/promises';
import { isAbsolute, join, relative, resolve, sep } from 'node:path';
import { type Blobs, isBlobKey, type OpenBlob } from '../../store/blobs.js';
import { Fault } from '../../value/fault.js';
import { tooLarge } from '../../value/limits.js';
import type { DocumentData } from './format.js';

export const noLocalFiles = 'this pipeline may not reach local files';

/** The shared folder, by the variable that stock workers read. */
export function stockFolder(): string | undefined {
  return process.env.CAF_WORKER_DATASTORE_PATH || undefined;
}

/** Where storage references lead: to a file in the workers' shared folder, or else to a blob. */
export class Storage {
  constructor(
    private readonly folder: string | undefined,
    private readonly blobs?: Blobs,
  ) {}

  async *stream(key: string): AsyncIterable<Uint8Array> {
    yield* (await this.#open(key)).read();
  }

  async read(key: string, bytesMax: number): Promise<Buffer> {
    const found = await this.#open(key);
    if (found.size > bytesMax) throw tooLarge('document', bytesMax);
    const chunks: Uint8Array[] = [];
    for await (const chunk of found.read()) chunks.push(chunk);
    return Buffer.concat(chunks);
  }

  /** Copies the blobs that a document refers to into the shared folder, where another process can read them. */
  async share({ fields = {}, subdocuments = [] }: DocumentData): Promise<void> {
    const { folder, blobs } = this;
    if (folder === undefined || !blobs) return;
    for (const { data: key, encoding } of Object.values(fields).flat()) {
      if (encoding !== 'storage_ref' || !isBlobKey(key) || (await this.#findFile(key))) continue;
      const blob = await blobs.open(key);
      const partial = join(folder, `${randomUUID()}.partial`);
      try {
        await writeFile(partial, blob.read(), { flush: true });
        await rename(partial, join(folder, key));
      } finally {
        await rm(partial, { force: true });
      }
    }
    for (const child of subdocuments) await this.share(child);
  }

  async #open(key: string): Promise<OpenBlob> {
    const file = await this.#findFile(key);
    if (file) return file;
    if (this.blobs && isBlobKey(key)) return this.blobs.open(key);
    const reason = this.folder === undefined ? 'no shared folder is set' : 'the shared folder has no such file';
    throw new Fault('storage', `a storage reference cannot be read: ${reason}`);
  }

  async #findFile(key: string): Promise<OpenBlob | undefined> {
    if (this.folder === undefined) return undefined;
    const root = resolve(this.folder);
    // A key may start with a slash and still mean the top of the store.
    const named = isAbsolute(key) && isWithin(root, key) ? key : join(root, key);
    refuseOutside(root, named);
    const path = await realpath(named).catch(() => undefined);
    if (path === undefined) return undefined;
    refuseOutside(await realpath(root), path);
    const found = await stat(path);
    return found.isFile() ? { size: found.size, read: () => createReadStream(path) } : undefined;
  }
}

function isWithin(root: string, path: string): boolean {
  const way = relative(root, path);
  return way.split(sep)[0] !== '..' && !isAbsolute(way);
}

function refuseOutside(root: string, path: string): void {
  if (!isWithin(root, path)) throw new Fault('storage', 'a storage reference leads outside the shared folder');
}
