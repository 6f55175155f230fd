import { type ServeOptions, type Serving, startServer } from '../server/serve.js';
import type { Edge } from '../server/server.js';

const edges: readonly Edge[] = [];

/** Starts a server, with the edges that its config names. */
export function serve(options: ServeOptions = {}): Promise<Serving> {
  return startServer(options, edges);
}
