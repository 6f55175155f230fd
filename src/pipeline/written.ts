import type { RunnablePlan } from '../engine/action.js';
import type { Written } from '../store/definitions.js';
import { defaultLimits } from '../value/limits.js';
import type { Pipeline } from './load.js';

/** For a dialect whose stored text is all that there is to a pipeline: no files, secrets or limits of its own. */
export function pipelineOf(
  { name, dialect, source }: Written,
  plan: Omit<RunnablePlan, 'name' | 'documentBytesMax'>,
): Pipeline {
  return {
    name,
    plan: { ...plan, name, documentBytesMax: defaultLimits.documentBytes },
    limits: defaultLimits,
    definition: { name, dialect, source },
    identity: source,
    files: [],
  };
}
