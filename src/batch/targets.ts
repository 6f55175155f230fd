import { fstatSync, realpathSync, type Stats, statSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { type RunOptions, UsageError } from './options.js';

export function statOf(path: string): Stats | undefined {
  try {
    return statSync(path);
  } catch {
    return undefined;
  }
}

export function failedPathOf({ failed, output }: RunOptions, data: string): string {
  if (failed !== undefined) return failed;
  if (typeof output !== 'string' || output.startsWith('/dev/') || statOf(output)?.isFile() === false)
    return join(data, 'failed.jsonl');
  return `${output.replace(/(?:\.(?:jsonl|ndjson|json|csv|tsv|txt))?(?:\.gz)?$/i, '')}.failed.jsonl`;
}

/** Refuses to write over anything that the run reads, under whatever name, link or redirection. */
export function refuseOverwrite(
  options: RunOptions,
  failed: string,
  definitionFiles: readonly string[],
  data: string,
): void {
  const read = [
    ...[options.input].flat().map((input) => ({
      what: 'its own input',
      id: identify(typeof input === 'string' || !('stream' in input) ? input : input.stream),
    })),
    ...definitionFiles.map((file) => ({ what: 'its pipeline', id: identify(file) })),
    { what: 'its database', id: identify(join(data, 'millrace.db')) },
  ];
  const outputId = identify(options.output);
  const failedId = identify(failed);
  for (const { what, id } of read) {
    if (id === undefined) continue;
    if (id === outputId) throw new UsageError(`the run would overwrite ${what}; write the output to another file`);
    if (id === failedId)
      throw new UsageError(`the run would overwrite ${what} with ${failed}; name another file with --failed`);
  }
  if (outputId !== undefined && outputId === failedId)
    throw new UsageError('the output and --failed must be different files');
}

/** The same for every way to one regular file, also one that is yet to be made. */
function identify(target: unknown): string | undefined {
  const descriptor = (target as { fd?: unknown } | undefined)?.fd;
  const found =
    typeof target === 'string' ? statOf(target) : typeof descriptor === 'number' ? fstatSync(descriptor) : undefined;
  if (found) return found.isFile() ? `${found.dev}:${found.ino}` : undefined;
  if (typeof target !== 'string') return undefined;
  return statOf(dirname(target)) ? join(realpathSync(dirname(target)), basename(target)) : resolve(target);
}
