import { type BigIntStats, fstatSync, realpathSync, type Stats, statSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { databasePath } from '../store/sqlite/database.js';
import { UsageError } from '../value/usage-error.js';
import type { RunOptions } from './options.js';

export function statOf(path: string): Stats | undefined {
  try {
    return statSync(path);
  } catch {
    return undefined;
  }
}

/** Whether the output is a file that others can lie beside. */
function isPlainFile(output: RunOptions['output']): output is string {
  return typeof output === 'string' && !output.startsWith('/dev/') && statOf(output)?.isFile() !== false;
}

export function failedPathOf({ failed, output }: RunOptions, data: string): string {
  if (failed !== undefined) return failed;
  if (!isPlainFile(output)) return join(data, 'failed.jsonl');
  return `${output.replace(/(?:\.(?:jsonl|ndjson|json|csv|tsv|txt))?(?:\.gz)?$/i, '')}.failed.jsonl`;
}

/** It has the output's whole name, so that `out.csv` does not tidy away the blobs of `out.jsonl`. */
export function blobFolderOf({ output }: RunOptions): string | undefined {
  return isPlainFile(output) ? `${output}.blobs` : undefined;
}

/** The real paths of what a run writes, which are no input if they lie in a folder that is. */
export function ownPathsOf(options: RunOptions, failed: string, data: string): string[] {
  const paths = [options.output, blobFolderOf(options), failed, data];
  return paths.filter((path) => typeof path === 'string').map(futurePlace);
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
    { what: 'its database', id: identify(databasePath(data)) },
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
  const idOf = (found: Stats | BigIntStats) =>
    found.isFile() ? `${Number(found.dev)}:${Number(found.ino)}` : undefined;
  if (typeof target !== 'string') {
    const descriptor = (target as { fd?: unknown } | undefined)?.fd;
    // After a plain stat of a pipe, Node's next import follows no link, and a linked node_modules loads twice.
    return typeof descriptor === 'number' ? idOf(fstatSync(descriptor, { bigint: true })) : undefined;
  }
  const place = statOf(target) ? target : futurePlace(target);
  const found = statOf(place);
  return found ? idOf(found) : place;
}

/** Where a path will lead once its missing folders are made: `new/../docs.jsonl` leads nowhere until then. */
function futurePlace(path: string): string {
  const parent = dirname(path);
  const place = statOf(path) || parent === path ? path : join(futurePlace(parent), basename(path));
  return statOf(place) ? realpathSync.native(place) : place;
}
