import { access, constants, mkdir, open, readlink, realpath, rename, rm, stat } from 'node:fs/promises';
import { basename, dirname, join, resolve, sep } from 'node:path';
import { codeOf, OutputError, type Sink, streamSink, writingTo } from './sink.js';

export interface FileSink extends Sink {
  /** Where the bytes gather until `finish`; absent when the target is written directly. */
  temporaryPath?: string;
}

export function openFile(target: string, tag: string): Promise<FileSink> {
  return writingTo(target, async () => {
    // Opening these by name fails when they are sockets, as they are under a Node.js parent.
    if (target === '/dev/stdout') return streamSink(process.stdout);
    if (target === '/dev/stderr') return streamSink(process.stderr);
    const existing = await stat(target).catch(ignoring('ENOENT'));
    if (existing?.isDirectory() || target.endsWith('/') || target.endsWith(sep)) {
      throw new OutputError(target, { code: 'EISDIR' });
    }
    const namesDescriptor = /^\/(?:dev|proc\/[^/]+)\/fd\/\d+$/.test(target);
    if (namesDescriptor || (existing && !existing.isFile())) return openDirectly(target);
    // A rename would replace a read-only file without complaint.
    if (existing) await access(target, constants.W_OK);
    return openReplacement(target, tag, existing && existing.mode & 0o777);
  });
}

async function openDirectly(target: string): Promise<FileSink> {
  const handle = await open(target, 'a');
  return {
    write: (bytes) => writingTo(target, () => handle.writeFile(bytes)),
    finish: () => writingTo(target, () => handle.close()),
    discard: () => handle.close(),
  };
}

async function openReplacement(target: string, tag: string, mode: number | undefined): Promise<FileSink> {
  const path = await followLinks(target);
  const temporaryPath = join(dirname(path), `.${basename(path)}.${tag}.partial`);
  await rm(temporaryPath, { force: true });
  const handle = await open(temporaryPath, 'wx', mode);
  const finish = async () => {
    // The umask has narrowed the mode. Some file systems have no modes to set.
    if (mode !== undefined) await handle.chmod(mode).catch(ignoring('EPERM', 'ENOTSUP'));
    await handle.sync();
    await handle.close();
    await rename(temporaryPath, path);
    await syncFolder(dirname(path));
  };
  return {
    temporaryPath,
    // Unlike `write`, `writeFile` goes on after a short write. It starts at the current position.
    write: (bytes) => writingTo(target, () => handle.writeFile(bytes)),
    finish: () => writingTo(target, finish),
    discard: () => handle.close().finally(() => rm(temporaryPath, { force: true })),
  };
}

/** The real place of a file that may not exist yet, with its folder created. */
async function followLinks(path: string): Promise<string> {
  await mkdir(dirname(path), { recursive: true });
  const folder = await realpath(dirname(path));
  const link = await readlink(path).catch(ignoring('ENOENT', 'EINVAL'));
  return link === undefined ? join(folder, basename(path)) : followLinks(resolve(folder, link));
}

/** Makes a rename durable, where the system lets a folder be opened and synced. */
async function syncFolder(folder: string): Promise<void> {
  const handle = await open(folder).catch(ignoring('EISDIR', 'EACCES'));
  try {
    await handle?.sync().catch(ignoring('EPERM', 'EINVAL', 'ENOTSUP'));
  } finally {
    await handle?.close();
  }
}

function ignoring(...codes: string[]): (error: unknown) => undefined {
  return (error) => {
    if (!codes.includes(codeOf(error) ?? '')) throw error;
    return undefined;
  };
}
