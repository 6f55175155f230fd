import { type CleanOptions, clean } from '../batch/clean.js';
import { formatBytes } from '../value/limits.js';
import { plural } from './terminal.js';

export async function cleanCommand(flags: CleanOptions): Promise<void> {
  const { batches, cached, kept, bytes } = await clean({ ...flags, onNotice: (message) => console.error(message) });
  const freed = flags.db === undefined ? `, which freed ${formatBytes(bytes)}` : '';
  console.log(`Removed ${plural(batches, 'batch', 'batches')} and ${plural(cached, 'cached result')}${freed}.`);
  if (kept > 0)
    console.log(`Kept ${plural(kept, 'batch', 'batches')} that can still be resumed; --all removes those too.`);
}
