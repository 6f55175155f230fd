import type { Server } from '../../server/server.js';
import type { ConductorSettings } from './edge.js';
import { nativeLookup } from './notices/lookup.js';
import { serveNotices } from './notices/notices.js';

export async function serveConductor(server: Server, settings: ConductorSettings): Promise<void> {
  await serveNotices(server, settings, nativeLookup);
}
