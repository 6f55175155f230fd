import { createReadStream, mkdtempSync, rmSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { ApiError, type Client } from '../client/index.js';
import { type Blobs, isBlobKey } from '../store/blobs.js';
import { Fault } from '../value/fault.js';

let folder: string | undefined;

/** A server's blobs, for code that expects a store. Its scratch folder goes when the process ends. */
export function remoteBlobs({ blobs }: Client): Blobs {
  folder ??= makeFolder();
  return {
    scratch: mkdtempSync(join(folder, 'blobs-')),
    put: async (bytes) => (await blobs.upload(bytes)).$blob,
    async putFile(path) {
      await blobs.upload(() => createReadStream(path));
      await rm(path, { force: true });
    },
    async open(key) {
      try {
        if (isBlobKey(key)) return { size: await blobs.size(key), read: (range) => blobs.download(key, range) };
      } catch (error) {
        if (!(error instanceof ApiError && error.status === 404)) throw error;
      }
      throw new Fault('blob', 'the server has no such blob');
    },
  };
}

function makeFolder(): string {
  const made = mkdtempSync(join(tmpdir(), 'millrace-'));
  process.once('exit', () => rmSync(made, { recursive: true, force: true }));
  return made;
}
