import * as z from 'zod';
import { count, positiveDuration } from '../steps/fields.js';
import { defaultLeaseMs } from '../store/open.js';

export const clusterSettings = z.strictObject({
  lease: positiveDuration
    .refine((ms) => ms >= 1000, 'it must be at least 1s')
    .prefault(`${defaultLeaseMs}ms`)
    .describe('How long a node may be silent before the others take its jobs'),
  concurrencyPerNode: count.optional().describe('The most calls that this node makes to one service at once'),
});
