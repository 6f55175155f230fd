import { hash, randomUUID } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { mkdir, open, readdir, rename, rm, stat, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Fault } from '../value/fault.js';
import type { Blobs } from './store.js';

/** Blobs as files in one folder, each named by the SHA-256 of its bytes. */
export class FileBlobs implements Blobs {
  constructor(private readonly folder: string) {}

  static async open(folder: string): Promise<FileBlobs> {
    await mkdir(folder, { recursive: true, mode: 0o700 });
    return new FileBlobs(folder);
  }

  async put(bytes: Uint8Array): Promise<string> {
    const key = hash('sha256', bytes);
    const partial = join(this.folder, `${randomUUID()}.partial`);
    try {
      await writeFile(partial, bytes, { flush: true, mode: 0o600 });
      await rename(partial, join(this.folder, key));
    } catch (error) {
      await rm(partial, { force: true });
      throw error;
    }
    // The name must be on disk before a journal refers to it. Windows cannot open a folder, and needs no such sync.
    if (process.platform !== 'win32') {
      const folder = await open(this.folder);
      await folder.sync().finally(() => folder.close());
    }
    return key;
  }

  async open(key: string): ReturnType<Blobs['open']> {
    const path = join(this.folder, key);
    // The key comes from a document, so it must not be able to name another file.
    const found = /^[0-9a-f]{64}$/.test(key) ? await stat(path).catch(() => undefined) : undefined;
    if (!found) throw new Fault('blob', 'the document names a blob that is not in the data folder');
    return { size: found.size, read: () => createReadStream(path) };
  }

  async keepOnly(inUse: (key: string) => boolean): Promise<void> {
    for (const name of await readdir(this.folder)) {
      if (/^[0-9a-f]{64}$|\.partial$/.test(name) && !inUse(name)) await rm(join(this.folder, name));
    }
  }
}
