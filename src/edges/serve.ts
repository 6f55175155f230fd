import { type ServeOptions, type Serving, startServer } from '../server/serve.js';
import type { Edge } from '../server/server.js';
import { anuvaad } from './anuvaad/edge.js';
import { conductor } from './conductor/edge.js';
import { dataAcquisition } from './data-acquisition/edge.js';
import { changeLogRoute } from './document-worker/routes.js';
import { edgeKinds } from './load.js';

const edges: readonly Edge[] = [conductor, anuvaad, dataAcquisition];

/** Starts a server, with the edges that its config names. */
export function serve(options: ServeOptions = {}): Promise<Serving> {
  return startServer(options, edges, edgeKinds, [changeLogRoute]);
}
