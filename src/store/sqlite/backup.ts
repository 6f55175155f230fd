import { existsSync } from 'node:fs';
import { constants, copyFile, mkdir, readdir, rename, rm } from 'node:fs/promises';
import { dirname, join, relative, resolve } from 'node:path';
import { isBlobKey } from '../blobs.js';
import { sync } from '../file-blobs.js';
import { StoreError } from '../store-error.js';
import { databasePath } from './database.js';
import { openToRead } from './file.js';

/** Copies a data folder as it was at one moment, even while it is in use. The copy appears whole or not at all. */
export async function backUp(data: string, target: string): Promise<{ jobs: number; blobs: number }> {
  if (existsSync(target) && (await readdir(target)).length > 0)
    throw new StoreError(`${target} is not empty; name a new folder`);
  if (!relative(data, target).startsWith('..'))
    throw new StoreError(`${target} lies within the data folder; name another`);
  const partial = `${resolve(target)}.partial-${process.pid}`;
  const file = openToRead(databasePath(data));
  try {
    await mkdir(partial, { recursive: true, mode: 0o700 });
    // One read transaction. SQLite's backup API would start again at each of the server's commits.
    file.prepare('VACUUM INTO ?').run(databasePath(partial));
    await sync(databasePath(partial), 'r+');
    // After the database, so that every blob which it names has been stored by now.
    const blobs = await copyBlobs(join(data, 'blobs'), join(partial, 'blobs'));
    const copy = openToRead(databasePath(partial));
    const jobs = copy
      .prepare('SELECT coalesce(sum(jobs), 0) FROM counts WHERE batch_id = 0 AND child = 0')
      .pluck()
      .get() as number;
    copy.close();
    await rename(partial, target);
    return { jobs, blobs };
  } finally {
    file.close();
    await rm(partial, { recursive: true, force: true });
  }
}

async function copyBlobs(from: string, to: string): Promise<number> {
  let copied = 0;
  for (const entry of existsSync(from) ? await readdir(from, { recursive: true, withFileTypes: true }) : []) {
    if (!entry.isFile() || !isBlobKey(entry.name) || entry.parentPath.endsWith('partial')) continue;
    const source = join(entry.parentPath, entry.name);
    const copy = join(to, relative(from, source));
    await mkdir(dirname(copy), { recursive: true, mode: 0o700 });
    try {
      await copyFile(source, copy, constants.COPYFILE_FICLONE);
    } catch (error) {
      // Retention has deleted it since it was listed.
      if ((error as NodeJS.ErrnoException).code === 'ENOENT') continue;
      throw error;
    }
    await sync(copy, 'r+');
    copied++;
  }
  return copied;
}
