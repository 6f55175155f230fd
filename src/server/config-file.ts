import { existsSync } from 'node:fs';
import type { BucketSettings } from '../store/s3-blobs.js';

export const defaultConfigFile = 'millrace.yaml';

/** The bucket that the config names for blobs. Without a config, none of the server's code is loaded. */
export async function configuredBucket(named: string | undefined): Promise<BucketSettings | undefined> {
  if (named === undefined && !existsSync(defaultConfigFile)) return undefined;
  return (await import('./config.js')).loadBucket(named, process.env);
}
