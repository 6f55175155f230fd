import * as z from 'zod';
import { webUrl } from '../steps/fields.js';

const text = z.string().min(1);

/** How to reach S3. */
export const s3Fields = {
  endpoint: webUrl.optional().describe("For a server other than Amazon's"),
  region: text.optional(),
  forcePathStyle: z.boolean().optional().describe('Default: true with an endpoint'),
  accessKeyId: text.optional(),
  secretAccessKey: text.optional(),
  sessionToken: text.optional(),
};

/** `blobs: s3://bucket/prefix` is short for `blobs: {url: s3://bucket/prefix}`. */
export const blobsSettings = z
  .preprocess(
    (given) => (typeof given === 'string' ? { url: given } : given),
    z.strictObject({
      url: z.string().regex(/^s3:\/\/[\w.-]+(?:\/.*)?$/, 'write it as s3://bucket or s3://bucket/prefix'),
      ...s3Fields,
    }),
  )
  .refine(
    (given) => !given.accessKeyId === !given.secretAccessKey,
    'give both accessKeyId and secretAccessKey, or neither',
  )
  .transform(({ url, ...settings }) => {
    const [bucket = '', ...folders] = url.slice('s3://'.length).split('/').filter(Boolean);
    return { ...settings, bucket, prefix: folders.map((folder) => `${folder}/`).join('') };
  });
