import { dirname } from 'node:path';
import { type DefineOptions, definePipeline as defineNativePipeline } from '../pipeline/define.js';
import type { PipelineDefinition } from '../pipeline/definition.js';
import { type LoadOptions, loadPipeline as loadNativePipeline, type Pipeline } from '../pipeline/load.js';
import type { StepKind } from '../steps/kind.js';
import { documentWorkerKind } from './document-worker/kind.js';

/**
 * The step kinds that edges add to native pipelines. Each loads its code only when a step uses it.
 * @param folder What relative paths in their settings start from.
 */
export function edgeKinds(folder = '.'): StepKind[] {
  return [documentWorkerKind(folder)];
}

/** Reads and checks a pipeline file, in the dialect that its name tells. Throws a DefinitionError with its mistakes. */
export async function loadPipeline(file: string, options: LoadOptions = {}): Promise<Pipeline> {
  if (/\.conf$/i.test(file)) return (await import('./mixedemotions/load.js')).loadConf(file, options);
  return loadNativePipeline(file, withEdgeKinds(options, dirname(file)));
}

/** Checks a pipeline given as YAML text, or as an object in which `function` steps may be real functions. */
export function definePipeline(
  definition: string | PipelineDefinition,
  options: DefineOptions = {},
): Promise<Pipeline> {
  return defineNativePipeline(definition, withEdgeKinds(options, options.folder));
}

function withEdgeKinds<Options extends LoadOptions>(options: Options, folder: string | undefined): Options {
  return { ...options, bundledKinds: edgeKinds(folder) };
}
