import { AddressGuard } from '../../http/guard.js';
import type { Log } from '../../hub/log.js';
import type { LoadOptions, Pipeline } from '../../pipeline/load.js';
import type { Written } from '../../store/definitions.js';
import { ConfFile, readConfBytes } from './conf-file.js';
import { loadConf } from './load.js';

/** Stored with a version, so that its jobs go on as they began after a service file is edited. */
type Context = { file: string; texts: Record<string, string> };

/** A file for a server to register. Gives nothing for a service file. */
export async function readServed(file: string, options: LoadOptions, log: Log): Promise<Written | undefined> {
  if (await isServiceFile(file)) return undefined;
  const texts: Context['texts'] = {};
  const read = async (path: string) => {
    const bytes = await readConfBytes(path);
    if (typeof bytes !== 'string') texts[path] = bytes.toString();
    return bytes;
  };
  const { definition, notices = [], defaults } = await loadConf(file, options, { read });
  for (const notice of notices) log.warn({}, notice);
  if (defaults?.output) log.warn({}, `${file}: a server writes no outputFilePath; the records are its jobs' results`);
  return { ...definition, context: { file, texts } };
}

export function compileServed({ context }: Written, options: LoadOptions): Promise<Pipeline> {
  if (!context) throw new Error('a run does not store its service files');
  const { file, texts } = context as Context;
  return loadConf(file, options, {
    read: async (path) =>
      Object.hasOwn(texts, path) ? Buffer.from(texts[path] as string) : `there is no file ${path}`,
    // A record names the file to upload, and on a server it is not the operator's own.
    uploadFolders: new AddressGuard(options.allow).paths,
  });
}

export async function isServiceFile(file: string): Promise<boolean> {
  const bytes = await readConfBytes(file);
  if (typeof bytes === 'string') return false;
  const conf = new ConfFile(file, bytes, process.env, { mistakes: [], notices: [] });
  return conf.has('requestUrl') && !conf.has('modules');
}
