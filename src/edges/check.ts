import { readFile, stat } from 'node:fs/promises';

export interface Checked {
  count: number;
  of: string;
  notices: readonly string[];
}

const hasKey = async (file: string, key: string) =>
  new RegExp(`^\ufeff?(?:\\{\\s*| {2}(?="))?["']?${key}["']?\\s*:`, 'm').test(
    await readFile(file, 'utf8').catch(() => ''),
  );

/**
 * Checks a file that an edge reads and that is no single pipeline. Gives nothing for any other file.
 * @param others The files that are checked with it, which it may depend on.
 */
export async function checkEdgeFile(file: string, others: string[]): Promise<Checked | undefined> {
  if (!(await hasKey(file, '(?:Workflow|Tool)Configs'))) return undefined;
  const holdTools = await Promise.all(others.map((other) => hasKey(other, 'ToolConfigs')));
  return (await import('./anuvaad/config/check.js')).checkConfig(file, others[holdTools.indexOf(true)]);
}

/** Whether a file that lies among pipelines is only a part of one. */
export async function isPartOfPipeline(file: string): Promise<boolean> {
  return /\.conf$/i.test(file) && (await import('./mixedemotions/served.js')).isServiceFile(file);
}

export interface Finding {
  ok: boolean;
  text: string;
}

/** Checks a folder or file of definitions that only a server's edge runs. Gives nothing for any other path. */
export async function checkServed(path: string): Promise<Finding[] | undefined> {
  const isFolder = (await stat(path).catch(() => undefined))?.isDirectory();
  if (!isFolder && !/\.json$/i.test(path)) return undefined;
  const { checkFile, checkFolder } = await import('./conductor/check.js');
  return isFolder ? checkFolder(path) : checkFile(path);
}
