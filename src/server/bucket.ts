import * as z from 'zod';

const text = z.string().min(1);

/** `blobs: s3://bucket/prefix` is short for `blobs: {url: s3://bucket/prefix}`. */
export const blobsSettings = z
  .preprocess(
    (given) => (typeof given === 'string' ? { url: given } : given),
    z.strictObject({
      url: z.string().regex(/^s3:\/\/[\w.-]+(?:\/.*)?$/, 'write it as s3://bucket or s3://bucket/prefix'),
      endpoint: z
        .url({ protocol: /^https?$/ })
        .optional()
        .describe("For a server other than Amazon's"),
      region: text.optional(),
      forcePathStyle: z.boolean().optional().describe('Default: true with an endpoint'),
      accessKeyId: text.optional(),
      secretAccessKey: text.optional(),
      sessionToken: text.optional(),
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
