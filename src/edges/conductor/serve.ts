import type { Server } from '../../server/server.js';
import type { ConductorSettings } from './edge.js';

export async function serveConductor(_server: Server, _settings: ConductorSettings): Promise<void> {}
