import { once } from 'node:events';
import { serve } from '../edges/serve.js';
import type { ServeOptions } from '../server/serve.js';

export async function serveCommand(flags: ServeOptions, onReady?: (url: string) => void): Promise<void> {
  const serving = await serve(flags);
  onReady?.(serving.url);
  await Promise.race([once(process, 'SIGINT'), once(process, 'SIGTERM')]);
  await serving.close();
}
