import { readdir, stat } from 'node:fs/promises';
import { join, resolve } from 'node:path';

const notPipelines =
  /^(?:\..*|package(?:-lock)?\.json|[jt]sconfig.*\.json|.*\.schema\.json|(?:docker-)?compose\.ya?ml)$/;

/** What `--pipelines` means by a path: that file, or those of a folder that may be pipelines. */
export async function pipelineFilesIn(path: string, configFile: string): Promise<string[]> {
  if (!(await stat(path)).isDirectory()) return [path];
  return (await readdir(path))
    .filter((name) => /\.(?:ya?ml|json|conf)$/i.test(name) && !notPipelines.test(name))
    .sort()
    .map((name) => join(path, name))
    .filter((file) => resolve(file) !== resolve(configFile));
}
