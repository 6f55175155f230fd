import type { Json } from '../value/json.js';
import { fromPlain } from '../value/plain.js';
import { stringifyNatively } from '../value/stringify.js';
import type { PipelineDefinition } from './definition.js';
import { compilePipeline, type LoadOptions, type Pipeline } from './load.js';
import { Source } from './source.js';

export interface DefineOptions extends LoadOptions {
  /** What relative paths in the definition start from. Default: the working directory. */
  folder?: string;
}

/** Checks a pipeline given as YAML text, or as an object in which `function` steps may be real functions. */
export async function definePipeline(
  definition: string | PipelineDefinition,
  options: DefineOptions = {},
): Promise<Pipeline> {
  const { folder = '.' } = options;
  if (typeof definition === 'string') return compilePipeline(new Source('pipeline', definition), folder, options);
  const text = stringifyNatively(withFunctions(definition, String) as Json, 2);
  return compilePipeline(
    new Source('pipeline', text),
    folder,
    options,
    withFunctions(definition, (code) => code) as Json,
  );
}

function withFunctions(value: unknown, convert: (code: unknown) => unknown): unknown {
  if (typeof value === 'function') return convert(value);
  if (Array.isArray(value)) return value.map((element) => withFunctions(element, convert));
  if (typeof value !== 'object' || value === null || 'toJSON' in value) return fromPlain(value);
  const members = Object.entries(value).filter(([, member]) => member !== undefined);
  return Object.fromEntries(members.map(([key, member]) => [key, withFunctions(member, convert)]));
}
