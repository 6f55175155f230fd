import { type LoadOptions, loadPipeline as loadNativePipeline, type Pipeline } from '../pipeline/load.js';

/** Reads and checks a pipeline file, in the dialect that its name tells. Throws a DefinitionError with its mistakes. */
export async function loadPipeline(file: string, options: LoadOptions = {}): Promise<Pipeline> {
  if (/\.conf$/i.test(file)) return (await import('./mixedemotions/load.js')).loadConf(file, options);
  return loadNativePipeline(file, options);
}
