import { createReadStream } from 'node:fs';
import { access, constants, realpath, stat } from 'node:fs/promises';
import { basename, dirname, isAbsolute, relative, sep } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { notAllowed } from '../../http/guard.js';
import { Fault, messageOf } from '../../value/fault.js';
import type { Source } from './source.js';

/** A file on this machine, which must lie in one of `folders`, also once links are followed. */
export function localSource(url: string, folders: readonly string[]): Source {
  return async (_resume, signal) => {
    const written = pathOf(url);
    const refusal = notAllowed('the address names a local file', pathToFileURL(dirname(written)).href);
    // First as it is written, so that the answer does not tell what exists elsewhere.
    if (!folders.some((folder) => contains(folder, written))) throw refusal;
    const path = await realpath(written).catch(unreadable);
    const real = await Promise.all(folders.map((folder) => realpath(folder).catch(() => folder)));
    if (!real.some((folder) => contains(folder, path)))
      throw new Fault('address', 'the address names a link that leads out of the allowed folders');
    await access(path, constants.R_OK).catch(unreadable);
    const found = await stat(path).catch(unreadable);
    if (!found.isFile()) throw new Fault('fetch.file', 'the address names something other than a file');
    async function* body() {
      yield* createReadStream(path, { highWaterMark: 1024 * 1024, signal });
    }
    const { size } = found;
    return { start: 0, size, validator: undefined, mediaType: undefined, name: basename(written), body: body() };
  };
}

export function pathOf(url: string): string {
  try {
    return fileURLToPath(url);
  } catch (error) {
    throw new Fault('request', `"url" is not a usable file address (${messageOf(error)})`);
  }
}

export function contains(folder: string, path: string): boolean {
  const way = relative(folder, path);
  return way.split(sep)[0] !== '..' && !isAbsolute(way);
}

function unreadable({ code }: NodeJS.ErrnoException): never {
  throw new Fault('fetch.file', code === 'ENOENT' ? 'there is no such file' : `the file cannot be read (${code})`);
}
