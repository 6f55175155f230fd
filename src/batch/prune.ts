import { hash } from 'node:crypto';
import { lstat, mkdir, readFile, rename, writeFile } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import type { Pipeline } from '../pipeline/load.js';
import { type Pruning, vanished } from '../pipeline/pruning.js';
import type { DocumentFiles } from './document-files.js';
import { type RunOptions, type Summary, UsageError } from './options.js';

/** The files of one folder that a pipeline may have indexed. It outlasts batches, as the index does. */
class Register {
  readonly #file: string;

  constructor(data: string, pipeline: Pipeline, root: string) {
    this.#file = join(data, 'indexed', `${hash('sha256', JSON.stringify([pipeline.name, resolve(root)]))}.json`);
  }

  async read(): Promise<string[]> {
    const text = await readFile(this.#file, 'utf8').catch((error: NodeJS.ErrnoException) => {
      if (error.code !== 'ENOENT') throw error;
    });
    return JSON.parse(text ?? '[]');
  }

  async write(paths: Iterable<string>): Promise<void> {
    const partial = `${this.#file}.${process.pid}`;
    await mkdir(dirname(partial), { recursive: true, mode: 0o700 });
    await writeFile(partial, JSON.stringify([...paths]), { mode: 0o600, flush: true });
    await rename(partial, this.#file);
  }
}

/** Refuses a `--prune` that could remove too much, or nothing at all. */
export function checkPrune({ pruning }: Pipeline, sets: readonly DocumentFiles[], { limit }: RunOptions): void {
  const empty = sets.find(({ paths }) => paths.length === 0);
  let objection = pruning ? pruning.objection : 'the pipeline has no index step';
  if (limit !== undefined) objection = '--limit leaves a part of the input unread';
  else if (sets.length === 0) objection = 'the input is not a folder or files that are one document each';
  else if (empty) objection = `${empty.name} has no files to take, which may be an accident`;
  if (objection) throw new UsageError(`cannot --prune: ${objection}`);
}

/** Before anything is indexed, and also without `--prune`, so that a later run knows what to look for. */
export async function registerFiles(pipeline: Pipeline, sets: readonly DocumentFiles[], data: string): Promise<void> {
  for (const { name: root, paths } of pipeline.pruning ? sets : []) {
    const register = new Register(data, pipeline, root);
    const known = await register.read();
    const all = new Set([...known, ...paths]);
    if (all.size > known.length) await register.write(all);
  }
}

/**
 * Removes the records of the files that no longer exist, in a batch of its own, and adds how that went to the summary.
 * A file that only `--glob` leaves out keeps its records.
 */
export async function prune(
  pipeline: Pipeline,
  sets: readonly DocumentFiles[],
  summary: Summary,
  options: RunOptions & { data: string },
  run: (pipeline: Pipeline, options: RunOptions) => Promise<Summary>,
): Promise<void> {
  const { plan, targetsOf } = pipeline.pruning as Pruning;
  const { data } = options;
  const registers = sets.map(({ name: root }) => ({ root, register: new Register(data, pipeline, root) }));
  const gone = new Set<string>();
  const standing = new Set<string>();
  for (const { root, register } of registers) {
    for (const path of await register.read()) {
      if (await isGone(join(root, path))) gone.add(path);
      else for (const target of targetsOf(path)) standing.add(target);
    }
  }
  // An id may be made of a part of the path, and so pass from one file to another.
  const doomed = [...gone].filter((path) => !targetsOf(path).some((target) => standing.has(target)));
  summary.pruned = 0;
  if (doomed.length === 0) return;

  const removed = new Set<string>();
  const { name } = plan;
  const outcome = await run(
    { ...pipeline, name, plan, definition: { ...pipeline.definition, name }, pruning: undefined, keyOf: undefined },
    {
      ...options,
      ...{ output: undefined, failed: join(data, 'prune.failed.jsonl'), format: 'jsonl', encoding: undefined },
      ...{ fresh: true, reuse: false, prune: false, glob: undefined, onProgress: undefined, onNotice: undefined },
      input: { documents: doomed.map(vanished) },
      onResult: ({ position, status }) => status === 'completed' && removed.add(doomed[position] as string),
    },
  );
  for (const { register } of registers)
    await register.write((await register.read()).filter((path) => !removed.has(path)));
  summary.pruned = removed.size;
  summary.failed += outcome.failed;
  summary.causes.push(...outcome.causes.map((cause) => ({ ...cause, step: `prune.${cause.step}` })));
  summary.interruption = outcome.interruption;
}

function isGone(path: string): Promise<boolean> {
  return lstat(path).then(
    (found) => found.isDirectory(),
    ({ code }: NodeJS.ErrnoException) => code === 'ENOENT' || code === 'ENOTDIR',
  );
}
