import { loadConfig } from '../server/config.js';
import { type ServeOptions, type Serving, startServer } from '../server/serve.js';
import type { Edge } from '../server/server.js';
import { anuvaad } from './anuvaad/edge.js';
import { conductor } from './conductor/edge.js';
import { dataAcquisition } from './data-acquisition/edge.js';
import { changeLogRoute } from './document-worker/routes.js';
import { edgeKinds } from './load.js';
import { confFiles } from './mixedemotions/feature.js';

const edges: readonly Edge[] = [conductor, anuvaad, dataAcquisition];

/** Reads a config as a server would, and connects to nothing. Throws a DefinitionError with its mistakes. */
export async function checkConfig(file: string): Promise<void> {
  await loadConfig(file, edges, process.env);
}

/** Starts a server, with the edges that its config names. */
export function serve(options: ServeOptions = {}): Promise<Serving> {
  return startServer(options, edges, edgeKinds, [changeLogRoute, confFiles]);
}
