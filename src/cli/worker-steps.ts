import type { Client, Handler } from '../client/index.js';
import type { ActionNode } from '../core/plan.js';
import type { Call, Work } from '../engine/action.js';
import { compilePipeline } from '../pipeline/load.js';
import { DefinitionError, suggest } from '../pipeline/mistakes.js';
import { Source } from '../pipeline/source.js';
import type { Outcome } from '../services/service.js';
import type { Blobs } from '../store/blobs.js';
import { isObject, type Json, type JsonObject } from '../value/json.js';
import { stringify } from '../value/stringify.js';
import { UsageError } from '../value/usage-error.js';
import { remoteBlobs } from './remote-blobs.js';

export interface StepFlags {
  with?: string;
  allow?: string[];
  anyTenant?: boolean;
}

/** The steps that need nothing of a pipeline, and where each finds its subject unless it is told. */
const defaults = new Map<string, JsonObject>([
  ['chunk', { text: '${doc.text}' }],
  ['script', {}],
  ['fetch', { url: '${doc.url}' }],
  ['inspect', { file: '${doc.file}' }],
  ['extract', { file: '${doc.file}' }],
]);

/** The step as a pipeline would run it, with the task's input as its document. */
export async function builtInHandler(
  kind: string,
  flags: StepFlags,
  clientFor: (tenant?: string) => Client,
): Promise<Handler<Json>> {
  const { action } = await compile(kind, flags);
  const stores = new Map<string | undefined, Blobs>();
  return async (input, { key, task, signal, heartbeat }) => {
    const tenant = flags.anyTenant ? task.tenant : undefined;
    const blobs = stores.get(tenant) ?? remoteBlobs(clientFor(tenant));
    stores.set(tenant, blobs);
    const job = { id: task.job, pipeline: task.pipeline };
    const scope = { doc: input, input, steps: {}, job, clock: Date.now(), seed: key };
    const call: Call = {
      ...{ key, scope, blobs, signal, heartbeat, address: undefined, handle: undefined, note: undefined },
      onAbort: (listener) => (signal.aborted ? listener() : signal.addEventListener('abort', listener)),
    };
    // None of these steps polls or shares a call.
    const outcome = (await action.send(action.prepare(scope), call)) as Exclude<Outcome, { type: 'pending' }>;
    if (outcome.type === 'output') return outcome.result;
    const { code, message } = outcome.error;
    const retryAfterMs = outcome.type === 'fail' ? undefined : outcome.afterMs;
    throw Object.assign(new Error(message), { code, retry: outcome.type !== 'fail', retryAfterMs });
  };
}

async function compile(kind: string, flags: StepFlags): Promise<Work> {
  const definition = { steps: [{ id: kind, [kind]: settingsOf(kind, flags.with) }] };
  try {
    const { plan } = await compilePipeline(new Source('worker.json', stringify(definition)), '.', {
      allow: flags.allow,
    });
    return (plan.steps[0] as ActionNode<Work>).work;
  } catch (error) {
    if (!(error instanceof DefinitionError)) throw error;
    throw new UsageError(`--with: ${error.mistakes.map(({ message }) => message).join('; ')}`);
  }
}

function settingsOf(kind: string, written: string | undefined): Json {
  const implied = defaults.get(kind);
  if (!implied) {
    const advice = suggest(kind, defaults.keys(), 'name ./module.js#export, or one of');
    throw new UsageError(`a worker has no built-in step "${kind}"${advice}`);
  }
  if (kind === 'script') {
    if (written === undefined) throw new UsageError("give the script's body with --with");
    return written;
  }
  const given = new Source('--with', written ?? '{}').value;
  if (!isObject(given)) throw new UsageError('--with takes a mapping, such as "{ by: sentence }"');
  return { ...implied, ...given };
}
