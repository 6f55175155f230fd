import { stat } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import type { Pipeline } from '../pipeline/load.js';
import { type Pruning, vanished } from '../pipeline/pruning.js';
import { UsageError } from '../value/usage-error.js';
import type { DocumentFiles } from './document-files.js';
import type { RunOptions, Summary } from './options.js';
import { Register } from './register.js';

/** Refuses a `--prune` that could remove too much, or nothing at all. */
export function checkPrune({ pruning }: Pipeline, sets: readonly DocumentFiles[], { limit }: RunOptions): void {
  const empty = sets.find(({ paths }) => paths.length === 0);
  let objection = pruning ? pruning.objection : 'the pipeline has no index step, and no catalog step with an "id"';
  if (limit !== undefined) objection = '--limit leaves a part of the input unread';
  else if (sets.length === 0) objection = 'the input is not a folder or files that are one document each';
  else if (empty) objection = `${empty.name} has no files to take, which may be an accident`;
  if (objection) throw new UsageError(`cannot --prune: ${objection}`);
}

/** Before anything is indexed, and also without `--prune`, so that a later run knows what to look for. */
export async function registerFiles(pipeline: Pipeline, sets: readonly DocumentFiles[], data: string): Promise<void> {
  const register = new Register(data, pipeline.name);
  for (const { name, paths } of pipeline.pruning ? sets : []) {
    const root = resolve(name);
    const known = await register.pathsIn(root);
    const all = new Set([...known, ...paths]);
    if (all.size > known.length) await register.write({ root, paths: [...all] });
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
  const register = new Register(data, pipeline.name);
  const roots = new Set(sets.map(({ name }) => resolve(name)));
  const gone = new Set<string>();
  const standing = new Set<string>();
  for await (const { root, paths } of register.all()) {
    for (const path of paths) {
      if (!(await isGone(join(root, path)))) for (const { key } of targetsOf(path)) standing.add(key);
      else if (roots.has(root)) gone.add(path);
    }
  }
  // An id passes to another file that has the same path in another folder, or the same part of a path.
  const stepsOf = (path: string) => targetsOf(path).flatMap(({ step, key }) => (standing.has(key) ? [] : step));
  const doomed = [...gone].filter((path) => stepsOf(path).length > 0);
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
      input: { documents: doomed.map((path) => vanished(path, stepsOf(path))) },
      onResult: ({ position, status }) => status === 'completed' && removed.add(doomed[position] as string),
    },
  );
  for (const root of roots)
    await register.write({ root, paths: (await register.pathsIn(root)).filter((path) => !removed.has(path)) });
  summary.pruned = removed.size;
  summary.failed += outcome.failed;
  summary.causes.push(...outcome.causes.map((cause) => ({ ...cause, step: `prune.${cause.step}` })));
  summary.interruption = outcome.interruption;
}

/** So is a link whose file is. */
function isGone(path: string): Promise<boolean> {
  return stat(path).then(
    (found) => found.isDirectory(),
    ({ code }: NodeJS.ErrnoException) => code === 'ENOENT' || code === 'ENOTDIR',
  );
}
