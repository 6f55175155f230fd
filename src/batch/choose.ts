import { createHmac } from 'node:crypto';
import { reusableResults } from '../engine/reuse.js';
import type { Pipeline } from '../pipeline/load.js';
import type { Batch, RunStore } from '../store/runs.js';
import { formatDuration } from '../value/duration.js';
import type { Inputs } from './inputs.js';
import type { RunOptions } from './options.js';

export interface Choice {
  batch: Batch;
  resumed: boolean;
  /** An earlier batch was deleted, so there is disk to free. */
  retired: boolean;
}

/** Resumes the last batch of this pipeline and input, or starts a new one in its place, and says which. */
export async function chooseBatch(
  store: RunStore,
  pipeline: Pipeline,
  inputs: Inputs,
  options: RunOptions,
): Promise<Choice> {
  const { fresh, reuse, onNotice } = options;
  // A crash may have cut this short last time.
  const tidied = await retireSuperseded(store);
  const stepsDigest = createHmac('sha256', store.secret).update(pipeline.identity).digest('base64url');
  const own = (await store.batches()).filter((batch) => batch.pipeline === pipeline.name);
  const samePlace = (batch: Batch) => batch.inputs === inputs.origins;
  const sameContent = (batch: Batch) => batch.inputDigest === inputs.digest;
  const last = own.findLast(sameContent) ?? own.findLast(samePlace);
  const now = Date.now();
  const age = last && formatDuration(Math.max(1000, now - last.createdAt));

  if (last?.status === 'open' && !fresh && sameContent(last) && last.stepsDigest === stepsDigest) {
    onNotice?.(
      `Resuming the batch that began ${age} ago; its results are up to that old, and its failed documents are retried. --fresh starts over.`,
    );
    return { batch: last, resumed: true, retired: tidied };
  }
  const reusing = !fresh && (reuse || last?.status === 'open');
  if (!last) onNotice?.('Starting a new batch.');
  else if (fresh) onNotice?.(`Starting over, in place of the batch from ${age} ago.`);
  else if (reusing) {
    const changes = [last.stepsDigest !== stepsDigest && 'steps', !sameContent(last) && 'input']
      .filter(Boolean)
      .join(' and ');
    onNotice?.(
      `${changes ? `The ${changes} changed. ` : ''}Starting a new batch that reuses identical calls from the one that began ${age} ago.`,
    );
  } else
    onNotice?.(
      `The last batch, from ${age} ago, completed. Starting a new one that calls everything again; --reuse would reuse identical calls.`,
    );

  const batch = await store.createBatch(
    pipeline.definition,
    { inputs: inputs.origins, inputDigest: inputs.digest, stepsDigest, createdAt: now },
    last && { ...last, status: reusing ? 'donor' : 'superseded' },
  );
  return { batch, resumed: false, retired: (await retireSuperseded(store)) || tidied };
}

export async function retireSuperseded(store: RunStore): Promise<boolean> {
  const doomed = (await store.batches()).filter(({ status }) => status === 'donor' || status === 'superseded');
  for (const batch of doomed) await store.retireBatch(batch, batch.status === 'donor' ? reusableResults : undefined);
  return doomed.length > 0;
}
