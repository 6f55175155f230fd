import { hash } from 'node:crypto';
import { rm } from 'node:fs/promises';
import { awaitingStepOf } from '../engine/line.js';
import { type OutputWriter, openOutput } from '../formats/write.js';
import type { Pipeline } from '../pipeline/load.js';
import { defaultTenant } from '../store/journal.js';
import { defaultDataFolder, describeStore, openStore } from '../store/open.js';
import { RunStore } from '../store/runs.js';
import { StoreError } from '../store/store-error.js';
import { UsageError } from '../value/usage-error.js';
import { chooseBatch } from './choose.js';
import { drive } from './drive.js';
import { Inputs } from './inputs.js';
import { bySignal, interruptionOf } from './interruption.js';
import type { RunOptions, Summary } from './options.js';
import { checkPrune, prune, registerFiles } from './prune.js';
import { savingBlobs } from './saved-blobs.js';
import { blobFolderOf, failedPathOf, ownPathsOf, refuseOverwrite, statOf } from './targets.js';

/**
 * Takes a batch of documents through a pipeline. Whatever stops it, calling it again goes on from there.
 * Failed documents and interruptions are in the summary; it rejects only if it cannot start as asked.
 */
export async function run(pipeline: Pipeline, given: RunOptions): Promise<Summary> {
  const startedAt = performance.now();
  const { output: ownOutput, ...reading } = pipeline.defaults ?? {};
  const options = { ...given, output: given.output ?? (ownOutput || undefined) };
  for (const notice of pipeline.notices ?? []) options.onNotice?.(notice);
  const { data = defaultDataFolder, format, delimiter, headerLine, encoding, limit } = options;
  const awaiting = awaitingStepOf(pipeline.plan);
  if (awaiting !== undefined) {
    throw new UsageError(`step "${awaiting}" awaits a message from outside, which needs a server: use millrace serve`);
  }
  if (options.fresh && options.reuse) throw new UsageError('--fresh and --reuse contradict each other; choose one');
  if (limit !== undefined && !(Number.isInteger(limit) && limit >= 0))
    throw new UsageError('the limit must be a whole number');
  if (statOf(data)?.isDirectory() === false) throw new UsageError(`${data} is a file; name a folder with --data`);
  const failedPath = failedPathOf(options, data);
  refuseOverwrite(options, failedPath, pipeline.files, data);
  const signal = AbortSignal.any([options.signal, options.forceSignal].filter((each) => each !== undefined));
  const listing = { globs: options.glob ?? [], own: ownPathsOf(options, failedPath, data), onNotice: options.onNotice };
  const inputs = new Inputs(
    { ...reading, ...listing, format, delimiter, headerLine, encoding, documentBytes: pipeline.limits.documentBytes },
    signal,
  );
  const summary: Summary = {
    ...{ completed: 0, dropped: 0, failed: 0, earlier: 0, written: 0, ms: 0, steps: [], causes: [] },
    ...{ failedFile: undefined, limited: false, interruption: undefined },
  };
  let store: RunStore | undefined;
  const writers: OutputWriter[] = [];
  let started = false;
  // Whatever waits for a database that is away then fails.
  const abandon = () => void (store?.database.shared && store.database.close());
  options.forceSignal?.addEventListener('abort', abandon);
  try {
    // Before the lock, or two runs in one shell pipeline would wait for each other.
    await inputs.gather([options.input].flat(), data);
    if (options.prune) checkPrune(pipeline, inputs.documentFiles, options);
    const where = { data, db: options.db, bucket: options.bucket, onNotice: options.onNotice };
    const onWait = (holder: string) =>
      options.onNotice?.(`Waiting for ${holder}, which is using ${describeStore(where)}.`);
    store = new RunStore(await openStore(where, { purpose: `run ${pipeline.name}`, onWait, signal }));
    const tag = hash('sha256', store.secret).slice(0, 8);
    const outputFormat = given.output === undefined ? 'jsonl' : undefined;
    let output =
      options.output === undefined ? undefined : await openOutput(options.output, { tag, format: outputFormat });
    const blobs = await store.database.blobsOf(defaultTenant);
    const blobFolder = blobFolderOf(options);
    if (output && blobFolder) output = savingBlobs(output, blobFolder, blobs, options.onNotice);
    if (output) writers.push(output);
    const failures = await openOutput(failedPath, { tag, format: 'jsonl' });
    writers.push(failures);

    started = true;
    await registerFiles(pipeline, inputs.documentFiles, data);
    const choice = await chooseBatch(store, pipeline, inputs, options);
    Object.assign(summary, await drive({ pipeline, inputs, store, blobs, choice, output, failures, data }, options));
    if (!summary.interruption) {
      if (summary.failed > 0) await failures.finish();
      await output?.finish();
      if (summary.failed > 0) summary.failedFile = failedPath;
      // An earlier run's failures are no longer true.
      else if (!failedPath.startsWith('/dev/') && statOf(failedPath)?.isFile()) await rm(failedPath);

      // An input that was emptied by accident must not cost the results that the next run could reuse.
      const completed = summary.failed === 0 && !summary.limited && summary.completed + summary.dropped > 0;
      if (completed) await store.dropSpares(choice.batch.lineage);
      if (choice.retired) await store.sweep();
      // Last of all: from here on, the same command calls everything again.
      if (completed) await store.setBatchStatus(choice.batch.id, 'completed');
    }
  } catch (error) {
    const abandoned = options.forceSignal?.aborted && error instanceof StoreError;
    summary.interruption =
      abandoned || (signal.aborted && error === signal.reason) ? bySignal : interruptionOf(error, data);
    const { kind } = summary.interruption ?? {};
    if (!kind || (!started && (kind === 'input' || kind === 'output'))) throw error;
  } finally {
    options.forceSignal?.removeEventListener('abort', abandon);
    for (const writer of writers) await writer.discard();
    await store?.database.close();
    await inputs.close();
  }
  if (options.prune && !summary.interruption)
    await prune(pipeline, inputs.documentFiles, summary, { ...options, data }, run);
  return { ...summary, ms: performance.now() - startedAt };
}
