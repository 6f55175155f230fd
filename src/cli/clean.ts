import { type CleanOptions, clean } from '../batch/clean.js';
import { configuredBucket } from '../server/config-file.js';
import { formatBytes } from '../value/limits.js';
import { plural } from './terminal.js';

export async function cleanCommand({ config, ...flags }: CleanOptions & { config?: string }): Promise<void> {
  const onNotice = (message: string) => console.error(message);
  const { batches, cached, kept, bytes } = await clean({ ...flags, bucket: await configuredBucket(config), onNotice });
  const freed = flags.db === undefined ? `, which freed ${formatBytes(bytes)}` : '';
  console.log(`Removed ${plural(batches, 'batch', 'batches')} and ${plural(cached, 'cached result')}${freed}.`);
  if (kept > 0)
    console.log(`Kept ${plural(kept, 'batch', 'batches')} that can still be resumed; --all removes those too.`);
}
